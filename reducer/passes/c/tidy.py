"""Make a result read as if a GCC developer had typed it."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, count

from interestingness.core.case import Case
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node
from reducer.engine.edit import Change, apply
from reducer.passes.c.layout import lay_out

_LETTERS = {
    SymbolKind.FUNCTION: "fgh",
    SymbolKind.TAG: "SRU",
    SymbolKind.TYPEDEF: "TVW",
    SymbolKind.FIELD: "xyzw",
    SymbolKind.LABEL: "L",
}
_COUNTERS, _VARIABLES = "ijk", "abcdepqrstuvw"


def rename(case: Case) -> str:
    """f, g for functions; a, b, c for variables; i, j for counters.  Names known elsewhere stay."""
    program = Program(case.text, case.language, runs=False)
    elsewhere = set(re.findall(r"\w+", " ".join(chain(*case.extra_sources, *case.scans, case.flags))))
    symbols = [
        symbol
        for symbol in program.symbols
        if _is_ours(program, symbol) and (symbol.function or symbol.name not in elsewhere)
    ]
    own = {name for symbol in symbols for name in _names(symbol)}
    taken = {program[name] for name in program.symbol if name not in own}
    taken |= {
        word
        for node in program.directives
        if node.type != "pragma"
        for word in re.findall(r"\w+", program[node])
    }
    local: dict[object, set[str]] = {}
    changes = []
    for symbol in sorted(symbols, key=lambda symbol: symbol.function is not None):
        used = local.setdefault(symbol.function, set()) if symbol.function else taken
        new = next(name for name in _candidates(symbol) if name not in taken and name not in used)
        used.add(new)
        changes += [Change(name.start, name.end, new) for name in _names(symbol)]
    return apply(case.text, changes)


def spell_masks(case: Case) -> str:
    """An unsigned constant with long runs of equal bits is clearer in hexadecimal."""
    program = Program(case.text, case.language, runs=False)
    changes = []
    for node in program.nodes("number_literal"):
        found = re.fullmatch(r"([1-9]\d{4,19})([uU][lL]*)", program[node])
        if found and re.search("000|fff", spelling := hex(int(found[1]))):
            changes.append(Change(node.start, node.end, spelling + found[2]))
    return apply(case.text, changes)


def format_text(case: Case) -> str:
    return lay_out(Program(case.text, case.language, runs=False))


def _names(symbol: Symbol) -> list[Node]:
    return [*(declared.name for declared in symbol.declarations), *symbol.uses]


def _is_ours(program: Program, symbol: Symbol) -> bool:
    if symbol.is_pinned or symbol.kind is SymbolKind.OTHER or symbol.name == "main":
        return False
    holders = [declared.holder for declared in symbol.declarations]
    if symbol.kind is SymbolKind.FUNCTION:
        return any(holder.type == "function_definition" for holder in holders)
    return not all(program.has_specifier(holder, "extern") for holder in holders)


def _candidates(symbol: Symbol) -> Iterator[str]:
    is_counter = any(use.parent.field == "update" for use in symbol.uses)
    letters = _LETTERS.get(symbol.kind, _COUNTERS if is_counter else _VARIABLES)
    return chain(letters, (f"{letters[0]}{number}" for number in count(1)))


TIDY: tuple[Callable[[Case], str], ...] = (rename, spell_masks, format_text)
