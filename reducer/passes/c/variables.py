"""Do with fewer variables."""

from collections.abc import Iterator
from itertools import pairwise

from reducer.passes.c.editing.draft import Pieces, Plan, deletion
from reducer.passes.c.editing.liveness import tracked
from reducer.passes.c.editing.places import UNARY, bracketed, in_directed_header, substitution
from reducer.passes.c.model.effects import escapes, is_pure, write_to
from reducer.passes.c.model.names import Kind, Symbol, shape_of
from reducer.passes.c.model.program import Program
from reducer.passes.c.model.syntax import LOOPS, Node, statements, wrapped
from reducer.passes.c.model.types import type_of

_REACH = 40
"""How many statements an expression may be moved over."""


def inline_variables(program: Program) -> Iterator[Plan]:
    """Put what is assigned in the places where it is read: as it is, and then converted as it was."""
    for block in program.nodes("compound_statement"):
        function = block.enclosing("function_definition")
        body = statements(block)
        for index, statement in enumerate(body if function else ()):
            for place, name, value in _definitions(statement):
                symbol = program.symbol.get(name)
                if function and symbol in tracked(program, function) and value.type != "initializer_list":
                    later = [node for node in statement.all("declarator") if node.start > place.start]
                    reads = _reads(program, symbol, value, later + body[index + 1 : index + _REACH])
                    yield from _inlinings(program, symbol, place, value, reads)


def inline_records(program: Program) -> Iterator[Plan]:
    """A structure that is initialised and used once becomes a compound literal."""
    for symbol, declared in program.declared(Kind.VARIABLE):
        value, specifier = declared.value, declared.holder.child("type")
        if value and specifier and value.type == "initializer_list" and len(symbol.uses) == 1:
            use = symbol.uses[0]
            if symbol.function and not shape_of(declared) and not write_to(program, use):
                yield {declared.declarator: (), use: ("(", specifier, ") ", value)}


def inline_constants(program: Program) -> Iterator[Plan]:
    """A global that is never written becomes its first value."""
    for symbol, declared in program.declared(Kind.VARIABLE):
        value = declared.value
        is_fixed = (
            not symbol.function and symbol.uses and not any(write_to(program, use) for use in symbol.uses)
        )
        if is_fixed and type_of(program, declared.name).is_number and not escapes(program, symbol):
            uses = (use for use in symbol.uses if use.parent.type != "item")
            plan = {node: pieces for use in uses for node, pieces in substitution(use, value or "0").items()}
            yield plan | deletion(declared.declarator)


def merge_variables(program: Program) -> Iterator[Plan]:
    """Use an earlier variable of the same type in the place of a later one."""
    for function in program.functions:
        symbols = list(tracked(program, function))
        for index, symbol in enumerate(symbols):
            declared = symbol.declarations[0]
            if declared.value and declared.value not in program.symbol:
                continue
            if any(use.parent.type == "item" or in_directed_header(program, use) for use in symbol.uses):
                continue
            for other in symbols[max(index - 2, 0) : index]:
                if _can_stand_for(program, other, symbol):
                    yield dict.fromkeys(symbol.uses, (other,))


def join_declarations(program: Program) -> Iterator[Plan]:
    """`int a; int b; a = 1;` becomes `int b, a = 1;`, in two steps."""
    for block in program.nodes("translation_unit", "compound_statement"):
        for first, second in pairwise(statements(block)):
            declarators = first.all("declarator")
            if first.type != "declaration" or not declarators or first.pragmas or second.pragmas:
                continue
            if "#" in program.code[first.end : second.start]:
                continue
            specifiers = program.code[first.start : declarators[0].start]
            added = second.all("declarator")
            if second.type == "declaration" and added and "{" not in specifiers:
                if specifiers == program.code[second.start : added[0].start]:
                    pieces = (piece for node in added for piece in (", ", node))
                    yield {declarators[-1]: (declarators[-1], *pieces), second: ()}
            elif second.type == "expression_statement" and not program.has_specifier(
                first, "static", "extern"
            ):
                yield from _initialisations(program, declarators, second)


