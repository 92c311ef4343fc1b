"""What runs PTX: a GPU worker or the interpreter, behind the few calls of the driver that we need."""

from collections.abc import Sequence
from typing import Protocol

Dimensions = tuple[int, int, int]


class Machine(Protocol):
    """One program's use of a device.  Calls are synchronous.

    A call raises `Stopped` when the program or the JIT is at fault, and `MachineFailure` when the
    machine is.  After either, the machine is spent.  Time limits are fixed when it is opened.
    """

    def attribute(self, number: int) -> int:
        """A `CUdevice_attribute`."""

    def load(self, image: str, level: int) -> int:
        """JIT an image and give its handle.  NULs part it into modules, which are linked."""

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        """The address and size of a global variable.  Raises KeyError if there is none."""

    def kernel_attribute(self, image: int, kernel: str, number: int) -> int:
        """A `CUfunction_attribute`.  Raises KeyError if there is no such kernel."""

    def set_stack(self, size: int) -> None:
        """Give each thread of later launches a stack of this many bytes."""

    def allocate(self, size: int) -> int:
        """Global memory that lasts until it is freed or the machine is closed."""

    def free(self, address: int) -> None: ...

    def write(self, address: int, data: bytes) -> None: ...

    def read(self, address: int, size: int) -> bytes: ...

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        """Run a kernel to its end, with the bytes of each parameter, and give what it printed."""
