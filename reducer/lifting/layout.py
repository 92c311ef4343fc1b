"""Where a captured launch's memory lies when it is replayed.

Each region becomes a buffer, with zeros for its pointers, since buffers are compared and addresses vary.
An object that holds pointers is rebuilt in scratch memory, so what a kernel writes to it goes unseen.
"""

from collections.abc import Iterable

from interestingness.device.capture import Memory
from reducer.lifting.kernel import SCRATCH, Pointer

Target = tuple[int, int]
"""The index of a region, and an offset."""

_ALIGNMENT = 16


class Layout:
    def __init__(self, memory: Memory, roots: Iterable[Target]) -> None:
        self._memory = memory
        self._pointers: dict[int, dict[int, Target]] = {}
        self._targets = set(roots)
        while new := sorted({region for region, _ in self._targets} - set(self._pointers)):
            for region in new:
                self._pointers[region] = memory.pointers(region)
                self._targets.update(self._pointers[region].values())
        self._names = {region: f"%buffer{number}" for number, region in enumerate(sorted(self._pointers))}
        self._rebuilt: dict[Target, Pointer] = {}
        self.scratch = 0

    @property
    def buffers(self) -> dict[str, bytes]:
        return {name: self._memory.without_pointers(region) for region, name in self._names.items()}

    def count_pointers(self) -> int:
        return sum(map(len, self._pointers.values()))

    def in_buffer(self, target: Target) -> Pointer:
        return Pointer(self._names[target[0]], target[1])

    def pointer_at(self, target: Target) -> Target | None:
        return self._pointers[target[0]].get(target[1])

    def place(self, target: Target) -> Pointer:
        """What stands for a pointer to this.  Asking may add to `scratch`."""
        pending = [target]
        while pending:
            pending += self._rebuild(pending.pop())
        return self._rebuilt.get(target) or self.in_buffer(target)

    def finish(self) -> list[str]:
        """The code that fills the scratch memory, once every place has been asked for."""
        lines = []
        for (region, start), copy in self._rebuilt.items():
            for offset in range(start, self._end_of((region, start)), 4):
                where = copy.plus(offset - start)
                if pointed := self.pointer_at((region, offset)):
                    lines += [self.place(pointed).into("%word"), f"st.u64 {where}, %word;"]
                elif not self.pointer_at((region, offset - 4)):
                    lines += [f"ld.u32 %word, {self.in_buffer((region, offset))};", f"st.u32 {where}, %word;"]
        return ["{", ".reg .u64 %word;", *lines, "}"] if lines else []

    def _end_of(self, target: Target) -> int:
        """An object is taken to reach as far as the next that something points to."""
        region, start = target
        later = (offset for each, offset in self._targets if each == region and offset > start)
        return min(later, default=len(self._memory.regions[region].data))

    def _rebuild(self, target: Target) -> list[Target]:
        """Make room for an object if it holds pointers, and give those."""
        region, start = target
        end = self._end_of(target)
        held = [pointed for offset, pointed in self._pointers[region].items() if start <= offset < end]
        if target in self._rebuilt or not held or start % 4:
            return []
        self.scratch += (start - self.scratch) % _ALIGNMENT
        self._rebuilt[target] = Pointer(SCRATCH, self.scratch)
        self.scratch += end - start + (start - end) % 4
        return held
