"""Merge declarations with each other, and with the assignments that follow them."""

from collections.abc import Iterator

from interestingness.source.c.effects import write_to
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node
from reducer.passes.c.editing.draft import Pieces, Plan


def join_declarations(program: Program) -> Iterator[Plan]:
    """`int a; int b;` becomes `int a, b;`: all neighbours at once, and then each local with the globals."""
    runs: list[list[Node]] = []
    for block in program.nodes("translation_unit", "compound_statement", "field_declaration_list"):
        previous = None
        for node in block.children:
            if (
                previous
                and _is_alike(program, previous, node)
                and "#" not in program.code[previous.end : node.start]
            ):
                runs[-1].append(node)
            elif _specifiers(program, node):
                runs.append([node])
            previous = node
    yield from (_joining(run[0], run[1:]) for run in runs if len(run) > 1)
    outer = {_specifiers(program, run[0]): run[-1] for run in reversed(runs) if run[0].parent is program.root}
    for node, *_ in runs:
        first = outer.get(_specifiers(program, node))
        if (
            first
            and first.start < node.start
            and node.parent.type == "compound_statement"
            and _can_be_global(program, node)
        ):
            yield _joining(first, [node])


def join_initialisers(program: Program) -> Iterator[Plan]:
    """`int a; a = 1;` becomes `int a = 1;`."""
    for symbol, declared in program.declared(SymbolKind.VARIABLE):
        holder, declarator = declared.holder, declared.declarator
        write = write_to(program, symbol.uses[0]) if symbol.uses and not declared.value else None
        if (
            not write
            or write.operator != "="
            or not symbol.function
            or program.has_specifier(holder, "static")
        ):
            continue
        store, value = write.parent, write.children[-1]
        if store.parent is not holder.parent or store.pragmas or any(map(value.contains, symbol.uses)):
            continue
        first: Pieces = (" = ", value) if write.children[0] is symbol.uses[0] else (" = { ", value, " }")
        declarators = holder.all("declarator")
        if write.field == "initializer":
            if all(map(store.contains, symbol.uses)) and len(declarators) == 1:
                yield {holder: (), write: (_specifiers(program, holder), declarator, *first)}
        elif store.type != "expression_statement":
            continue
        elif not program.names_in(value) or (
            declarator is declarators[-1] and _follows(program, holder, store)
        ):
            yield {declarator: (declarator, *first), store: ()}
        elif _follows(program, holder, store):
            yield {declarator: (), declarators[-1]: (declarators[-1], ", ", declarator, *first), store: ()}
        elif len(declarators) == 1:
            yield {holder: (), store: (_specifiers(program, holder), declarator, *first, ";")}


def _follows(program: Program, first: Node, second: Node) -> bool:
    return not program.code[first.end : second.start].strip()


def _specifiers(program: Program, node: Node) -> str:
    """Of a declaration that can share them."""
    declarators = node.all("declarator") if node.type.endswith("declaration") and _is_joinable(node) else []
    spelling = program.code[node.start : declarators[0].start] if declarators else ""
    return "" if "{" in spelling or "auto" in spelling.split() else spelling


def _is_joinable(declaration: Node) -> bool:
    """Nothing follows its declarators, as a width would."""
    return not declaration.pragmas and all(child.field == "declarator" for child in declaration.children[-1:])


def _is_alike(program: Program, first: Node, second: Node) -> bool:
    words = _specifiers(program, first).split()
    return bool(words) and words == _specifiers(program, second).split()


def _joining(first: Node, others: list[Node]) -> Plan:
    last = first.all("declarator")[-1]
    pieces = (piece for other in others for node in other.all("declarator") for piece in (", ", node))
    return {last: (last, *pieces), **dict.fromkeys(others, ())}


def _can_be_global(program: Program, declaration: Node) -> bool:
    """It names nothing but its own variables, no other symbol has their names, and no thread shares them."""
    own: set[Symbol] = set()
    for name in (name for node in declaration.all("declarator") for name in program.names_in(node)):
        symbol = program.symbol[name]
        if not symbol.declarations or symbol.declarations[0].name is not name:
            return False
        own.add(symbol)
    spellings = {symbol.name for symbol in own}
    return not program.parallel and all(
        symbol in own or symbol.name not in spellings for symbol in program.symbols
    )
