"""Ways to tell whether two failures of one kind are one bug.  Each kind chooses among them.

A crash is known by its message.  A wrong value is known by the operations that it was traced to, the
narrowest type among them, and the JIT levels that fail.  Tests of one bug differ in what carries the wrong
value away, so one may have more operations than the other.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from interestingness.judging.bug import Bug

_PLUMBING = {"mov", "cvt", "cvta", "ld", "st", "bra", "call", "ret", "exit", "trap", "setp"}
_NARROW = re.compile(r"\.[sub](?:8|16)\b")
_USERS_NAME = re.compile(r"(?:(?<=variable )|(?<=function ))'[^'%]+'")
"""One fault is reported under whatever name each test gave the thing."""
_UNLIKE_A_WRONG_VALUE = re.compile(r"hang|fault")


class Likeness(Enum):
    """A reduction may go on unless two bugs are different; a batch groups only those that are the same."""

    SAME = auto()
    UNDECIDED = auto()
    DIFFERENT = auto()


@dataclass(frozen=True)
class Fingerprint:
    kind: str
    blame: str
    signature: str
    failing: tuple[int, ...] = ()
    operations: tuple[str, ...] = ()
    mnemonics: tuple[str, ...] = ()
    """All those in the reduced PTX, if it is small."""

    @classmethod
    def of(cls, bug: Bug) -> "Fingerprint":
        return cls(bug.kind, bug.blame, bug.signature, bug.failing, bug.operations)

    @property
    def core(self) -> frozenset[str]:
        """The operations without their types, and without those that only move values about.

        Where some work on narrow types, the wide ones merely take up their result.
        """
        for names in (self.operations, self.mnemonics):
            telling = [name for name in names if name.split(".")[0] not in _PLUMBING]
            if telling:
                return _list_opcodes(list(filter(_NARROW.search, telling)) or telling)
        return _list_opcodes(self.operations)


def choose_cure(operations: Collection[str]) -> list[str]:
    """Conversions take part in many different bugs, so they tell bugs apart only where nothing else does."""
    return [each for each in operations if not each.startswith("cvt.")] or list(operations)


def compare_messages(found: Fingerprint, known: Fingerprint) -> Likeness:
    if _USERS_NAME.sub("", found.signature) != _USERS_NAME.sub("", known.signature):
        return Likeness.DIFFERENT
    return Likeness.SAME if known.signature else Likeness.UNDECIDED


def compare_operations(found: Fingerprint, known: Fingerprint) -> Likeness:
    """An abort or a bare signal says nothing of its cause, so without operations nothing is the same."""
    if known.core and known.core <= found.core and _describe_setting(found) == _describe_setting(known):
        return Likeness.SAME
    cure = _list_opcodes(choose_cure(known.operations))
    if cure and found.operations and cure.isdisjoint(_list_opcodes(found.operations)):
        return Likeness.DIFFERENT
    return Likeness.UNDECIDED


def _describe_setting(bug: Fingerprint) -> tuple[object, ...]:
    is_narrow = any(map(_NARROW.search, bug.operations or bug.mnemonics))
    # One wrong value makes this test abort and that one print.
    own_symptom = bug.signature if _UNLIKE_A_WRONG_VALUE.search(bug.signature) else ""
    return bug.blame, bug.failing, is_narrow, own_symptom


def _list_opcodes(mnemonics: Collection[str]) -> frozenset[str]:
    return frozenset(name.split(".")[0] for name in mnemonics)
