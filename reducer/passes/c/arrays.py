"""Turn arrays into plain variables."""

from collections.abc import Iterator

from interestingness.source.c.names import Declared, Symbol, SymbolKind
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node, wrapped
from reducer.passes.c.editing.draft import Pieces, Plan
from reducer.passes.chunks import chunks


def make_scalars(program: Program) -> Iterator[Plan]:
    """An array that is only ever indexed loses a dimension, and keeps its first element."""
    found = (
        _without_dimension(program, *variable)
        for variable in program.declared(SymbolKind.VARIABLE, SymbolKind.FIELD)
    )
    for run in chunks([plan for plan in found if plan]):
        yield {node: pieces for plan in run for node, pieces in plan.items()}


def _without_dimension(program: Program, symbol: Symbol, declared: Declared) -> Plan:
    if declared.name.parent.type != "array_declarator":
        return {}
    plan: dict[Node, Pieces] = {declared.name.parent: (declared.name,)}
    for use in symbol.uses:
        node = wrapped(use.parent if use.field == "field" else use)
        if node.parent.type != "item" and (node.parent.type, node.field) != (
            "subscript_expression",
            "argument",
        ):
            return {}
        plan[node.parent] = (node,)
    if value := declared.value:
        is_plain = value.type == "initializer_list" and value.children and not value.typed("initializer_pair")
        plan[value] = (value.children[0] if is_plain else "{ 0 }",)
    return plan
