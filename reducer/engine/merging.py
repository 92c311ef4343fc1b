"""Combines edits that were listed for the same text."""

from bisect import bisect_left

from reducer.engine.edit import Change, Edit


def combine(first: Edit, second: Edit) -> Edit | None:
    """Both edits as one, or None if they conflict.  `first` is sorted, and so is the result.

    Deletions may overlap freely.  A change swallows those that lie within it, but a change that lies within
    a replacement is a conflict, since the replacement may hold a copy of the old text.
    """
    changes = list(first)
    for new in second:
        low = bisect_left(changes, new.start, key=lambda change: change.end)
        high = low
        while high < len(changes) and changes[high].start <= new.end:
            high += 1
        merged = _insert(changes[low:high], new)
        if merged is None:
            return None
        changes[low:high] = merged
    return tuple(changes)


def _insert(neighbours: list[Change], new: Change) -> list[Change] | None:
    kept = []
    for old in neighbours:
        if old == new:
            continue
        if old.end <= new.start or new.end <= old.start:
            kept.append(old)
        elif not old.text and not new.text:
            new = Change(min(old.start, new.start), max(old.end, new.end))
        elif new.start <= old.start and old.end <= new.end and old.start < old.end:
            continue
        elif not old.text and old.start <= new.start < new.end <= old.end:
            return neighbours
        else:
            return None
    return sorted([*kept, new])
