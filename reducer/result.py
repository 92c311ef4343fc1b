"""What a reduction came to."""

from dataclasses import dataclass

from interestingness.core.case import Case
from interestingness.judging.bug import Bug


@dataclass(frozen=True)
class Reproducer:
    case: Case
    bug: Bug
    """As observed on this very text."""


@dataclass(frozen=True)
class Result:
    original: Reproducer
    source: Reproducer | None
    """None for an input in PTX."""
    ptx: Reproducer | None
    """None where the bug leaves no PTX that shows it alone."""
    complete: bool
    seconds: float
    candidates: int
    """Distinct candidates that were tested."""
    history: tuple[tuple[float, int], ...]
    """Seconds since the start and size, at each step down, in the input's language."""
    notes: tuple[str, ...] = ()
    """What could not be done, a sentence each."""
    listing: str = ""
    """What GCC made of the reduced source, where there is no `ptx`."""

    @property
    def main(self) -> Reproducer:
        return self.source or self.ptx or self.original
