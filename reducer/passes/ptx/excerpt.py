"""Builds a new kernel round a piece of the old one, fed with the values that the piece saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from interestingness.ptx.launch import Argument, Launch
from interestingness.ptx.syntax import Directive, Instruction
from reducer.passes.ptx import registers
from reducer.passes.ptx.path import Uniformity
from reducer.passes.ptx.program import PtxProgram

_PREFIXES = {1: "%p", 16: "%rs", 32: "%r", 64: "%rd"}


class Feed(Enum):
    """How the inputs get into the kernel.  Constants stay constants, but for `HIDDEN`."""

    COMPACT = auto()
    """By the fewest loads."""
    FAITHFUL = auto()
    """Uniform values as parameters, and the others from an address that depends on the thread."""
    HIDDEN = auto()
    """All from such an address, constants too."""


class ExcerptInput(NamedTuple):
    bits: tuple[int, ...]
    """For each thread."""
    uniformity: Uniformity


class _Table:
    """The kernel's one buffer: a row for each thread, with its inputs and then room for its outputs."""

    def __init__(self, pointer: str, threads: int) -> None:
        self.pointer = pointer
        self.rows = [bytearray() for _ in range(threads)]
        self.alignment = 4

    def add(self, width: int, columns: Sequence[Sequence[int]]) -> str:
        """Add a vector to each row, and give its address."""
        self._align(len(columns) * width // 8)
        offset = len(self.rows[0])
        for row, *values in zip(self.rows, *columns, strict=True):
            row.extend(b"".join(bits.to_bytes(width // 8, "little") for bits in values))
        return f"[{self.pointer}+{offset}]" if offset else f"[{self.pointer}]"

    def close(self) -> bytes:
        self._align(self.alignment if len(self.rows) > 1 else 4)
        return b"".join(self.rows)

    def _align(self, size: int) -> None:
        self.alignment = max(self.alignment, size)
        for row in self.rows:
            row.extend(bytes(-len(row) % size))


@dataclass
class KernelExcerpt:
    feed: Feed
    threads: int = 1
    body: list[Instruction | str] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    inputs: dict[str, ExcerptInput] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    _counts: dict[int, int] = field(default_factory=dict)

    def register(self, width: int) -> str:
        prefix, number = _PREFIXES[width], self._counts.get(width, 0)
        self._counts[width], self.widths[f"{prefix}{number}"] = number + 1, width
        return f"{prefix}{number}"

    def render(self, program: PtxProgram) -> str:
        table, scalars = _Table(self.register(64), self.threads), list[Argument]()
        loads = list(self._load(table, scalars))
        is_indexed = self.threads > 1 or (table.rows[0] and self.feed is not Feed.COMPACT)
        stores = list(self._store(table))
        buffer, pointer = Argument("u32", table.close(), True), table.pointer
        lines = [f"ld.param.u64 {pointer}, [p0];"]
        if is_indexed:
            thread, stride = self.register(32), len(table.rows[0]) if self.threads > 1 else table.alignment
            lines += [f"mov.u32 {thread}, %tid.x;", f"mad.wide.u32 {pointer}, {thread}, {stride}, {pointer};"]
        lines = [*self._declare(), *lines, *loads, *map(str, self.body), *stores]
        launch = Launch("k", (1, 1, 1), (self.threads, 1, 1), 0, (buffer, *scalars))
        kinds = ["u64", *(scalar.type for scalar in scalars)]
        parameters = ", ".join(f".param .{kind} p{number}" for number, kind in enumerate(kinds))
        body = "".join(f"{line}\n" if line.endswith(":") else f"\t{line}\n" for line in lines)
        return f"// launch: {launch}\n{_find_header(program)}\n.entry k({parameters})\n{{\n{body}}}\n"

    def _declare(self) -> Iterator[str]:
        for width, count in sorted(self._counts.items()):
            yield f".reg .{kind_of(width)} {_PREFIXES[width]}<{count}>;"

    def _load(self, table: _Table, scalars: list[Argument]) -> Iterator[str]:
        loaded: dict[int, dict[str, Sequence[int]]] = {64: {}, 32: {}, 16: {}}
        tests = []
        for name, (bits, uniformity) in self.inputs.items():
            if uniformity is Uniformity.CONSTANT and self.feed is not Feed.HIDDEN:
                yield str(registers.move(name, registers.literal(bits[0]), kind_of(self.widths[name])))
                continue
            if self.widths[name] == 1:
                predicate, name = name, self.register(32)
                tests.append(f"setp.ne.u32 {predicate}, {name}, 0;")
            width = self.widths[name]
            if uniformity is Uniformity.UNIFORM and self.feed is Feed.FAITHFUL:
                size = max(width, 32)
                scalars.append(Argument(f"u{size}", bits[0].to_bytes(size // 8, "little"), False))
                yield f"ld.param.u{width} {name}, [p{len(scalars)}];"
            else:
                loaded[width][name] = bits
        for width, alike in loaded.items():
            pairs, most = list(alike.items()), min(4, 128 // width) if self.feed is Feed.COMPACT else 1
            for first in range(0, len(pairs), most):
                yield self._load_vector(dict(pairs[first : first + most]), width, table)
        yield from tests

    def _load_vector(self, columns: dict[str, Sequence[int]], width: int, table: _Table) -> str:
        if len(columns) == 3:
            columns[self.register(width)] = [0] * self.threads
        address, names = table.add(width, list(columns.values())), ", ".join(columns)
        if len(columns) == 1:
            return f"ld.u{width} {names}, {address};"
        return f"ld.v{len(columns)}.u{width} {{{names}}}, {address};"

    def _store(self, table: _Table) -> Iterator[str]:
        for name in self.outputs:
            if self.widths[name] == 1:
                predicate, name = name, self.register(32)
                yield f"selp.u32 {name}, 1, 0, {predicate};"
            width = self.widths[name]
            yield f"st.u{width} {table.add(width, [[0] * self.threads])}, {name};"


def kind_of(width: int) -> str:
    return "pred" if width == 1 else f"b{width}"


def _find_header(program: PtxProgram) -> str:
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
