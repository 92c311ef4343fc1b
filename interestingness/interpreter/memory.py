"""Memory: one segment for each variable and allocation, far enough apart that straying from it shows."""

import math
import mmap
import struct
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.journal import Origin, originate
from interestingness.interpreter.values import WORLDS, Vague, Value, ones, partly_unset, report_use

PAGE_BITS = 16
WINDOW_SIZE = 1 << 32
SHARED, LOCAL, CONST = ((0x7E00 + index << 32) + (1 << 31) for index in range(3))
"""Cutting a generic address to 32 bits gives no valid address in its space: that takes a `cvta.to`."""
WINDOWS = {"": 0, "global": 0, "shared": SHARED, "local": LOCAL, "param": LOCAL, "const": CONST}
"""What to add to an address of a state space to get the generic one.  Parameters are copied to the stack."""
GLOBAL = 0x7F10 << 32
FIRST_ADDRESSES = {"shared": 1 << 16, "const": 1 << 28, "local": 1 << 29, "global": GLOBAL}
"""No two spaces use the same number, so a variable's address tells its space."""
LARGEST = 4 << 30
_MAPPED_FROM = 1 << 18

_CODES: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}
CODECS = {size: struct.Struct("<" + code) for size, code in _CODES.items()}


def to_generic(address: int) -> int:
    """The generic address of a variable."""
    if address >= WINDOW_SIZE:
        return address
    space = next((name for name in ("local", "const") if address >= FIRST_ADDRESSES[name]), "shared")
    return address + WINDOWS[space]


def place(top: int, size: int, align: int, layout: int) -> tuple[int, int]:
    """An address from `top` on, and the next top, which leaves a free page between the two.

    Layouts differ in every bit that the alignment leaves free.
    """
    address = top + (-align * (top >> PAGE_BITS | 1) & ones(PAGE_BITS) if layout else 0)
    return address, (address + size >> PAGE_BITS) + 2 << PAGE_BITS


def _zeros(size: int) -> Any:
    if size < _MAPPED_FROM:
        return bytearray(size)
    try:
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise CannotJudge(f"there is no room for {size} bytes") from None


