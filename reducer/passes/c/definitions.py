"""Delete what is defined outside functions, together with its uses."""

from collections.abc import Iterator, Sequence

from interestingness.source.c.effects import is_pure, signals
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, remembered
from interestingness.source.c.syntax import Node, is_listed, is_statement, with_template, wrapped
from interestingness.source.c.types import type_of
from reducer.passes.c.editing.draft import Pieces, Plan, deletion
from reducer.passes.c.editing.places import substitution
from reducer.passes.chunks import chunks

_PARTS = 12
_SCOPES = ("translation_unit", "declaration_list", "field_declaration_list")


def sweep(program: Program) -> Iterator[Plan]:
    """The empty plan, for the clean-up alone."""
    yield {}


def delete_main(program: Program) -> Iterator[Plan]:
    """Only a failure that shows when linking needs it."""
    if program.main and not program.runs and len(program.functions) > 1:
        yield without(program, [program.functions[program.main]])


def keep_few_functions(program: Program) -> Iterator[Plan]:
    """Most bugs lie in one function.  Keep each in turn, the smallest first, or each part of many."""
    functions = _dispensable(program, None)
    size = -(-len(functions) // _PARTS)
    parts = [functions[start : start + size] for start in range(0, len(functions), size or 1)]
    seen: list[Plan] = [{}]
    for part in sorted(parts, key=lambda part: sum(one.declarations[-1].holder.length for one in part)):
        if (plan := keeping(program, part)) not in seen:
            seen.append(plan)
            yield plan


def keeping(program: Program, functions: list[Symbol]) -> Plan:
    """Only these functions, those that they call, and those that lead to them from `main`."""
    names = [symbol.declarations[-1].name for symbol in functions]
    kept = _closure(program, names, upwards=False)
    if program.main:
        kept |= _closure(program, names, upwards=True)
    return without(program, [symbol for symbol in _dispensable(program, None) if symbol not in kept])


@remembered
def _dispensable(program: Program, _: None) -> list[Symbol]:
    """The functions that a run does not need to show its failure."""
    spared = _closure(program, signals(program, None) if program.runs else [], upwards=True)
    functions = dict.fromkeys(program.functions.values())
    return [
        symbol
        for symbol in functions
        if symbol not in spared and symbol.name != "main" and not symbol.is_pinned
    ]


def delete_functions(program: Program) -> Iterator[Plan]:
    """The last one most likely holds the bug, and is left to `delete_last_function`."""
    functions = _dispensable(program, None)
    for run in chunks(functions, whole=False) if len(functions) > 1 else ():
        yield without(program, run)


def delete_last_function(program: Program) -> Iterator[Plan]:
    if len(functions := _dispensable(program, None)) == 1 and program.main:
        yield without(program, functions)


def delete_variables(program: Program) -> Iterator[Plan]:
    """Globals, arrays and structures, which the deletion of statements is slow to set free."""
    variables = [
        symbol
        for symbol in program.symbols
        if symbol.kind is SymbolKind.VARIABLE
        and symbol.uses
        and not symbol.is_pinned
        and not (symbol.function and type_of(program, symbol.uses[0]).is_number)
    ]
    for run in chunks(variables):
        yield without(program, run)


def delete_unused(program: Program) -> Iterator[Plan]:
    """Whatever stands outside functions, or in a class, and declares nothing that is used elsewhere."""
    units = [
        node
        for scope in program.nodes(*_SCOPES)
        if scope.type != "field_declaration_list" or program.is_cxx
        for node in scope.children
        if node.type != "pragma" and node is not program.main and not _is_needed(program, node)
    ]
    for run in chunks(units):
        yield deletion(*run)


def delete_unused_locals(program: Program) -> Iterator[Plan]:
    """A few at a time, for when the bug needs one of the things that `sweep` removes."""
    unused = [
        declared.declarator
        for symbol, declared in program.declared(SymbolKind.VARIABLE, SymbolKind.TYPEDEF)
        if symbol.function and not symbol.uses
    ]
    for run in chunks(unused):
        yield deletion(*run)


def without(program: Program, symbols: Sequence[Symbol]) -> Plan:
    """A use goes with its statement if that can be spared, and else becomes a constant."""
    plan: dict[Node, Pieces] = {}
    for symbol in symbols:
        for declared in symbol.declarations:
            holder = with_template(declared.holder)
            plan[declared.declarator if holder.type in ("declaration", "field_declaration") else holder] = ()
    deleted_names = {name for node in plan for name in program.names_in(node)}
    for symbol in symbols:
        for use in symbol.uses:
            if use not in deleted_names:
                plan |= _without_use(program, use)
    return plan


def _without_use(program: Program, use: Node) -> Plan:
    if is_listed(use):
        return deletion(use.parent)
    if clause := use.enclosing("clause"):
        return deletion(clause)
    if use.parent.type == "field_designator":
        return deletion(use.parent.parent)
    while use.field in ("name", "field"):
        use = use.parent
    node = wrapped(use)
    while _is_object(node) or (
        node.parent.type == "binary_expression" and type_of(program, node.parent).shape
    ):
        node = wrapped(node.parent)
    statement = next((above for above in node.ancestors() if is_statement(above)), None)
    if statement and statement.type == "expression_statement" and _is_spare(program, statement, node):
        return deletion(statement)
    kind = type_of(program, node)
    is_record = isinstance(kind.base, Node) and not kind.shape
    return {} if is_record else substitution(node, "0")


def _is_object(node: Node) -> bool:
    """Whether the expression round it would not do with a constant in its place."""
    if node.parent.type == "assignment_expression":
        return node.field == "left"
    return node.field in ("function", "argument") and node.parent.type != "unary_expression"


def _is_spare(program: Program, statement: Node, part: Node) -> bool:
    """Whether it holds no other call or effect that may be the one that matters."""
    calls = (node for node in statement.walk() if node.type == "call_expression" and not part.contains(node))
    return not any(
        ((callee := program.callee(call)) and callee.definition) or not is_pure(program, call)
        for call in calls
    )


def _is_needed(program: Program, unit: Node) -> bool:
    for name in program.names_in(unit):
        symbol = program.symbol[name]
        is_declared_here = symbol.function is None and any(
            one.name is name for one in symbol.declarations[-8:]
        )
        is_prototype = (
            unit.type == "declaration"
            and symbol.definition
            and symbol.uses
            and symbol.definition.start < symbol.uses[0].start
        )
        if (
            is_declared_here
            and not is_prototype
            and (symbol.is_pinned or not all(map(unit.contains, symbol.uses)))
        ):
            return True
    return False


def _closure(program: Program, names: list[Node], upwards: bool) -> set[Symbol]:
    """The functions that hold these names, and all that call them, or else all that they call."""
    holders = (name.enclosing("function_definition") for name in names)
    stack = [program.functions[holder] for holder in holders if holder in program.functions]
    found = set(stack)
    while stack:
        following = (_callers if upwards else _callees)(program, stack.pop()) - found
        found |= following
        stack += following
    return found


@remembered
def _callers(program: Program, function: Symbol) -> set[Symbol]:
    holders = (use.enclosing("function_definition") for use in function.uses)
    return {program.functions[holder] for holder in holders if holder in program.functions}


@remembered
def _callees(program: Program, function: Symbol) -> set[Symbol]:
    names = (name for declared in function.declarations for name in program.names_in(declared.holder))
    return {symbol for symbol in map(program.symbol.__getitem__, names) if symbol.kind is SymbolKind.FUNCTION}