def _initialisations(program: Program, declarators: list[Node], store: Node) -> Iterator[Plan]:
    write = store.children[-1] if store.children else store
    names = program.names_in(write)
    if write.operator != "=" or not names or not write_to(program, names[0]):
        return
    symbol, value = program.symbol[names[0]], write.children[-1]
    declarator = symbol.declarations[0].declarator if symbol.declarations else None
    if (
        declarator not in declarators
        or declarator.child("value")
        or symbol in map(program.symbol.get, names[1:])
    ):
        return
    last = declarators[-1]
    initialiser: Pieces = (" = ", value) if write.children[0] is names[0] else (" = { ", value, " }")
    if declarator is last:
        yield {last: (last, *initialiser), store: ()}
    else:
        yield {declarator: (), last: (last, ", ", declarator, *initialiser), store: ()}


def _definitions(statement: Node) -> Iterator[tuple[Node, Node, Node]]:
    """Each statement or declarator that sets a variable, with the name and the value."""
    if statement.type == "declaration":
        for declarator in statement.typed("init_declarator"):
            name = declarator.children[0]
            while name.type == "pointer_declarator":
                name = name.children[-1]
            yield declarator, name, declarator.children[-1]
    elif (
        statement.type == "expression_statement"
        and statement.children
        and statement.children[0].operator == "="
    ):
        yield statement, statement.children[0].children[0], statement.children[0].children[-1]


def _reads(program: Program, symbol: Symbol, value: Node, following: list[Node]) -> list[Node]:
    """The reads that see this value, or none if it cannot be moved to all of them."""
    operands = set(map(program.symbol.get, program.names_in(value)))
    reads: list[Node] = []
    is_stale = False
    for node in following:
        names = program.names_in(node)
        own = [name for name in names if program.symbol[name] is symbol]
        writes = {name: write for name in names if (write := write_to(program, name))}
        is_simple = all(write.parent is node for write in writes.values())
        is_spoilt = any(program.symbol[name] in operands for name in writes)
        is_set = [writes[name].operator == "=" and is_simple for name in own if name in writes]
        seen = [name for name in own if name not in writes]
        if not all(is_set) or (seen and (is_stale or (is_spoilt and not is_simple))):
            return []
        reads += seen
        if is_set:
            return reads
        is_stale |= is_spoilt
    block = following[-1] if following else value
    is_read_elsewhere = (
        any(use.start > block.end for use in symbol.uses) and block.parent.parent is symbol.function
    )
    return [] if is_read_elsewhere else reads


def _inlinings(
    program: Program, symbol: Symbol, place: Node, value: Node, reads: list[Node]
) -> Iterator[Plan]:
    if not reads or any(
        read.enclosing("pragma")
        or (read.parent.parent.type in LOOPS and in_directed_header(program, read) and read.field != "right")
        for read in reads
    ):
        return
    if len(reads) > 1 and (not is_pure(program, value) or value.length * (len(reads) - 1) > 40):
        return
    is_last = place.type == "init_declarator" and len(reads) == len(symbol.uses)
    rest: Plan = (
        deletion(place) if is_last or place.type != "init_declarator" else {place: (place.children[0],)}
    )
    yield {**rest, **{node: pieces for read in reads for node, pieces in substitution(read, value).items()}}
    declared = symbol.declarations[0]
    specifier = declared.holder.child("type")
    if program.runs and specifier and len(reads) == 1 and not shape_of(declared) and value.children:
        yield {**rest, wrapped(reads[0]): ("(", specifier, ") ", *bracketed(value, UNARY))}


def _can_stand_for(program: Program, other: Symbol, symbol: Symbol) -> bool:
    first, second = other.declarations[0], symbol.declarations[0]
    is_in_scope = other.kind is Kind.PARAMETER or first.holder.parent.contains(second.name)
    is_alike = program[first.holder.child("type")] == program[second.holder.child("type")]
    is_writable = not program.has_specifier(first.holder, "const")
    return is_in_scope and is_alike and is_writable and shape_of(first) == shape_of(second)
