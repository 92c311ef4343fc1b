"""Builds a new one-thread kernel round a piece of the old one, fed with the values that the piece saw."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby

from interestingness.ptx.launch import Argument, Launch
from interestingness.ptx.syntax import Directive, Instruction
from reducer.passes.ptx import registers
from reducer.passes.ptx.path import Origin
from reducer.passes.ptx.program import Program

_PREFIXES = {1: "%p", 16: "%rs", 32: "%r", 64: "%rd"}


class Feed(Enum):
    """How the inputs get into the kernel.  Constants stay constants, but for `HIDDEN`."""

    COMPACT = auto()
    """By the fewest loads."""
    FAITHFUL = auto()
    """Uniform values as parameters, and the others from an address that depends on the thread."""
    HIDDEN = auto()
    """All from such an address, constants too."""


@dataclass
class Excerpt:
    feed: Feed
    body: list[Instruction | str] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    inputs: dict[str, tuple[int, Origin]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    _counts: dict[int, int] = field(default_factory=dict)

    def register(self, width: int) -> str:
        number = self._counts[width] = self._counts.get(width, -1) + 1
        name = f"{_PREFIXES[width]}{number}"
        self.widths[name] = width
        return name

    def render(self, program: Program) -> str:
        """One buffer holds the inputs, and then room for the outputs."""
        memory, scalars, pointer = bytearray(), list[Argument](), self.register(64)
        lines = [f"ld.param.u64 {pointer}, [p0];"]
        loads = [*self._load(pointer, memory, scalars)]
        if memory and self.feed is not Feed.COMPACT:
            thread = self.register(32)
            lines += [f"mov.u32 {thread}, %tid.x;", f"mad.wide.u32 {pointer}, {thread}, 8, {pointer};"]
        lines += [*loads, *map(str, self.body), *self._store(pointer, memory)]
        _align(memory, 4)
        launch = Launch("k", (1, 1, 1), (1, 1, 1), 0, (Argument("u32", bytes(memory), True), *scalars))
        kinds = ["u64", *(scalar.type for scalar in scalars)]
        parameters = ", ".join(f".param .{kind} p{number}" for number, kind in enumerate(kinds))
        declarations = [
            f".reg .{kind_of(width)} {_PREFIXES[width]}<{last + 1}>;"
            for width, last in sorted(self._counts.items())
        ]
        body = "".join(
            f"{line}\n" if line.endswith(":") else f"\t{line}\n" for line in [*declarations, *lines]
        )
        return f"// launch: {launch}\n{_find_header(program)}\n.entry k({parameters})\n{{\n{body}}}\n"

    def _load(self, pointer: str, memory: bytearray, scalars: list[Argument]) -> Iterator[str]:
        loaded: list[tuple[str, int]] = []
        tests = []
        for name, (bits, origin) in self.inputs.items():
            if origin is Origin.CONSTANT and self.feed is not Feed.HIDDEN:
                yield str(registers.move(name, registers.literal(bits), kind_of(self.widths[name])))
                continue
            if self.widths[name] == 1:
                predicate, name = name, self.register(32)
                tests.append(f"setp.ne.u32 {predicate}, {name}, 0;")
            width = self.widths[name]
            if origin is Origin.UNIFORM and self.feed is Feed.FAITHFUL:
                scalars.append(
                    Argument(f"u{max(width, 32)}", bits.to_bytes(max(width, 32) // 8, "little"), False)
                )
                yield f"ld.param.u{width} {name}, [p{len(scalars)}];"
            else:
                loaded.append((name, bits))
        loaded.sort(key=lambda pair: -self.widths[pair[0]])
        for width, group in groupby(loaded, key=lambda pair: self.widths[pair[0]]):
            alike, most = list(group), min(4, 128 // width) if self.feed is Feed.COMPACT else 1
            for first in range(0, len(alike), most):
                yield self._load_vector(alike[first : first + most], width, pointer, memory)
        yield from tests

    def _load_vector(self, values: list[tuple[str, int]], width: int, pointer: str, memory: bytearray) -> str:
        if len(values) == 3:
            values = [*values, (self.register(width), 0)]
        address = _reserve(
            memory, pointer, b"".join(bits.to_bytes(width // 8, "little") for _, bits in values)
        )
        names = ", ".join(name for name, _ in values)
        if len(values) == 1:
            return f"ld.u{width} {names}, {address};"
        return f"ld.v{len(values)}.u{width} {{{names}}}, {address};"

    def _store(self, pointer: str, memory: bytearray) -> Iterator[str]:
        for name in self.outputs:
            if self.widths[name] == 1:
                predicate, name = name, self.register(32)
                yield f"selp.u32 {name}, 1, 0, {predicate};"
            width = self.widths[name]
            yield f"st.u{width} {_reserve(memory, pointer, bytes(width // 8))}, {name};"


def kind_of(width: int) -> str:
    return "pred" if width == 1 else f"b{width}"


def _align(memory: bytearray, size: int) -> None:
    memory += bytes(-len(memory) % size)


def _reserve(memory: bytearray, pointer: str, data: bytes) -> str:
    _align(memory, len(data))
    offset = len(memory)
    memory += data
    return f"[{pointer}+{offset}]" if offset else f"[{pointer}]"


def _find_header(program: Program) -> str:
    """The highest version and target of any module."""
    nodes = [statement.node for unit in program.units for statement in unit.module.statements]
    lines = []
    for name in ("version", "target"):
        found = [
            each.arguments.split(",")[0]
            for each in nodes
            if isinstance(each, Directive) and each.name == name
        ]
        lines += [f".{name} {each}\n" for each in sorted(found, key=lambda text: (len(text), text))[-1:]]
    return "".join(lines) + ".address_size 64\n"
