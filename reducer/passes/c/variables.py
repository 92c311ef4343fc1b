"""Remove variables, by putting their values in their place or by merging two."""

from collections.abc import Iterator

from interestingness.source.c.effects import escapes, is_pure, write_to
from interestingness.source.c.names import Symbol, SymbolKind, shape_of
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import LOOPS, Node, is_listed, statements, wrapped
from interestingness.source.c.types import type_of
from reducer.passes.c.editing.draft import Plan, deletion
from reducer.passes.c.editing.liveness import tracked
from reducer.passes.c.editing.places import UNARY, bracketed, in_directed_header, substitution

_REACH = 40
"""How many statements an expression may be moved over."""
_LONGEST_COPY = 40
"""How many characters may be added by copying an expression."""
_NEAR = 8
"""How many declarations apart two variables may be, to be merged."""


def inline_variables(program: Program) -> Iterator[Plan]:
    """Put what is assigned in the places where it is read: as it is, and then converted as it was."""
    for block in program.nodes("compound_statement"):
        function = block.enclosing("function_definition")
        body = statements(block)
        for index, statement in enumerate(body if function else ()):
            for place, name, value in _definitions(statement):
                symbol = program.symbol.get(name)
                if function and symbol and _is_own(program, function, symbol):
                    later = [node for node in statement.all("declarator") if node.start > place.start]
                    reads = _reads(program, symbol, value, later + body[index + 1 : index + _REACH])
                    yield from _inlinings(program, symbol, place, value, reads)


def inline_records(program: Program) -> Iterator[Plan]:
    """A structure that is initialised and used once becomes a compound literal."""
    for symbol, declared in program.declared(SymbolKind.VARIABLE):
        value, specifier = declared.value, declared.holder.child("type")
        if value and specifier and value.type == "initializer_list" and len(symbol.uses) == 1:
            use = symbol.uses[0]
            if symbol.function and not shape_of(declared) and not write_to(program, use):
                yield {declared.declarator: (), use: ("(", specifier, ") ", value)}


def inline_constants(program: Program) -> Iterator[Plan]:
    """A global that is never written becomes its first value."""
    for symbol, declared in program.declared(SymbolKind.VARIABLE):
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
    numbers = [
        symbol
        for symbol, declared in program.declared(SymbolKind.VARIABLE, SymbolKind.PARAMETER)
        if symbol.uses and type_of(program, declared.name).is_number and not escapes(program, symbol)
    ]
    for index, symbol in enumerate(numbers):
        value = symbol.declarations[0].value
        if value and value not in program.symbol:
            continue
        if not any(is_listed(use) or _controls_loop(use) for use in symbol.uses):
            earlier = [
                one for one in numbers[max(index - _NEAR, 0) : index] if _can_stand_for(program, one, symbol)
            ]
            copied = [one for one in earlier if value and program.symbol[value] is one]
            for other in copied or earlier[-2:]:
                yield dict.fromkeys(symbol.uses, (other,))


def _controls_loop(use: Node) -> bool:
    return use.parent.field in ("update", "condition") and use.parent.parent.type in LOOPS


def _is_own(program: Program, function: Node, symbol: Symbol) -> bool:
    """Whether only this function sees the scalar, and only by its name."""
    if symbol.function or symbol.kind is not SymbolKind.VARIABLE or not symbol.uses:
        return symbol in tracked(program, function)
    is_number = type_of(program, symbol.uses[0]).is_number
    return (
        is_number
        and function.contains(symbol.uses[0])
        and function.contains(symbol.uses[-1])
        and not escapes(program, symbol)
    )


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
        writes_operand = any(program.symbol[name] in operands for name in writes)
        is_set = [writes[name].operator == "=" and is_simple for name in own if name in writes]
        seen = [name for name in own if name not in writes]
        if not all(is_set) or (seen and (is_stale or (writes_operand and not is_simple))):
            return []
        reads += seen
        if is_set:
            return reads
        is_stale = is_stale or writes_operand
    block = following[-1] if following else value
    return [] if any(use.start > block.end for use in symbol.uses[-1:]) else reads


def _inlinings(
    program: Program, symbol: Symbol, place: Node, value: Node, reads: list[Node]
) -> Iterator[Plan]:
    if not reads or value.type == "initializer_list" or any(_must_stay(program, read) for read in reads):
        return
    if len(reads) > 1 and (not is_pure(program, value) or value.length * (len(reads) - 1) > _LONGEST_COPY):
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


def _must_stay(program: Program, read: Node) -> bool:
    """A directive needs the name itself."""
    return bool(read.enclosing("pragma")) or (read.field != "right" and in_directed_header(program, read))


def _can_stand_for(program: Program, other: Symbol, symbol: Symbol) -> bool:
    first, second = other.declarations[0], symbol.declarations[0]
    scope = other.function if other.kind is SymbolKind.PARAMETER else first.holder.parent
    is_in_scope = (
        scope is not None and scope.contains(second.name) and not any(map(_controls_loop, other.uses))
    )
    is_alike = program[first.holder.child("type")] == program[second.holder.child("type")]
    is_writable = not program.has_specifier(first.holder, "const")
    return is_in_scope and is_alike and is_writable and shape_of(first) == shape_of(second)
