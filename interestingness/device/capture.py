"""Records an offloading program's launches, with the device memory before and after each."""

import bisect
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from interestingness.core.machine import Dimensions, Machine
from interestingness.core.outcome import Ending, Stopped

LARGEST_REGION = 4 << 20
"""Larger blocks are not recorded: they would not fit in a launch line."""
_MARGIN = 64 << 10
"""Left empty on both sides of a block.  The pointer to an array section points where the whole array would
begin, and must not be taken for one into a neighbour."""
_BUDGET = 256 << 20
_MOST_LAUNCHES = 10_000
_OPENMP_PARAMETERS = 3
"""Data, soft stacks and their size.  An OpenACC kernel takes only the first."""


class Relay:
    """Passes every call on to a machine.  A subclass watches some of them."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def attribute(self, number: int) -> int:
        return self.machine.attribute(number)

    def load(self, image: str, level: int) -> int:
        return self.machine.load(image, level)

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        return self.machine.symbol(image, name)

    def kernel_attribute(self, image: int, kernel: str, number: int) -> int:
        return self.machine.kernel_attribute(image, kernel, number)

    def set_stack(self, size: int) -> None:
        self.machine.set_stack(size)

    def allocate(self, size: int) -> int:
        return self.machine.allocate(size)

    def free(self, address: int) -> None:
        self.machine.free(address)

    def write(self, address: int, data: bytes) -> None:
        self.machine.write(address, data)

    def read(self, address: int, size: int) -> bytes:
        return self.machine.read(address, size)

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        return self.machine.launch(image, kernel, grid, block, shared, arguments)


@dataclass(frozen=True)
class Region:
    """An allocation, or a variable of the image that the host knows of."""

    address: int
    data: bytes
    variable: str | None = None

    @property
    def margin(self) -> int:
        return 0 if self.variable else _MARGIN


class Memory:
    """Regions at one moment, in the order that they came to be."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = tuple(regions)
        self._starts = sorted((each.address - each.margin, index) for index, each in enumerate(regions))

    def locate(self, address: int) -> tuple[int, int] | None:
        """The index of the region that an address belongs to, and the offset, which may lie in a margin."""
        if place := bisect.bisect_left(self._starts, (address + 1, 0)):
            index = self._starts[place - 1][1]
            region = self.regions[index]
            if address <= region.address + len(region.data) + region.margin:
                return index, address - region.address
        return None

    def pointers(self, index: int) -> dict[int, tuple[int, int]]:
        """The offset of each word of a region that holds a pointer, and where that points."""
        data, lowest = self.regions[index].data, self._starts[0][0]
        words = struct.unpack_from(f"<{len(data) // 8}Q", data)
        found = ((8 * at, self.locate(word)) for at, word in enumerate(words) if word >= lowest)
        return {offset: target for offset, target in found if target}

    def without_pointers(self, index: int) -> bytes:
        data = bytearray(self.regions[index].data)
        for offset in self.pointers(index):
            data[offset : offset + 8] = bytes(8)
        return bytes(data)


@dataclass(frozen=True)
class Capture:
    image: str
    kernel: str
    grid: Dimensions
    block: Dimensions
    shared: int
    arguments: tuple[bytes, ...]
    before: Memory
    after: Memory | None = None
    """None if the launch was stopped."""
    ending: Ending = Ending.EXIT
    output: bytes = b""

    @property
    def is_openmp(self) -> bool:
        return len(self.arguments) == _OPENMP_PARAMETERS

    def changes(self) -> list[list[tuple[int, bytes]]]:
        """For each region that the launch changed, the new words.  Those that it left alone may hold the
        host's addresses, and pointers differ from run to run, so neither is listed."""
        changes = []
        for index, region in enumerate(self.after.regions if self.after else ()):
            if self.after and region.data != self.before.regions[index].data:
                old, new = self.before.without_pointers(index), self.after.without_pointers(index)
                words = range(0, len(new), 4)
                changes.append(
                    [(at, new[at : at + 4]) for at in words if new[at : at + 4] != old[at : at + 4]]
                )
        return changes


class Recorder(Relay):
    """New memory is cleared, so that two runs of one program record the same."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.captures: list[Capture] = []
        self._images: dict[int, str] = {}
        self._regions: dict[int, tuple[int, str | None]] = {}
        self._blocks: dict[int, int] = {}
        self._kept: dict[bytes, bytes] = {}
        self._room = _BUDGET

    def load(self, image: str, level: int) -> int:
        handle = super().load(image, level)
        self._images[handle] = image
        return handle

    def symbol(self, image: int, name: str) -> tuple[int, int]:
        address, size = super().symbol(image, name)
        if 0 < size <= LARGEST_REGION:
            self._regions = {at: each for at, each in self._regions.items() if each[1] != name}
            self._regions[address] = size, name
        return address, size

    def allocate(self, size: int) -> int:
        block = super().allocate(size + 2 * _MARGIN)
        address = block + _MARGIN
        self._blocks[address] = block
        if size <= LARGEST_REGION:
            self._regions[address] = size, None
            self.write(address, bytes(size))
        return address

    def free(self, address: int) -> None:
        self._regions.pop(address, None)
        super().free(self._blocks.pop(address, address))

    def launch(
        self,
        image: int,
        kernel: str,
        grid: Dimensions,
        block: Dimensions,
        shared: int,
        arguments: Sequence[bytes],
    ) -> bytes:
        if self._room <= 0 or len(self.captures) >= _MOST_LAUNCHES:
            return super().launch(image, kernel, grid, block, shared, arguments)
        if len(arguments) == _OPENMP_PARAMETERS:
            self._regions.pop(int.from_bytes(arguments[1], "little"), None)
        capture = Capture(self._images[image], kernel, grid, block, shared, tuple(arguments), self._look())
        try:
            output = super().launch(image, kernel, grid, block, shared, arguments)
        except Stopped as stop:
            self.captures.append(replace(capture, ending=stop.ending, output=stop.output))
            raise
        self.captures.append(replace(capture, after=self._look(), output=output))
        return output

    def _look(self) -> Memory:
        regions = []
        for address, (size, variable) in self._regions.items():
            data = self.read(address, size)
            self._room -= size * (data not in self._kept)
            regions.append(Region(address, self._kept.setdefault(data, data), variable))
        return Memory(regions)


def suspects(passing: Sequence[Capture], failing: Sequence[Capture]) -> Iterator[Capture]:
    """The launches whose effects differ between two runs, in order, as the passing run made them.  Each
    has the failing run's ending.

    With no passing run, the launch that was stopped.
    """
    if not passing:
        yield from (capture for capture in failing if capture.ending is not Ending.EXIT)
    for good, bad in zip(passing, failing, strict=False):
        if good.kernel != bad.kernel:
            return
        if (good.ending, good.output, good.changes()) != (bad.ending, bad.output, bad.changes()):
            yield replace(good, ending=bad.ending)
