"""What is known of one test in a batch."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    REDUCED = "reduced"
    WAITING = "waiting"
    """It shows a bug, and its turn to be reduced has not come."""
    LOST = "lost"
    """The machine, or this program, failed each time."""
    UNREDUCED = "unreduced"
    """It shows a bug, but cannot be reduced as it stands."""
    UNEXPLAINED = "unexplained"
    """It fails, but nothing passes that a reduction could be held against."""
    UNCONFIRMED = "unconfirmed"
    """DejaGnu's log lists it, but it shows no failure of ours."""
    UNTESTED = "untested"
    """It needs a GPU or a tool, it stayed on the host, or time ran out."""
    BROKEN = "broken"
    """It cannot be read or compiled."""
    AT_FAULT = "at-fault"
    """The test itself is to blame."""
    SKIPPED = "skipped"
    PASSES = "passes"


@dataclass(frozen=True)
class Entry:
    """Only strings, numbers and tuples, so that it goes to JSON and back."""

    label: str
    status: Status
    message: str = ""
    folder: str = ""
    """Where its result lies, under `cases/`.  The name changes with the input, the options and the tools."""
    variant: int = 0
    """Which of the job's cases shows the bug."""
    flags: tuple[str, ...] = ()
    kind: str = "none"
    blame: str = "unknown"
    signature: str = ""
    failing: tuple[int, ...] = ()
    operations: tuple[str, ...] = ()
    """The mnemonics that the bug was traced to."""
    mnemonics: tuple[str, ...] = ()
    """All those in the reduced PTX, if it is small."""
    unit: str = ""
    original_size: int = 0
    size: int = 0
    reproducers: tuple[str, ...] = ()
    """File names in `folder`, the input's language first."""
    complete: bool = False
    seconds: float = 0.0
    history: tuple[tuple[float, int], ...] = ()
    notes: tuple[str, ...] = ()
    """What the test's `dg-` comments ask for and do not get."""

    @property
    def shows_bug(self) -> bool:
        return self.status in (Status.REDUCED, Status.WAITING, Status.UNREDUCED)

    @property
    def can_shrink(self) -> bool:
        return self.status in (Status.REDUCED, Status.WAITING) and not self.complete
