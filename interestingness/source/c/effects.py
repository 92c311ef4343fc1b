"""What an expression writes, and whether it can go unnoticed."""

import re

from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, remembered
from interestingness.source.c.syntax import Node, unwrapped, wrapped
from interestingness.source.c.types import type_of

WRITES = frozenset({"assignment_expression", "update_expression"})
_OPAQUE = frozenset({"gnu_asm_expression", "new_expression", "delete_expression", "throw_statement", "ERROR"})
_PURE = re.compile(
    r"(__builtin_)?(l*abs|fabs|fmin|fmax|fma|sqrt|copysign|strlen)[fl]?|min|max|safe_\w+_func_\w+"
    r"|__builtin_(popcount|clz|ctz|clrsb|ffs|parity|bswap|expect|constant_p)\w*"
)
STOPS = re.compile(r"(__builtin_)?(abort|trap|_?exit|unreachable)")
PRINTS = re.compile(r"(__builtin_)?(f?printf|f?puts|putchar)")
_ASSERTS = re.compile(r"(__)?assert\w*")


def target_of(write: Node) -> Node | None:
    return write.child("left") or write.child("argument")


def write_to(program: Program, use: Node) -> Node | None:
    """The assignment or increment that changes this variable, or a part of it."""
    node = whole_access(program, use)
    return node.parent if node.parent.type in WRITES and target_of(node.parent) is node else None


def whole_access(program: Program, use: Node) -> Node:
    """`a[i].b` for `a`, as far as that stays within the variable."""
    node = wrapped(use)
    while node.field == "argument" and (
        node.parent.operator == "."
        or (node.parent.type == "subscript_expression" and type_of(program, node).shape.startswith("["))
    ):
        node = wrapped(node.parent)
    return node


def written_variable(program: Program, write: Node) -> Symbol | None:
    """None for a write through a pointer."""
    target = target_of(write)
    names = program.names_in(target) if target else []
    return program.symbol[names[0]] if names and write_to(program, names[0]) is write else None


@remembered
def escapes(program: Program, symbol: Symbol) -> bool:
    """Whether the variable may be read or written other than by its name."""
    if symbol.is_pinned or any(program.has_specifier(one.holder, "volatile") for one in symbol.declarations):
        return True
    for use in symbol.uses:
        node = whole_access(program, use)
        parent = node.parent
        if (parent.type, parent.operator) == ("pointer_expression", "&") or parent.type.startswith("gnu_asm"):
            return True
        if program.parallel and any(map(program.is_atomic, use.ancestors())):
            return True
        if parent.type != "item" and type_of(program, node).shape.startswith("["):
            return True
        if program.is_cxx and _may_bind_reference(program, node):
            return True
    return False


def _may_bind_reference(program: Program, node: Node) -> bool:
    parent = node.parent
    if parent.type == "argument_list":
        callee = program.callee(parent.parent)
        if callee and (_PURE.fullmatch(callee.name) or PRINTS.fullmatch(callee.name)):
            return False
        return not callee or not callee.definition or "&" in program[callee.declarations[0].declarator]
    return bool(parent.typed("reference_declarator") or node.enclosing("lambda_expression"))


@remembered
def is_pure(program: Program, node: Node) -> bool:
    """Whether evaluating it changes nothing."""
    return not any(
        inner.type in WRITES or inner.type == "compound_statement" or _has_outside_effect(program, inner)
        for inner in node.walk()
    )


def _has_outside_effect(program: Program, node: Node) -> bool:
    if node.type != "call_expression":
        return node.type in _OPAQUE
    callee = program.callee(node)
    if callee is None:
        return True
    return not (is_pure_function(program, callee) if callee.definition else _PURE.fullmatch(callee.name))


def is_pure_function(program: Program, function: Symbol) -> bool:
    key = is_pure_function, function
    if key not in program.memory and function.definition:
        program.memory[key] = False  # For recursion.
        program.memory[key] = not any(
            _writes_outside(program, node) if node.type in WRITES else _has_outside_effect(program, node)
            for node in function.definition.walk()
        )
    return bool(program.memory.get(key))


def _writes_outside(program: Program, write: Node) -> bool:
    symbol = written_variable(program, write)
    return (
        symbol is None
        or not is_automatic(program, symbol)
        or "&" in program[symbol.declarations[0].declarator]
    )


def is_automatic(program: Program, symbol: Symbol) -> bool:
    return (
        symbol.function is not None
        and symbol.kind in (SymbolKind.VARIABLE, SymbolKind.PARAMETER)
        and not program.has_specifier(symbol.declarations[0].holder, "static")
    )


def calls_to(program: Program, pattern: re.Pattern[str]) -> list[Node]:
    """The names in calls of the library functions that match."""
    return [use for symbol in program.symbols if pattern.fullmatch(symbol.name) for use in symbol.uses]


def stops(program: Program, statement: Node) -> bool:
    """Whether the statement is a call that does not return."""
    if statement.type != "expression_statement" or not statement.children:
        return False
    callee = program.callee(unwrapped(statement.children[-1]))
    return bool(callee and STOPS.fullmatch(callee.name))


@remembered
def signals(program: Program, _: None) -> list[Node]:
    """The calls and returns by which a run can show that something went wrong."""
    calls = [use for pattern in (STOPS, PRINTS, _ASSERTS) for use in calls_to(program, pattern)]
    failing = [use for use in calls if not re.search(r"exit\s*\(\s*0\s*\)", program[use.parent])]
    returns = [
        node
        for node in program.nodes("return_statement")
        if program.main
        and program.main.contains(node)
        and node.children
        and program[node.children[-1]] != "0"
    ]
    return failing + returns
