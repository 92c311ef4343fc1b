"""PTX as data.  Every position is an offset into the text of its own module."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

TYPE_SIZES = {
    **{f"{kind}{bits}": bits // 8 for kind in "bus" for bits in (8, 16, 32, 64)},
    **{"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "f16x2": 4, "bf16x2": 4, "tf32": 4},
    **{"u16x2": 4, "s16x2": 4, "b128": 16, "pred": 1},
}
_DEBUG_TARGET = re.compile(r"^[ \t]*\.target\b[\w \t,]*\bdebug\b", re.M)


@dataclass(frozen=True, slots=True)
class Name:
    """A register, variable, function, label or the sink `_`.  `%tid.x` and `%r1.b0` are one name each."""

    name: str
    sign: str = ""
    """`!` before a predicate, `-` before a video operand."""

    def __str__(self) -> str:
        return self.sign + self.name


@dataclass(frozen=True, slots=True)
class Number:
    """A literal.  For `0f3F800000` and `0d...` the value is the bit pattern."""

    text: str
    value: int | float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Offset:
    """A name plus a constant, outside brackets: `stack+16`, or `table[2]` when `indexed`."""

    base: str
    offset: int
    indexed: bool = False

    def __str__(self) -> str:
        return f"{self.base}[{self.offset}]" if self.indexed else f"{self.base}+{self.offset}"


@dataclass(frozen=True, slots=True)
class Address:
    """`[base+offset]`, or `[offset]`."""

    base: str | None
    offset: int = 0

    def __str__(self) -> str:
        if self.base is None:
            return f"[{self.offset}]"
        return f"[{self.base}+{self.offset}]" if self.offset else f"[{self.base}]"


@dataclass(frozen=True, slots=True)
class Group:
    """A vector `{a, b}`, an argument list `(a, b)`, or two destinations `a|b`."""

    bracket: str
    items: tuple["Operand", ...]

    def __str__(self) -> str:
        if self.bracket == "|":
            return "|".join(map(str, self.items))
        return self.bracket + ", ".join(map(str, self.items)) + {"{": "}", "(": ")"}[self.bracket]


@dataclass(frozen=True, slots=True)
class Opaque:
    """An operand of another form, such as a texture's address."""

    text: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return self.text


Operand = Name | Number | Offset | Address | Group | Opaque


@dataclass(frozen=True)
class Instruction:
    opcode: str
    suffixes: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Name | None = None

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.suffixes))

    @cached_property
    def _spelling(self) -> str:
        guard = f"@{self.guard} " if self.guard else ""
        return f"{guard}{self.mnemonic} {', '.join(map(str, self.operands))}".rstrip() + ";"

    def __str__(self) -> str:
        return self._spelling

    def __hash__(self) -> int:
        # Instructions key the caches of every analysis; hashing all operands anew would cost the most.
        return hash(self._spelling)


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    space: str
    """reg, param, local, shared, global, const or tex."""
    type: str
    count: int | None = None
    """`%r<8>` declares `%r0` to `%r7`."""
    dimensions: tuple[int | None, ...] = ()
    vector: int = 1
    align: int | None = None
    linkage: str = ""
    """extern, visible, weak, common or nothing."""
    initializer: str | None = None

    @property
    def size(self) -> int:
        """In bytes; 0 for an array of unstated length.  Opaque handles take eight."""
        return TYPE_SIZES.get(self.type, 8) * self.vector * math.prod(size or 0 for size in self.dimensions)

    def __str__(self) -> str:
        words = [self.linkage, self.space, self.align and f"align {self.align}"]
        words += [f"v{self.vector}" if self.vector > 1 else "", self.type]
        tail = "" if self.count is None else f"<{self.count}>"
        tail += "".join(f"[{'' if size is None else size}]" for size in self.dimensions)
        tail += "" if self.initializer is None else f" = {self.initializer}"
        return "".join(f".{word} " for word in words if word) + self.name + tail


@dataclass(frozen=True, slots=True)
class Declaration:
    variables: tuple[Variable, ...]


@dataclass(frozen=True, slots=True)
class Label:
    name: str


@dataclass(frozen=True, slots=True)
class Brace:
    opens: bool


@dataclass(frozen=True, slots=True)
class Directive:
    """`.version`, `.loc`, `.pragma`, `.callprototype`, a whole `.section`, and the like."""

    name: str
    arguments: str


class Statement(NamedTuple):
    start: int
    end: int
    node: Instruction | Declaration | Label | Brace | Directive


@dataclass(frozen=True)
class Function:
    start: int
    end: int
    name: str
    is_kernel: bool
    linkage: str
    results: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    attributes: str
    """What stands between the parameters and the body: `.noreturn`, `.maxntid 32`."""
    body_start: int
    """The position of the opening brace, or of the semicolon of a mere declaration."""
    body: tuple[Statement, ...] | None
    """Without the outer braces."""

    def instructions(self) -> Iterator[tuple[Statement, Instruction]]:
        for statement in self.body or ():
            if isinstance(statement.node, Instruction):
                yield statement, statement.node


@dataclass(frozen=True, eq=False)
class Module:
    """The text is kept whole, so nothing is lost by reading it.  Modules compare by identity."""

    text: str
    statements: tuple[Statement, ...]
    """The directives and declarations outside functions."""
    functions: tuple[Function, ...]
    """Declarations and definitions."""

    @cached_property
    def definitions(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions if function.body is not None}

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        nodes = (statement.node for statement in self.statements)
        return tuple(each for node in nodes if isinstance(node, Declaration) for each in node.variables)

    def instructions(self) -> Iterator[tuple[Statement, Instruction]]:
        for function in self.functions:
            yield from function.instructions()

    def line(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1


def is_for_debugging(image: str) -> bool:
    """As from `nvcc -G`.  NVIDIA's compiler takes such PTX at -O0 only, so that stands for every level."""
    return "debug" in image and bool(_DEBUG_TARGET.search(image))


def split_image(image: str) -> list[str]:
    """The modules of a linked image, each of which is followed by a NUL; other text is one module."""
    return [module for module in image.split("\0") if module.strip()]


def join_image(modules: list[str] | tuple[str, ...]) -> str:
    return "".join(module + "\0" for module in modules)
