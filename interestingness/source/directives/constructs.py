"""Directives together with the code that they govern."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from interestingness.core.case import Case, Language
from interestingness.source.c.usage import CUsage
from interestingness.source.directives.syntax import Directive
from interestingness.source.fortran.usage import FortranUsage
from interestingness.source.usage import Part, Usage

LOOP_WORDS = frozenset({"loop", "for", "do", "distribute", "simd", "taskloop"})
_STANDALONE = frozenset(
    {"enter", "exit", "update", "wait", "cache", "init", "shutdown", "set", "routine", "declare", "begin"}
    | {"barrier", "flush", "taskwait", "taskyield", "threadprivate", "requires", "cancel", "cancellation"}
    | {"depobj", "scan", "error", "nothing", "allocate", "assumes", "interop"}
)


@dataclass(frozen=True, eq=False)
class Construct:
    directive: Directive
    closing: Directive | None
    """Its `end` directive."""
    body_end: int
    """The body runs from the directive to here, so it is empty for a stand-alone directive."""
    loop: Part | None = None

    @property
    def start(self) -> int:
        return self.directive.start

    @property
    def end(self) -> int:
        return self.closing.end if self.closing else self.body_end

    @property
    def body(self) -> tuple[int, int]:
        return self.directive.end, self.body_end

    @property
    def is_standalone(self) -> bool:
        return self.end == self.directive.end

    @property
    def offloads(self) -> bool:
        """Whether the body runs on the device."""
        name = self.directive.name
        if self.directive.family == "acc":
            return name[0] in ("parallel", "kernels", "serial")
        return name[0] == "target" and "data" not in name and "update" not in name

    def holds(self, position: int) -> bool:
        return self.directive.end <= position < self.body_end

    def has(self, *words: str) -> bool:
        return any(word in words for word in self.directive.name)


@functools.lru_cache(maxsize=4)
def usage_of(case: Case) -> Usage:
    return FortranUsage(case) if case.language is Language.FORTRAN else CUsage(case)


@functools.lru_cache(maxsize=4)
def constructs_of(case: Case) -> tuple[Construct, ...]:
    """In source order, so outer ones come first.  An `end` directive that closes nothing stands alone."""
    usage = usage_of(case)
    found: list[Construct] = []
    for directive in usage.directives:
        index = _opening(found, directive, usage) if directive.name[0] == "end" else None
        if index is None:
            found.append(_open(directive, usage))
        else:
            opened = found[index]
            body_end = opened.body_end if opened.loop else directive.start
            found[index] = Construct(opened.directive, directive, body_end, opened.loop)
    return tuple(found)


def around(constructs: tuple[Construct, ...], position: int) -> list[Construct]:
    """From the outermost inwards."""
    return [construct for construct in constructs if construct.holds(position)]


def loops_of(construct: Construct, usage: Usage) -> Iterator[Part]:
    """The loop of a loop construct, and those that are collapsed, tiled or ordered with it."""
    if construct.loop is None:
        return
    depth = 1
    if (tile := construct.directive.clause("tile")) is not None:
        depth = len(tile.items)
    for clause in construct.directive.clauses:
        if clause.name in ("collapse", "ordered") and clause.items:
            count = clause.items[-1].text.rpartition(":")[2].strip()
            depth = max(depth, int(count)) if count.isdecimal() else depth
    nest = (loop for loop in usage.loops(*construct.body) if loop.start_byte >= construct.start)
    yield from islice(nest, depth)


def _open(directive: Directive, usage: Usage) -> Construct:
    words = set(directive.name)
    is_fortran = isinstance(usage, FortranUsage)
    is_loop = bool(words & LOOP_WORDS)
    stands_alone = (
        words & (_STANDALONE | {"end"})
        or (directive.name == ("ordered",) and directive.clause("depend", "doacross"))
        or (is_fortran and not is_loop and "atomic" not in words)
    )
    statement = None if stands_alone else usage.statement_after(directive.end)
    if statement is None:
        return Construct(directive, None, directive.end)
    end = statement.start_byte + len(usage.spell(statement).rstrip())
    is_loop = is_loop and statement in usage.loops(statement.start_byte, statement.start_byte + 1)
    return Construct(directive, None, end, statement if is_loop else None)


def _opening(found: list[Construct], closing: Directive, usage: Usage) -> int | None:
    for index in reversed(range(len(found))):
        construct = found[index]
        name = construct.directive.name
        if construct.closing or name[name[0] == "begin" :] != closing.name[1:]:
            continue
        if name == ("declare", "target") and construct.directive.clauses:
            continue
        if construct.loop is None or not usage.plain[construct.body_end : closing.start].strip():
            return index
    return None
