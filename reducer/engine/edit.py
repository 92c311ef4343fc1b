"""What a pass is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from interestingness.core.case import Case


class Change(NamedTuple):
    """Put `text` in the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str = ""


Edit = tuple[Change, ...]
"""Changes that do not overlap, and are tried together.  The engine merges edits that succeed, so an edit
should touch no more text than it must."""


@dataclass(frozen=True)
class Subject:
    """The best case so far, and what a pass may learn about its runs."""

    case: Case
    runs: bool = True
    """Whether the bug needs the program to run, so that values matter."""
    operations: tuple[str, ...] = ()
    """The PTX mnemonics that produce the wrong value, where they are known."""
    observe: Callable[[str], str | None] = lambda _: None
    """Build another text of this source for the host and run it, unguarded and on one thread.  Gives its
    standard output, however it ends, or None if it cannot be built or run."""
    wrong_bytes: Callable[[], list[tuple[int, int]]] = list
    """For a kernel: the argument index and offset of each byte that the failing level gets wrong."""
    symptom: str = ""
    """How a run goes wrong, as `name_symptom` puts it.  A pass that writes its own check must keep that."""

    @property
    def text(self) -> str:
        return self.case.text


Pass = Callable[[Subject], Iterable[Edit]]
"""Lists edits lazily, the most promising (usually the largest) first."""

Schedule = tuple[tuple[Pass, ...], ...]
"""Stages, coarse to fine.  The passes of one stage are drawn from together."""


def apply(text: str, changes: Iterable[Change]) -> str:
    pieces: list[str] = []
    position = 0
    for change in sorted(changes):
        pieces += text[position : change.start], change.text
        position = change.end
    return "".join([*pieces, text[position:]])
