"""What a source file does with its variables, as far as its syntax tree tells."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, Flag, auto
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from interestingness.core.case import Case, Language
from interestingness.source.directives import syntax
from interestingness.source.grammars import parse_bytes


class Effect(Flag):
    NONE = 0
    READ = auto()
    """The old value is used."""
    WRITE = auto()
    ESCAPE = auto()
    """The address goes where we do not follow it."""


class Shape(Enum):
    SCALAR = auto()
    ARRAY = auto()
    POINTER = auto()


class Variable(NamedTuple):
    position: int
    shape: Shape
    by_value: bool = False
    """For a parameter: the caller does not see assignments to it."""


class Access(NamedTuple):
    position: int
    name: str
    effect: Effect
    done: int
    """Where it takes effect; a write does so after its right-hand side."""
    is_element: bool = False
    """Subscripted or dereferenced."""
    subscripts: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    """The names that a written value comes from."""
    alias: str = ""
    """The pointer that is given this address."""
    callee: Node | None = None
    """The visible routine that has the effect."""


def nodes_between(root: Node, start: int, end: int, *types: str) -> Iterator[Node]:
    """The nodes of these types that overlap the range, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.start_byte < end and start < node.end_byte:
            if node.type in types:
                yield node
            stack += reversed(node.named_children)


def outwards(node: Node | None) -> Iterator[Node]:
    """`node`, its parent, and so on."""
    while node is not None:
        yield node
        node = node.parent


class Program(ABC):
    """Everything is worked out on demand, since a guard looks only at the regions of a large file."""

    ROUTINES: ClassVar[tuple[str, ...]]
    HOLDERS: ClassVar[tuple[str, ...]]
    """The other nodes that routines are defined in."""
    LOOPS: ClassVar[tuple[str, ...]]

    def __init__(self, case: Case) -> None:
        self.code = syntax.code_of(case)
        self.directives = syntax.parse(case)
        # Grammars hang a directive on whatever node is near, or stumble over it, so they see none.
        plain = bytearray(self.code.encode("ascii", errors="replace"))
        for directive in self.directives:
            plain[directive.start : directive.end] = b" " * (directive.end - directive.start)
        self.plain = bytes(plain.lower() if case.language is Language.FORTRAN else plain).decode()
        self.root = parse_bytes(self.plain.encode() + b"\n", case.language)
        self._scopes: dict[Node, dict[str, Variable]] = {}
        self._accesses: dict[tuple[int, int], list[Access]] = {}

    def spell(self, node: Node | None) -> str:
        """The node's text; for Fortran, in lower case."""
        return "" if node is None else self.plain[node.start_byte : node.end_byte]

    def names_in(self, node: Node | None) -> frozenset[str]:
        return frozenset(name.text for name in syntax.Word(0, 0, self.spell(node)).names)

    def node_at(self, position: int) -> Node:
        return self.root.descendant_for_byte_range(position, position + 1) or self.root

    def routine_at(self, position: int) -> Node:
        return next((n for n in outwards(self.node_at(position)) if n.type in self.ROUTINES), self.root)

    def variable(self, name: str, position: int) -> Variable | None:
        """The declaration that `name` refers to there."""
        for scope in outwards(self.node_at(position)):
            if scope not in self._scopes:
                self._scopes[scope] = dict(self._declare(scope))
            if found := self._scopes[scope].get(name):
                return found
        return None

    def accesses(self, start: int, end: int) -> list[Access]:
        """In the order in which they take effect, were there no branches."""
        if (start, end) not in self._accesses:
            self._accesses[start, end] = []  # What a recursive call sees.
            found = map(self._access, nodes_between(self.root, start, end, "identifier"))
            self._accesses[start, end] = sorted(filter(None, found), key=lambda access: access.done)
        return self._accesses[start, end]

    def accesses_in(self, node: Node) -> list[Access]:
        return self.accesses(node.start_byte, node.end_byte)

    def aliases(self, name: str, scope: Node) -> set[str]:
        """`name`, and the pointers that are given an address in it anywhere in `scope`."""
        links = [(access.name, access.alias) for access in self.accesses_in(scope) if access.alias]
        names = {name}
        while more := {alias for target, alias in links if target in names} - names:
            names |= more
        return names

    def effect_on(self, routine: Node, parameter: str) -> Effect:
        """What a call does to the caller's data behind this parameter."""
        variable = self.variable(parameter, routine.end_byte - 1)
        if variable and variable.by_value and variable.shape is Shape.SCALAR:
            return Effect.READ
        names = self.aliases(parameter, routine)
        effect = Effect.NONE
        for access in self.accesses_in(routine):
            if access.name in names and not access.alias and self.touches_data(access):
                effect |= access.effect & ~Effect.READ if effect else access.effect
        return effect

    def touches_data(self, access: Access) -> bool:
        """False for a use of a pointer's own value."""
        variable = self.variable(access.name, access.position)
        return access.is_element or not variable or variable.shape is not Shape.POINTER

    @functools.cached_property
    def routines(self) -> dict[str, Node]:
        """The routines that are defined here, by name."""
        found, stack = [], [self.root]
        while stack:
            node = stack.pop()
            if node.type in self.ROUTINES:
                found.append(node)
            stack += (child for child in node.named_children if child.type in self.HOLDERS + self.ROUTINES)
        return {self.routine_name(node): node for node in found}

    def statement_after(self, position: int) -> Node | None:
        """The whole statement that begins at the next token."""
        rest = self.plain[position : position + 10_000]
        start = position + len(rest) - len(rest.lstrip())
        begun = [n for n in outwards(self.node_at(start)) if n.start_byte == start and n.parent is not None]
        return next((node for node in reversed(begun) if node.type not in self.ROUTINES), None)

    @abstractmethod
    def routine_name(self, routine: Node) -> str: ...

    @abstractmethod
    def loop_index(self, loop: Node) -> str:
        """Empty for a loop that does not count."""

    @abstractmethod
    def _declare(self, scope: Node) -> Iterator[tuple[str, Variable]]:
        """The variables that the children of this node declare."""

    @abstractmethod
    def _access(self, identifier: Node) -> Access | None: ...
