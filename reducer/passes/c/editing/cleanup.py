"""Remove what an edit has left unused or dead, until nothing more goes."""

import re

from interestingness.source.c.effects import is_pure, target_of, write_to
from interestingness.source.c.names import Declared, Symbol, SymbolKind, parameters_of
from interestingness.source.c.program import Program, arguments_of, remembered
from interestingness.source.c.syntax import TAGGED, UNCERTAIN, Node, is_listed, with_template
from interestingness.source.c.types import UNKNOWN, declared_type
from reducer.passes.c.editing.draft import Draft
from reducer.passes.c.editing.liveness import original_flow, trace_flow

OPENS_REGION = re.compile(r"#\s*pragma\s+omp\s+(begin\s+)?declare\s+target\s*$")
CLOSES_REGION = re.compile(r"#\s*pragma\s+omp\s+end\s+declare\s+target")


def clean(draft: Draft, thoroughly: bool) -> None:
    """Unless `thoroughly`, what was dead or unused before stays: the bug may well need it."""
    program = draft.program
    symbols = set(program.symbols) if thoroughly else set()
    functions = set(program.functions) if thoroughly else set(touched_functions(draft))
    while functions or symbols or draft.lost:
        while symbols or draft.lost:
            names, draft.lost = draft.lost, set()
            for symbol in symbols.union(map(program.symbol.__getitem__, names)):
                before = len(draft.plan)
                _drop_if_unused(draft, symbol)
                if len(draft.plan) != before:
                    functions |= _users(program, symbol)
            symbols = set()
        for function in functions:
            if draft.holds(function) and function.operator != UNCERTAIN:
                _drop_dead_code(draft, function, thoroughly)
        functions = set()


def touched_functions(draft: Draft) -> list[Node]:
    return [node for node in draft.touched if node in draft.program.functions and draft.holds(node)]


def drop_declarator(draft: Draft, declared: Declared) -> None:
    if declared.holder.type in ("function_definition", "alias_declaration"):
        draft.replace(with_template(declared.holder))
    else:
        draft.replace(declared.declarator)
        _drop_if_empty(draft, declared.holder)


def drop_empty_lists(draft: Draft) -> None:
    """A declaration goes with its last declarator, and a clause with its last variable."""
    for node in [node for node, pieces in draft.plan.items() if not pieces and node.parent not in draft.plan]:
        if node.type == "item":
            drop_clause_item(draft, node)
        elif node.field == "declarator":
            _drop_if_empty(draft, node.parent)


def _drop_if_empty(draft: Draft, holder: Node) -> None:
    if all(map(draft.is_deleted, holder.all("declarator"))):
        specifier = holder.child("type")
        if specifier and specifier.type in TAGGED and _declares_names(draft, specifier):
            draft.replace(holder, specifier, ";")
        else:
            draft.replace(with_template(holder))


@remembered
def parameter_lists(program: Program, function: Symbol) -> list[list[Node]] | None:
    """The parameters of each declaration and the arguments of each call, if they all correspond."""
    calls = program.calls(function)
    if calls is None or function.is_pinned or function.definition is None:
        return None
    if function.definition.operator == UNCERTAIN:
        return None
    declared = (parameters_of(one.declarator) for one in function.declarations)
    lists = [node.children for node in declared if node and node.children] + list(map(arguments_of, calls))
    return lists if len(set(map(len, lists))) == 1 else None


def drop_clause_item(draft: Draft, item: Node) -> None:
    draft.replace(item)
    clause = item.parent
    if all(map(draft.is_deleted, clause.children)):
        pragma = clause.parent
        is_all = pragma.field is None and (
            all(map(draft.is_deleted, pragma.children[1:])) and clause is pragma.children[0]
        )
        draft.replace(pragma if is_all else clause)


def drop_empty_regions(draft: Draft) -> None:
    """A `declare target` pair goes with the last thing that it holds."""
    for scope in {pragma.parent for pragma in draft.program.nodes("pragma") if pragma.field is None}:
        opener = None
        for node in scope.children if scope in draft.touched else ():
            if draft.is_deleted(node):
                continue
            line = draft.program[node] if node.type == "pragma" else ""
            if opener and CLOSES_REGION.match(line):
                draft.replace(opener)
                draft.replace(node)
            opener = node if OPENS_REGION.match(line) else None


def _drop_dead_code(draft: Draft, function: Node, thoroughly: bool) -> None:
    spared = frozenset[Node]() if thoroughly else original_flow(draft.program, function).dead
    dead = trace_flow(draft, function, spared).dead
    for node in dead:
        if node.type == "init_declarator":
            draft.replace(node, node.children[0])
        elif node.parent not in dead and (node.children or node.field is None):
            draft.replace(node)


@remembered
def _users(program: Program, symbol: Symbol) -> set[Node]:
    """The functions in which more may be dead once the symbol has gone."""
    if symbol.kind is SymbolKind.PARAMETER and symbol.function in program.functions:
        return {symbol.function} | _users(program, program.functions[symbol.function])
    found = (symbol.function, *(use.enclosing("function_definition") for use in symbol.uses))
    return {function for function in found if function in program.functions}


@remembered
def _real_uses(program: Program, symbol: Symbol) -> list[Node]:
    """Not in its own definition, in a list of variables of a clause, or in a statement that only sets it."""
    own = [one.holder for one in symbol.declarations if symbol.kind in (SymbolKind.FUNCTION, SymbolKind.TAG)]
    own += [statement for statement in _stores(program, symbol) if _is_droppable(program, statement)]
    inside = {name for node in own for name in program.names_in(node)}
    inside.update(program.names_in(store.children[-1])[0] for store in _stores(program, symbol))
    return [use for use in symbol.uses if use not in inside and not is_listed(use)]


