"""What a source file promises the optimiser about the statements that a scan matches.

A missed optimisation is missed just as well without the promise that allows it, so no outcome shows that
`readonly` or `restrict` is needed.  But without it the compiler is right, and the test is worthless.
"""

import functools
import re
from collections.abc import Iterator, Sequence

from interestingness.core.case import Case, Language
from interestingness.source import tree
from interestingness.source.c.syntax import LISTS, is_statement
from interestingness.source.c.usage import CUsage
from interestingness.source.directives.constructs import constructs_of
from interestingness.source.fortran.usage import FortranUsage

_QUALIFIERS = frozenset({"const", "constexpr", "restrict", "noexcept"})
_ATTRIBUTES = frozenset({"const", "pure", "nothrow", "nonnull", "leaf", "aligned", "always_inline", "assume"})
_BUILTINS = frozenset({"__builtin_unreachable", "__builtin_assume_aligned", "__builtin_assume"})
_IN_FORTRAN = frozenset({"intent(in)", "contiguous", "pure", "parameter", "value"})
_IN_DIRECTIVES = frozenset({"readonly", "independent", "aligned", "safelen", "nontemporal"})


def may_promise(case: Case) -> bool:
    return any(_list_promises(case))


def find_promises(case: Case, places: Sequence[tuple[int, int]] | None) -> set[str]:
    """The promises about names in the statement at any of these lines and columns; with None, all."""
    plain = _read(case).plain
    starts = [0, *(newline.end() for newline in re.finditer("\n", plain))]
    positions = [
        starts[line - 1] + max(column - 1, 0) for line, column in places or () if 0 < line <= len(starts)
    ]
    used = [(position, _names_around(case, position)) for position in positions]
    return {
        word
        for word, names, (start, end) in _list_promises(case)
        if places is None
        or any(start <= at < end and (not names or names & mentioned) for at, mentioned in used)
    }


def _list_promises(case: Case) -> Iterator[tuple[str, set[str], tuple[int, int]]]:
    """Each promise's word, the names that it is about, and where it holds."""
    plain = _read(case).plain
    for construct in constructs_of(case):
        reach = (construct.start, len(plain)) if construct.is_standalone else construct.body
        for clause in construct.directive.clauses:
            for word in _IN_DIRECTIVES.intersection((clause.name, *clause.modifiers)):
                yield word, {item.variable for item in clause.items if not item.text.isdecimal()}, reach
    usage = _read(case)
    for word, position in _find_in_c(usage) if isinstance(usage, CUsage) else _find_in_fortran(usage):
        if names := _names_around(case, position):
            yield word, names, (0, len(plain))


@functools.lru_cache(maxsize=2)
def _read(case: Case) -> CUsage | FortranUsage:
    return FortranUsage(case) if case.language is Language.FORTRAN else CUsage(case, is_whole=True)


def _find_in_c(usage: CUsage) -> Iterator[tuple[str, int]]:
    program = usage.program
    for node in program.nodes("type_qualifier", "noexcept", "ms_restrict_modifier"):
        if (word := program[node].partition("(")[0].strip("_ ")) in _QUALIFIERS:
            yield word, node.start
    for node in (*program.attributes, *program.nodes("attribute")):
        words = {word.strip("_") for word in re.findall(r"\w+", program[node])}
        yield from ((word, node.start) for word in words & _ATTRIBUTES)
    for symbol in program.symbols:
        if symbol.name in _BUILTINS:
            yield from ((symbol.name.strip("_"), use.start) for use in symbol.uses)


def _find_in_fortran(usage: FortranUsage) -> Iterator[tuple[str, int]]:
    for node in tree.walk(usage.root, "type_qualifier", "procedure_qualifier", "parameter_statement"):
        word = "parameter" if node.type == "parameter_statement" else usage.spell(node).replace(" ", "")
        if word in _IN_FORTRAN:
            yield word, node.start_byte


def _names_around(case: Case, position: int) -> set[str]:
    """Those of the declaration or statement there, without its body."""
    usage = _read(case)
    if isinstance(usage, FortranUsage):
        line = usage.plain.count("\n", 0, position)
        nodes = tree.outwards(usage.node_at(usage.next_token(position)))
        whole = [node for node in nodes if node.start_point.row == line][-1:]
        names = (name for node in whole for name in tree.walk(node, "identifier", "name", "type_member"))
        return {usage.spell(name) for name in names if name.start_point.row == line}
    node = usage.node_at(position)
    while not is_statement(node) and node.type != "field_declaration" and node.parent.type not in LISTS:
        node = node.parent
    if node.type in LISTS:
        return set()
    bodies = (inner.start for inner in node.walk() if inner.field in ("body", "consequence"))
    end = next(bodies, node.end)
    found = (name for name in usage.program.names_in(node) if name.start < end)
    return {usage.spell(name) for name in found if name.type in ("identifier", "field_identifier")}
