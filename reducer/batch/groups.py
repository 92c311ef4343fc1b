"""Puts together the results that are the same bug.

A crash is known by its message.  A wrong value is known by the operations that it was traced to, the
narrowest type among them, and the JIT levels that fail.  Tests of one bug differ in what carries the wrong
value away, so a result joins a group whose operations are all among its own.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from interestingness.bug import Kind
from reducer.batch.entry import Entry, Status

_BY_OPERATIONS = (Kind.JIT_DIVERGENCE, Kind.WRONG_CODE, Kind.JIT_CRASH)
_PLUMBING = {"mov", "cvt", "cvta", "ld", "st", "bra", "call", "ret", "exit", "trap", "setp"}
_NARROW = re.compile(r"\.[sub](?:8|16)\b")
_USERS_NAME = re.compile(r"(?:(?<=variable )|(?<=function ))'[^'%]+'")
"""One fault is reported under whatever name each test gave the thing."""
_UNLIKE_A_WRONG_VALUE = re.compile(r"hang|fault")


@dataclass(frozen=True)
class Group:
    members: tuple[Entry, ...]
    """The smallest first."""
    operations: tuple[str, ...]
    """What all the members have in common."""

    @property
    def smallest(self) -> Entry:
        return self.members[0]


def group(entries: Iterable[Entry]) -> list[Group]:
    """The groups of those entries that show a bug: the largest first, but those with a result before all."""
    families: dict[object, list[tuple[frozenset[str], list[Entry]]]] = {}
    bugs = [entry for entry in entries if entry.shows_bug]
    for entry in sorted(bugs, key=lambda entry: (len(_core(entry)), sorted(_core(entry)))):
        core, family = _core(entry), families.setdefault(_family(entry), [])
        members = next((members for seed, members in family if seed == core or (seed and seed < core)), None)
        if members is None:
            family.append((core, members := []))
        members.append(entry)
    groups = [
        Group(tuple(sorted(members, key=_rank)), tuple(sorted(seed)))
        for family in families.values()
        for seed, members in family
    ]
    return sorted(
        groups, key=lambda g: (g.smallest.status is not Status.REDUCED, -len(g.members), _rank(g.smallest))
    )


def _rank(entry: Entry) -> tuple[bool, bool, int, str]:
    """Source goes before PTX, since their sizes do not compare."""
    return entry.status is not Status.REDUCED, entry.unit != "tokens", entry.size, entry.label


def _core(entry: Entry) -> frozenset[str]:
    """The operations without their types, and without those that only move values about.

    Where some work on narrow types, the wide ones merely take up their result.
    """
    if entry.kind not in _BY_OPERATIONS:
        return frozenset()
    for names in (entry.operations, entry.mnemonics):
        telling = [name for name in names if name.split(".")[0] not in _PLUMBING]
        if chosen := list(filter(_NARROW.search, telling)) or telling:
            return frozenset(name.split(".")[0] for name in chosen)
    return frozenset(name.split(".")[0] for name in entry.operations)


def _family(entry: Entry) -> object:
    """What the members of a group share exactly."""
    if entry.kind not in _BY_OPERATIONS:
        return entry.kind, _USERS_NAME.sub("", entry.signature) or entry.label
    if not _core(entry):
        # An abort or a bare signal says nothing of its cause, and a merged bug would be a hidden one.
        return entry.folder or entry.label
    is_narrow = any(map(_NARROW.search, entry.operations or entry.mnemonics))
    # One wrong value makes this test abort and that one print.
    has_own_symptom = entry.kind == Kind.JIT_CRASH or _UNLIKE_A_WRONG_VALUE.search(entry.signature)
    return entry.kind, entry.blame, entry.failing, is_narrow, entry.signature if has_own_symptom else ""
