"""What a source file does with its variables, in terms that suit C, C++ and Fortran alike."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import Enum, Flag, auto
from itertools import islice
from typing import ClassVar, NamedTuple, Protocol

from interestingness.core.case import Case
from interestingness.source.comments import blank
from interestingness.source.directives import syntax

_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w+)[ \t]+\(?(\d{1,20})[uUlL]*\)?[ \t\r]*$", re.M)


class Part(Protocol):
    """A node of either language's tree."""

    @property
    def start_byte(self) -> int: ...

    @property
    def end_byte(self) -> int: ...

    def __hash__(self) -> int: ...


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
    callee: Part | None = None
    """The visible routine that has the effect."""


class Expression(NamedTuple):
    operator: str
    """One of C's, or `name`, `number`, `address`, `list`, `min`, `max`, or `unknown`.

    `[]` takes one subscript, so Fortran's `a(i,j)` is `a[i][j]`; `*p` is `p[0]`, and `-x` is `0 - x`."""
    operands: tuple["Expression", ...] = ()
    text: str = ""
    """Of a name, a number, the member that `.` selects, or the function of a call, which is unknown."""
    position: int = 0
    """Of a name."""

    @property
    def base(self) -> "Expression":
        """`a` for `&a[i].b` and `a + i`."""
        return self.operands[0].base if self.operator in ("[]", ".", "address", "+", "-") else self


UNKNOWN = Expression("unknown")
ZERO, ONE = Expression("number", text="0"), Expression("number", text="1")
DEEPEST = 16
"""Operands that lie deeper in an expression are unknown."""


class CountedLoop(NamedTuple):
    name: str
    first: Expression
    limit: Expression
    step: Expression
    includes_limit: bool


class Condition(NamedTuple):
    test: Expression
    is_true: bool


class Call(NamedTuple):
    position: int
    routine: Part
    arguments: dict[str, Expression]
    """By the name of the parameter."""


class Usage(ABC):
    """Everything is worked out on demand, since a guard looks only at the regions of a large file."""

    FIRST_SUBSCRIPT: ClassVar[int]

    def __init__(self, case: Case) -> None:
        self.code = syntax.code_of(case)
        self.directives = syntax.parse(case)
        plain = blank(self.code, ((directive.start, directive.end) for directive in self.directives))
        self.plain = plain.encode("ascii", errors="replace").decode()
        """The code without its directives, which grammars stumble over; for Fortran, in lower case."""
        self._accesses: dict[tuple[int, int], list[Access]] = {}
        self._changes: dict[tuple[str, Variable | None, Part | None], list[Access]] = {}
        self._called: dict[tuple[int, int], list[Part]] = {}

    def spell(self, part: Part | None) -> str:
        return "" if part is None else self.plain[part.start_byte : part.end_byte]

    def names_in(self, part: Part | None) -> frozenset[str]:
        return frozenset(syntax.NAME.findall(self.spell(part)))

    def accesses(self, start: int, end: int) -> list[Access]:
        """In the order in which they take effect, were there no branches."""
        if (start, end) not in self._accesses:
            self._accesses[start, end] = []  # What a recursive call sees.
            found = filter(None, self._find_accesses(start, end))
            self._accesses[start, end] = sorted(found, key=lambda access: access.done)
        return self._accesses[start, end]

    def accesses_in(self, part: Part) -> list[Access]:
        return self.accesses(part.start_byte, part.end_byte)

    def accesses_to(self, name: str, variable: Variable | None, start: int, end: int) -> Iterator[Access]:
        """In source order.  This is quicker than `accesses`, and leaves out other variables of that name."""
        for mention in re.compile(rf"{re.escape(name)}\b").finditer(self.plain, start, end):
            if not self.plain[mention.start() - 1 : mention.start()].isalnum():
                for access in self.accesses(*mention.span()):
                    if access.name == name and self.variable(name, access.position) == variable:
                        yield access

    def changes(self, name: str, position: int, code: Part | None = None) -> list[Access]:
        """What may change the variable that `name` refers to there, in `code` or else anywhere.

        The first two tell whether it has one definition, so no more are sought."""
        variable = self.variable(name, position)
        if (name, variable, code) not in self._changes:
            scope = code or self.routine_at(position)
            start, end = scope.start_byte, scope.end_byte
            if code is None and variable and variable.position not in range(start, end):
                start, end = 0, len(self.plain)
            found = (
                each for each in self.accesses_to(name, variable, start, end) if each.effect & ~Effect.READ
            )
            self._changes[name, variable, code] = list(islice(found, 2))
        return self._changes[name, variable, code]

    def aliases(self, name: str, scope: Part) -> set[str]:
        """`name`, and the pointers that are given an address in it anywhere in `scope`."""
        links = [(access.name, access.alias) for access in self.accesses_in(scope) if access.alias]
        names = {name}
        while more := {alias for target, alias in links if target in names} - names:
            names |= more
        return names

    def effect_on(self, routine: Part, parameter: str) -> Effect:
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

    def routines_called(self, start: int, end: int) -> list[Part]:
        """However indirectly."""
        if (start, end) not in self._called:
            found: dict[Part, None] = {}
            texts = [self.plain[start:end]]
            while texts:
                for word in sorted(self.routines.keys() & syntax.NAME.findall(texts.pop())):
                    if (routine := self.routines[word]) not in found:
                        found[routine] = None
                        texts.append(self.spell(routine))
            self._called[start, end] = list(found)
        return self._called[start, end]

    def constant(self, name: str) -> int | None:
        """The number that a macro stands for."""
        return self._macros.get(name)

    @functools.cached_property
    def _macros(self) -> dict[str, int]:
        return {name: int(digits) for name, digits in _MACRO.findall(self.code)}

    def next_token(self, position: int) -> int:
        found = re.compile(r"\S").search(self.plain, position)
        return found.start() if found else len(self.plain)

    @property
    @abstractmethod
    def routines(self) -> Mapping[str, Part]:
        """The routines that are defined here, by name."""

    @abstractmethod
    def routine_at(self, position: int) -> Part:
        """The whole file, outside of any."""

    @abstractmethod
    def variable(self, name: str, position: int) -> Variable | None:
        """The declaration that `name` refers to there."""

    @abstractmethod
    def extent(self, variable: Variable) -> Expression:
        """The number of elements of an array of one dimension."""

    @abstractmethod
    def statement_after(self, position: int) -> Part | None:
        """The whole statement that begins at the next token."""

    @abstractmethod
    def loops(self, start: int, end: int) -> Iterator[Part]:
        """The `for` or `do` loops that overlap the range, outer ones first."""

    @abstractmethod
    def loop_index(self, loop: Part) -> str:
        """Empty for a loop that does not count."""

    @abstractmethod
    def is_private_index(self, write: Access) -> bool:
        """Whether it sets the index of a loop that the language makes private in any region."""

    @abstractmethod
    def controls(self, start: int, position: int) -> list[CountedLoop | Condition]:
        """The loops and branches around the position that begin at `start` or later, outer ones first."""

    @abstractmethod
    def jumps(self, start: int, end: int) -> Iterator[int]:
        """Where a statement such as `continue` or `return` stands."""

    @abstractmethod
    def calls(self, start: int, end: int) -> Iterator[Call]:
        """Those of the routines that are defined here."""

    @abstractmethod
    def target_of(self, access: Access) -> Expression:
        """The variable with its subscripts and members."""

    @abstractmethod
    def value_of(self, write: Access) -> Expression:
        """What is assigned."""

    @abstractmethod
    def _find_accesses(self, start: int, end: int) -> Iterator[Access | None]:
        """What is done with each identifier in the range."""
