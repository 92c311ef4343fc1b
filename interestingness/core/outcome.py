"""What one run of a program came to, wherever it ran."""

from dataclasses import dataclass, field
from enum import StrEnum


class Ending(StrEnum):
    EXIT = "exit"
    ABORT = "abort"
    """`abort ()` on the host or the device, or `trap`."""
    FAULT = "fault"
    HANG = "hang"
    JIT_ERROR = "jit-error"
    """The JIT refused the PTX, or could not link it."""
    JIT_CRASH = "jit-crash"
    JIT_HANG = "jit-hang"


@dataclass(frozen=True)
class Outcome:
    """Two outcomes are equal when a user could not tell the runs apart."""

    ending: Ending
    status: int = 0
    detail: str = ""
    """The name of a fault (`CUDA_ERROR_MISALIGNED_ADDRESS`) or signal (`SIGSEGV`), or the JIT's log."""
    output: bytes = b""
    buffers: tuple[bytes, ...] = ()
    errors: bytes = field(default=b"", compare=False)
    """Standard error."""
    launches: int = field(default=0, compare=False)
    seconds: float = field(default=0.0, compare=False)
    """The time that the program itself ran, without the JIT's."""
    jit_seconds: float = field(default=0.0, compare=False)

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.EXIT and self.status == 0

    def describe_end(self) -> str:
        """How it ended, with its last words on standard error."""
        lines = [line.strip() for line in self.errors.decode(errors="replace").splitlines() if line.strip()]
        return f"{self}, after saying {' / '.join(lines[-3:])[-300:]!r}" if lines else str(self)

    def __str__(self) -> str:
        head = f"exit {self.status}" if self.ending is Ending.EXIT else str(self.ending)
        if self.detail:
            head += f" ({self.detail.strip().splitlines()[0]})"
        if self.output:
            shown = self.output.decode(errors="replace").strip()
            head += f", prints {shown[:60] + '...' * (len(shown) > 60)!r}"
        return head


class Stopped(Exception):
    """A machine could not finish a call through the program's or the JIT's doing."""

    def __init__(self, ending: Ending, detail: str = "", output: bytes = b"") -> None:
        super().__init__(ending, detail, output)
        self.ending, self.detail, self.output = ending, detail, output


ALL_LEVELS = (0, 1, 2, 3, 4)


def name_levels(levels: tuple[int, ...]) -> str:
    if len(levels) > 2 and levels == tuple(range(levels[0], levels[-1] + 1)):
        return f"-O{levels[0]} to -O{levels[-1]}"
    return " and ".join(f"-O{level}" for level in levels)
