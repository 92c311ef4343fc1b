"""The values that one thread wrote to the registers of one function.  Far cheaper to get than `path`."""

from collections.abc import Callable
from functools import cached_property

from reducer.passes.ptx.program import RoutineBody


class RegisterHistory:
    def __init__(self, routine: RoutineBody) -> None:
        self.routine = routine
        self.indices: list[int] = []
        self.values: list[tuple[int | None, ...]] = []

    def first_written(self, index: int, key: str) -> int | None:
        return self._written(self._first.get(index, -1), key)

    def before(self, span: range) -> Callable[[str], int | None]:
        """The registers as the thread first comes into a span."""
        entry = min(map(self._first.__getitem__, self._first.keys() & span), default=0)
        last = dict(zip(self.indices, range(entry), strict=False))

        def read(key: str) -> int | None:
            writers = self.routine.writers.get(key, ())
            return self._written(max(map(last.__getitem__, last.keys() & writers), default=-1), key)

        return read

    @cached_property
    def _first(self) -> dict[int, int]:
        return dict(zip(reversed(self.indices), reversed(range(len(self.indices))), strict=True))

    def _written(self, step: int, key: str) -> int | None:
        if step < 0:
            return None
        return dict(zip(self.routine.nodes[self.indices[step]].writes, self.values[step], strict=False)).get(
            key
        )
