"""Puts together the results that are the same bug."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from interestingness.judging.sameness import Fingerprint, Likeness
from interestingness.judging.symptoms import compare
from reducer.batch.entry import Entry, Status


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
    bugs = [(_take_fingerprint(entry), entry) for entry in entries if entry.shows_bug]
    seeds: list[tuple[Fingerprint, list[Entry]]] = []
    # The test with the fewest operations stands for its group.
    for found, entry in sorted(bugs, key=lambda bug: (len(bug[0].core), sorted(bug[0].core))):
        members = next((members for seed, members in seeds if compare(found, seed) is Likeness.SAME), None)
        if members is None:
            seeds.append((found, [entry]))
        else:
            members.append(entry)
    groups = [Group(tuple(sorted(members, key=_rank)), _list_shared(seed)) for seed, members in seeds]
    return sorted(
        groups, key=lambda g: (g.smallest.status is not Status.REDUCED, -len(g.members), _rank(g.smallest))
    )


def _rank(entry: Entry) -> tuple[bool, bool, int, str]:
    """Source goes before PTX, since their sizes do not compare."""
    return entry.status is not Status.REDUCED, entry.unit != "tokens", entry.size, entry.label


def _take_fingerprint(entry: Entry) -> Fingerprint:
    return Fingerprint(
        entry.kind, entry.blame, entry.signature, entry.failing, entry.operations, entry.mnemonics
    )


def _list_shared(seed: Fingerprint) -> tuple[str, ...]:
    """Nothing for a bug that is known by its message, and so is the same without its operations."""
    if compare(replace(seed, operations=(), mnemonics=()), seed) is Likeness.SAME:
        return ()
    return tuple(sorted(seed.core))