class Segment:
    """`plain` is 0xFF for each byte that `data` tells all about.  Any other byte is in `vague` (a value and
    the index of the byte in it), or else was never written.  Entries of `vague` under plain bytes are stale.

    An aligned load may run over the end, as newlib's string functions do; the bytes beyond it are unset.
    """

    __slots__ = ("base", "data", "name", "plain", "size", "space", "vague")

    def __init__(self, name: str, space: str, base: int, size: int, zeroed: bool = False) -> None:
        if size > (LARGEST >> 4 if zeroed else LARGEST):
            raise CannotJudge(f"{name} is too large, at {size} bytes")
        self.name, self.space, self.base, self.size = name, space, base, size
        room = size + 15 & ~7
        self.data = _zeros(room)
        self.plain = bytearray(b"\xff") * room if zeroed else _zeros(room)
        if zeroed:
            self.plain[size:] = bytes(room - size)
        self.vague: dict[int, tuple[Vague, int]] = {}

    @property
    def pages(self) -> range:
        return range(self.base >> PAGE_BITS, (self.base + self.size >> PAGE_BITS) + 1)

    def write(self, offset: int, data: bytes) -> None:
        self.data[offset : offset + len(data)] = data
        self.plain[offset : offset + len(data)] = b"\xff" * len(data)

    def read(self, offset: int, size: int, has_padding: bool) -> bytes:
        """Hand bytes to the host, which makes them a result.

        A program's structures have padding: words that start with data and go on with memory that is unset.
        """
        for at, (value, byte) in self.vague.items():
            is_padded = has_padding and value.origin.kind == "unset-memory" and not value.unset & 1
            if offset <= at < offset + size and not self.plain[at] and not is_padded:
                worlds = {each >> 8 * byte & 255 for each in value.worlds}
                if value.unset >> 8 * byte & 255 or len(worlds) > 1:
                    report_use(value, "the results in memory")
        return bytes(self.data[offset : offset + size])

    def load(self, offset: int, size: int) -> Value:
        unpack = CODECS[size].unpack_from
        value, plain = unpack(self.data, offset)[0], unpack(self.plain, offset)[0]
        if plain == (1 << 8 * size) - 1:
            return value
        worlds, unset = [value & plain] * WORLDS, 0
        origin: Origin | None = None
        parts = [self.vague.get(offset + byte) for byte in range(size)]
        first = None if plain else parts[0]
        fits = first and not (first[0].unset | max(first[0].worlds)) >> 8 * size
        if first and fits and parts == [(first[0], byte) for byte in range(size)]:
            return first[0]
        for byte, part in enumerate(parts):
            if plain >> 8 * byte & 1:
                continue
            if not part:
                unset |= 255 << 8 * byte
                if offset + byte < self.size:
                    origin = originate("unset-memory", f"unset memory in {self.name}")
                elif not unset & ones(8 * byte):
                    origin = originate("out-of-bounds", f"memory beyond the end of {self.name}")
                continue
            whole, index = part
            for world in range(WORLDS):
                worlds[world] |= (whole.worlds[world] >> 8 * index & 255) << 8 * byte
            lacking = whole.unset >> 8 * index & 255
            unset |= lacking << 8 * byte
            origin = whole.origin if lacking or not origin else origin
        assert origin
        if unset or worlds.count(worlds[0]) == WORLDS:
            return partly_unset(worlds[0], unset, origin)
        return Vague(tuple(worlds), 0, origin)

    def find_elements(self, addresses: Sequence[Value], size: int) -> list[int] | None:
        """The indices of elements of this size, if all the addresses are plain, aligned and inside."""
        base = self.base
        try:
            if math.gcd(size, base, *addresses) != size:
                return None
        except TypeError:
            return None
        if min(addresses) < base or max(addresses) > base + self.size - size:
            return None
        return [(address - base) // size for address in addresses]

    def load_elements(self, indices: list[int], size: int) -> Sequence[Value]:
        """Of at least two indices."""
        pick, code = itemgetter(*indices), _CODES[size]
        if pick(memoryview(self.plain).cast(code)).count(ones(8 * size)) == len(indices):
            return pick(memoryview(self.data).cast(code))  # type: ignore[no-any-return]
        return [self.load(index * size, size) for index in indices]

    def store_elements(self, indices: list[int], size: int, values: Sequence[Value]) -> list[bool]:
        if Vague in map(type, values):
            return [
                self.store(index * size, size, value) for index, value in zip(indices, values, strict=True)
            ]
        data, plain = memoryview(self.data).cast(_CODES[size]), memoryview(self.plain).cast(_CODES[size])
        mask, changes = ones(8 * size), []
        for index, value in zip(indices, values, strict=True):
            changes.append(data[index] != value & mask or plain[index] != mask)
            data[index], plain[index] = value & mask, mask
        return changes

    def store(self, offset: int, size: int, value: Value) -> bool:
        """Tell whether that changed anything.  Bits beyond the size are dropped."""
        codec, mask = CODECS[size], (1 << 8 * size) - 1
        if type(value) is Vague and (self.space == "local" or value.unset or len(set(value.worlds)) > 1):
            changed = codec.unpack_from(self.data, offset)[0] != value.value & mask
            codec.pack_into(self.data, offset, value.value & mask)
            codec.pack_into(self.plain, offset, 0)
            for byte in range(size):
                self.vague[offset + byte] = (value, byte)
            return bool(changed)
        value = (value.value if type(value) is Vague else value) & mask
        if codec.unpack_from(self.plain, offset)[0] != mask:
            codec.pack_into(self.plain, offset, mask)
        elif codec.unpack_from(self.data, offset)[0] == value:
            return False
        codec.pack_into(self.data, offset, value)
        return True


Pages = dict[int, Segment]


def map_segment(pages: Pages, segment: Segment) -> None:
    for page in segment.pages:
        pages[page] = segment


class DeviceMemory:
    """Global and constant memory."""

    def __init__(self, layout: int) -> None:
        self.layout = layout
        self.pages: Pages = {}
        self.changes = 0
        """Grows whenever a store to any space changes something."""
        self._tops = {
            space: first + layout * (0x155 << PAGE_BITS) for space, first in FIRST_ADDRESSES.items()
        }
        self._tops["global"] -= layout * (0x2AAA << 32)
        self.stack_bottom = self._tops["local"]

    def reserve(self, space: str, size: int, align: int) -> int:
        """An address within a state space."""
        address, self._tops[space] = place(self._tops[space], size, align, self.layout)
        return address

    def allocate(self, name: str, space: str, size: int, align: int, zeroed: bool = False) -> Segment:
        segment = Segment(name, space, WINDOWS[space] + self.reserve(space, size, align), size, zeroed)
        map_segment(self.pages, segment)
        return segment

    def free(self, address: int, name: str) -> bool:
        segment = self.pages.get(address >> PAGE_BITS)
        if not segment or segment.base != address or segment.name != name:
            return False
        for page in segment.pages:
            del self.pages[page]
        return True