@remembered
def _stores(program: Program, symbol: Symbol) -> list[Node]:
    """When nothing runs, a store to a global may be all that keeps the faulty code alive."""
    if symbol.kind not in (SymbolKind.VARIABLE, SymbolKind.PARAMETER) or not (
        program.runs or symbol.function
    ):
        return []
    declared = symbol.declarations[0]
    if program.has_specifier(declared.holder, "volatile") or "&" in declared_type(program, declared).shape:
        return []
    free = (
        use for use in symbol.uses if not (program.parallel and any(map(program.is_atomic, use.ancestors())))
    )
    writes = (write_to(program, use) for use in free)
    return [
        write.parent
        for write in writes
        if write
        and write.parent.type == "expression_statement"
        and write.parent.children[-1] is write
        and is_pure(program, target_of(write) or write)
    ]


def _is_droppable(program: Program, store: Node) -> bool:
    value = store.children[-1].child("right")
    return value is None or is_pure(program, value)


def _drop_if_unused(draft: Draft, symbol: Symbol) -> None:
    program, gone = draft.program, draft.gone
    declarations = [declared for declared in symbol.declarations if declared.name not in gone]
    if not declarations or symbol.is_pinned or symbol in draft.named:
        return
    if not gone.issuperset(_real_uses(program, symbol)) or not _may_go(draft, symbol):
        return
    stores = _stores(program, symbol)
    if any(_is_read_in(draft, store, symbol) for store in stores):
        return
    for store in stores:
        _drop_store(draft, store)
    for use in symbol.uses:
        if is_listed(use) and use not in gone:
            drop_clause_item(draft, use.parent)
    for declared in declarations:
        _drop_declared(draft, symbol, declared)


def _drop_store(draft: Draft, store: Node) -> None:
    """What it stores stays, if that has side effects."""
    write = store.children[-1]
    value = write.child("right")
    if draft.program.names_in(write)[0] in draft.gone:
        return
    if value is None or draft.is_pure(value):
        draft.replace(store)
    else:
        draft.replace(write, value)


def _drop_declared(draft: Draft, symbol: Symbol, declared: Declared) -> None:
    holder = declared.holder
    if symbol.kind is SymbolKind.PARAMETER and symbol.function:
        index = holder.parent.children.index(holder)
        for items in parameter_lists(draft.program, draft.program.functions[symbol.function]) or ():
            draft.replace(items[index])
    elif symbol.kind is SymbolKind.LABEL:
        draft.replace(holder, holder.children[-1])
    elif symbol.kind is not SymbolKind.TAG:
        drop_declarator(draft, declared)
    elif holder.parent.type != "type_descriptor":
        is_alone = all(map(draft.is_deleted, holder.parent.all("declarator")))
        if is_alone and not _declares_names(draft, holder):
            draft.replace(with_template(holder.parent))


def _is_read_in(draft: Draft, store: Node, symbol: Symbol) -> bool:
    """Whether it is a store no more, and yet a part of it that names the variable has survived."""
    program, write = draft.program, store.children[-1]
    is_undone = store in draft.plan or (write in draft.plan and " = " not in draft.plan[write])
    return is_undone and any(
        program.symbol[name] is symbol and name not in draft.gone for name in program.names_in(store)
    )


def _may_go(draft: Draft, symbol: Symbol) -> bool:
    program, declared = draft.program, symbol.declarations[-1]
    match symbol.kind:
        case SymbolKind.FUNCTION:
            return not _is_entry(program, symbol)
        case SymbolKind.PARAMETER:
            return _may_lose_parameter(draft, symbol.function, declared.holder)
        case SymbolKind.VARIABLE:
            is_object = program.is_cxx and declared_type(program, declared) == UNKNOWN and bool(symbol.uses)
            return is_object or declared.declarator in draft.plan or draft.is_pure(declared.value)
    return symbol.kind in (SymbolKind.TYPEDEF, SymbolKind.TAG, SymbolKind.LABEL)


def _is_entry(program: Program, function: Symbol) -> bool:
    """Whether it matters though nothing names it.  A compiler compiles all that is not static."""
    holders = [declared.holder for declared in function.declarations]
    if all(holder.type != "function_definition" for holder in holders):
        return False
    if function.name == "main" or re.search(r"virtual|constructor|destructor", program[holders[-1]][:200]):
        return True
    return not (program.runs and program.main) and not program.has_specifier(holders[0], "static")


def _may_lose_parameter(draft: Draft, definition: Node | None, parameter: Node) -> bool:
    program, siblings = draft.program, parameter.parent.children
    function = program.functions.get(definition) if definition else None
    if not function or function.name == "main" or function in draft.named:
        return False
    lists = parameter_lists(program, function) if siblings[-1].type != "variadic_parameter" else None
    return bool(lists and all(is_pure(program, items[siblings.index(parameter)]) for items in lists))


def _declares_names(draft: Draft, specifier: Node) -> bool:
    """Whether a tag or an enumerator that it declares is still used outside it."""
    for name in draft.program.names_in(specifier):
        symbol = draft.program.symbol[name]
        is_exported = name.parent.type == "enumerator" or (
            name.parent.type in TAGGED and name.parent.child("body")
        )
        if is_exported and any(use not in draft.gone and not specifier.contains(use) for use in symbol.uses):
            return True
    return False
