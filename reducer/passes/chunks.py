"""Runs of items to delete together, largest first."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def chunks(items: Sequence[T], whole: bool = True) -> Iterator[Sequence[T]]:
    """All the items (unless `whole` is false and there are several), their halves, quarters ... and singles.

    No run comes twice, and there are fewer than `2 * len(items)` of them.
    """
    level = [items] if items else []
    if whole or len(items) == 1:
        yield from level
    while level:
        level = [half for run in level if len(run) > 1 for half in _halve(run)]
        yield from level


def _halve(run: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    middle = len(run) // 2
    return run[:middle], run[middle:]
