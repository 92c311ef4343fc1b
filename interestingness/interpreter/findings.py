"""What the interpreter reports beside a program's outcome."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    UNDEFINED = "undefined"
    """The ISA gives the program no meaning."""
    LATITUDE = "latitude"
    """A result depends on a choice that the ISA leaves open: fusing, `.approx`, NaN payloads, the order
    of atomics, clocks."""
    HARMLESS = "harmless"
    """An unset value was read, but cannot have affected any result."""


@dataclass(frozen=True)
class Finding:
    kind: str
    """A stable word: unset-register, unset-memory, out-of-bounds, misaligned, division-by-zero,
    divergent-branch, divergent-barrier, shuffle-mask, race, endless-loop, fusing, approximation, ..."""
    severity: Severity
    message: str
    module: int
    """The index of the module in its image."""
    function: str
    line: int
    """Within that module."""

    def __str__(self) -> str:
        return f"line {self.line} of the PTX, in {self.function}: {self.message}"


class CannotJudge(Exception):
    """The program needs something that the interpreter lacks, or runs too long for it."""
