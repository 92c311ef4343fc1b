"""The client's side of the warm workers."""

import contextlib
import os
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from interestingness.core.errors import MachineFailure
from interestingness.core.limits import Limits
from interestingness.core.machine import Dimensions, Machine
from interestingness.core.outcome import Ending, Stopped
from interestingness.device.locks import ContextLock
from interestingness.device.worker import JIT_OVERRAN, KERNEL_OVERRAN

_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
_BURIAL_SECONDS = 20


@contextlib.contextmanager
def socket_path(folder: Path) -> Iterator[str]:
    """A name for the socket in a private folder.  The folder's own path may be too long for a socket's."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/socket"
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Gpu:
    """A handle on running workers, good in any of the user's processes on this host."""

    folder: Path
    name: str
    driver: str
    cuda: str
    architecture: str
    ordinals: tuple[int, ...] = (0,)
    is_real: bool = True
    is_exclusive: bool = False
    """Whether a card takes only one context at a time."""

    @contextlib.contextmanager
    def borrow_card(self) -> Iterator[dict[str, str]]:
        """Let a program open the first card itself, with the environment that this gives."""
        visible, ordinal = os.environ.get("CUDA_VISIBLE_DEVICES"), self.ordinals[0]
        with contextlib.ExitStack() as stack:
            if self.is_exclusive:
                lock = stack.enter_context(contextlib.closing(ContextLock(self.folder, ordinal)))
                stack.enter_context(lock.held(alone=True))
            yield {"CUDA_VISIBLE_DEVICES": visible.split(",")[ordinal] if visible else str(ordinal)}

    @contextlib.contextmanager
    def open(self, limits: Limits, alone: bool = False) -> Iterator[Machine]:
        """Wait for a free worker.  With `alone`, no other worker's kernel runs beside this machine's."""
        try:
            with socket.socket(socket.AF_UNIX) as client, socket_path(self.folder) as path:
                client.connect(path)
                connection = Connection(client.detach())
            pid = connection.recv()
            connection.send((limits, alone))
        except (OSError, EOFError) as error:
            raise MachineFailure("no GPU worker answers; is the GPU lost, or out of memory?") from error
        with connection:
            yield RemoteMachine(connection, self.folder / f"ended-{pid}")


class RemoteMachine:
    def __init__(self, connection: Connection, epitaph: Path) -> None:
        self._connection, self._epitaph = connection, epitaph

    def attribute(self, number: int) -> int:
        return int(self._call("attribute", number))

    def load(self, image: str, level: int) -> int:
        return int(self._call("load", image, level))

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        address, size = self._call("symbol", image, name)
        return address, size

    def kernel_attribute(self, image: int, kernel: str, number: int) -> int:
        return int(self._call("kernel_attribute", image, kernel, number))

    def set_stack(self, size: int) -> None:
        self._call("set_stack", size)

    def allocate(self, size: int) -> int:
        return int(self._call("allocate", size))

    def free(self, address: int) -> None:
        self._call("free", address)

    def write(self, address: int, data: bytes) -> None:
        self._call("write", address, data)

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._call("read", address, size))

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        return bytes(self._call("launch", image, kernel, grid, block, shared, arguments))

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            self._connection.send((method, arguments))
            reply = self._connection.recv()
        except (OSError, EOFError):
            raise self._explain_death(method) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _explain_death(self, method: str) -> Exception:
        deadline = time.monotonic() + _BURIAL_SECONDS
        while not self._epitaph.is_symlink():
            if time.monotonic() > deadline or not self._epitaph.parent.exists():
                return MachineFailure("a GPU worker was lost")
            time.sleep(0.002)
        number = int(os.readlink(self._epitaph))
        self._epitaph.unlink()
        if (method, number) == ("launch", KERNEL_OVERRAN):
            return Stopped(Ending.HANG)
        if (method, number) == ("load", JIT_OVERRAN):
            return Stopped(Ending.JIT_HANG)
        if method == "load" and number in _CRASHES:
            return Stopped(Ending.JIT_CRASH, signal.Signals(number).name)
        return MachineFailure(f"a GPU worker died of {signal.strsignal(number)}")
