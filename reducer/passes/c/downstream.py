"""Cut away all that comes after some value, and return or check that value itself."""

from collections.abc import Iterator

from interestingness.source.c.effects import PRINTS, calls_to, is_pure_function, target_of, write_to
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, arguments_of, body_of
from interestingness.source.c.syntax import LISTS, Node, is_statement, statements
from interestingness.source.c.types import INTEGER, declared_type, type_of
from reducer.passes.c.editing.draft import Pieces, Plan, deletion
from reducer.passes.c.editing.places import substitution, values
from reducer.passes.c.expressions import checked_value

_SHARE = 16
"""A function that is a smaller part of the program than this waits until others have gone."""
_CUTS, _CUTS_WITH_EFFECTS = 48, 6
"""A function with side effects may go wrong through those, whatever it returns."""


def cut_downstream(program: Program) -> Iterator[Plan]:
    """After each assignment in turn, so that the first to succeed is the first wrong value."""
    total = sum(function.length for function in program.functions) if program.runs else 0
    large = [function for function in program.functions if 0 < total <= _SHARE * function.length]
    for function in sorted(large, key=lambda node: -node.length):
        result = _result(program, function)
        if result is None:
            continue
        last, sink = result
        stores = list(_stores(program, function, last))
        is_pure = function is program.main or is_pure_function(program, program.functions[function])
        stride = -(-len(stores) // (_CUTS if is_pure else _CUTS_WITH_EFFECTS)) or 1
        for store, symbol in stores[stride - 1 :: stride]:
            yield _cut(store, symbol, last, sink)


def cut_after(program: Program, function: Node, statement: Node) -> Plan:
    """Only what runs up to there.  If it sets a number, that is the function's result."""
    if result := _result(program, function):
        for store, symbol in _stores(program, function, result[0]):
            if store is statement:
                return _cut(store, symbol, *result)
    body = body_of(function)
    return _truncation(statement, body[-1]) if not body[-1].contains(statement) else {}


def check_globals(program: Program) -> Iterator[Plan]:
    """Check or print one global in the place of a checksum of them all."""
    sinks = _shown(program) if program.runs else []
    if not sinks:
        return
    sink = sinks[-1]
    for symbol, declared in program.declared(SymbolKind.VARIABLE):
        is_written = not symbol.function and any(write_to(program, use) for use in symbol.uses)
        if is_written and declared_type(program, declared) == INTEGER and declared.name.start < sink.start:
            yield substitution(sink, symbol)


def _shown(program: Program) -> list[Node]:
    """The integers that are checked or printed."""
    checks = (checked_value(program, node) for node in values(program, None) if node.operator == "!=")
    prints = (value for use in calls_to(program, PRINTS) for value in arguments_of(use.parent))
    found = (node for node in (*checks, *prints) if node and type_of(program, node) == INTEGER)
    return sorted(found, key=lambda node: node.start)


def _result(program: Program, function: Node) -> tuple[Node, Node] | None:
    """The statement of its body by which it hands over a number, and that number."""
    body = body_of(function)
    if function is not program.main and body and body[-1].type == "return_statement" and body[-1].children:
        value = body[-1].children[-1]
        return (body[-1], value) if type_of(program, value).is_number else None
    shown = _shown(program) if function is program.main else []
    found = [(node, value) for node in body for value in shown if node.contains(value)]
    return found[-1] if found else None


def _stores(program: Program, function: Node, last: Node) -> Iterator[tuple[Node, Symbol]]:
    """The statements that set a number which can still be named at the end."""
    for node in function.walk():
        if node.start >= last.start:
            return
        is_store = (
            node.type == "expression_statement"
            and node.children
            and node.children[-1].type == "assignment_expression"
        )
        target = (
            target_of(node.children[-1])
            if is_store
            else node.child("declarator")
            if node.type == "init_declarator"
            else None
        )
        symbol = program.symbol.get(target) if target else None
        if symbol and symbol.declarations and type_of(program, target).is_number:
            holder = symbol.declarations[0].holder
            if symbol.kind is SymbolKind.PARAMETER or not symbol.function or holder.parent is last.parent:
                yield node if is_store else node.parent, symbol


def _truncation(store: Node, last: Node) -> dict[Node, Pieces]:
    """Without the statements between the two."""
    plan: dict[Node, Pieces] = {}
    node = store
    while node is not last.parent:
        siblings = statements(node.parent) if node.parent.type in LISTS else node.parent.typed("else_clause")
        later = (one for one in siblings if node.start < one.start < last.start)
        plan |= deletion(*(one for one in later if is_statement(one) or one.type == "else_clause"))
        node = node.parent
    return plan


def _cut(store: Node, symbol: Symbol, last: Node, sink: Node) -> Plan:
    plan = _truncation(store, last)
    write = store.children[-1]
    if (
        store.parent is last.parent
        and write.operator == "="
        and not store.pragmas
        and last.type == "return_statement"
    ):
        return plan | {store: ("return ", write.children[-1], ";"), last: ()}
    return plan | substitution(sink, symbol)
