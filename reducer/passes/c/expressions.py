"""Replace an expression by one of its operands, or by a constant."""

import re
from collections.abc import Iterator

from interestingness.source.c.effects import WRITES, is_pure, stops
from interestingness.source.c.program import Program, arguments_of, remembered
from interestingness.source.c.syntax import LITERALS, LOOPS, Node, statements, unwrapped, wrapped
from interestingness.source.c.types import UNKNOWN, type_of
from reducer.passes.c.editing.draft import Pieces, Plan
from reducer.passes.c.editing.places import in_directed_header, level_of, needed_level, substitution, values


def hoist_operands(program: Program) -> Iterator[Plan]:
    for node in replaceable(program, None):
        for operand in _operands(program, node):
            yield substitution(node, operand)


def simplify_assignments(program: Program) -> Iterator[Plan]:
    """`a += b` becomes `a = b`."""
    for node in values(program, None):
        is_compound = node.type == "assignment_expression" and node.operator != "=" and node.field != "update"
        if is_compound and not type_of(program, node).shape:
            yield {node: (node.children[0], " = ", node.children[-1])}


def make_constants(program: Program) -> Iterator[Plan]:
    """0 or 1, whichever is less likely to be undefined, or to be folded into nothing."""
    for node in replaceable(program, None):
        kind, place = type_of(program, node), wrapped(node)
        if node.type in LITERALS or place.parent.type == "expression_statement" or place.field == "condition":
            continue
        if node.type == "identifier" and len(program.symbol[node].uses) > 1:
            continue
        if kind.is_number or (kind == UNKNOWN and place.parent.type == "binary_expression"):
            yield substitution(node, "0" if place.field == "index" or not program.runs else "1")
        elif kind.is_scalar and place.field != "argument":
            yield substitution(node, "0")


def shorten_literals(program: Program) -> Iterator[Plan]:
    for node in replaceable(program, None):
        if node.type == "number_literal" and (node.length > 2 or program[node].startswith("-")):
            yield {node: ("1",)}
    for node in program.nodes("string_literal"):
        formats = "".join(re.findall(r"%[^a-zA-Z%]*[hlztj]*[a-zA-Z]", program[node]))
        ending = "\\n" if program[node].endswith('\\n"') else ""
        if node.parent.type == "argument_list" and len(formats + ending) + 2 < node.length:
            yield {node: (f'"{formats}{ending}"',)}


def drop_punctuation(program: Program) -> Iterator[Plan]:
    """Parentheses and casts that say nothing, all at once."""
    plan: dict[Node, Pieces] = {}
    for node in program.nodes("parenthesized_expression", "cast_expression"):
        if node.parent.type == "parenthesized_expression" or not node.children:
            continue
        if node.type == "cast_expression":
            if _is_idle_cast(program, node, node.children[-1]):
                plan |= substitution(node, node.children[-1])
        elif node.parent not in plan and _is_idle_bracket(program, node):
            plan |= substitution(node, node)
    if plan:
        yield plan


@remembered
def replaceable(program: Program, _: None) -> list[Node]:
    """The values that may change, the longest first."""
    found = (node for node in values(program, None) if not _is_fixed(program, node))
    return sorted(found, key=lambda node: -node.length)


def checked_value(program: Program, comparison: Node) -> Node | None:
    """EXPR, if this is the condition of `if (EXPR != CONSTANT) abort ();`."""
    branch = comparison.parent.child("consequence") if comparison.field == "condition" else None
    constant = comparison.child("right")
    if comparison.operator != "!=" or not branch or not constant or program.names_in(constant):
        return None
    inner = statements(branch)
    is_check = inner and (stops(program, inner[-1]) or inner[-1].type == "return_statement")
    return comparison.child("left") if is_check else None


def _is_fixed(program: Program, node: Node) -> bool:
    """The frame of a check, what controls a loop, and a statement's own assignment."""
    place = wrapped(node)
    parent = place.parent
    if place.field == "right" and checked_value(program, parent):
        return True
    if checked_value(program, place):
        return program[place.child("right")].rstrip("uUlL") != "0"
    if parent.type == "expression_statement":
        return node.type in WRITES and is_pure(program, node.children[-1])
    is_counter = node.type == "identifier" and place.field != "right"
    controls_loop = parent.type in LOOPS or (
        is_counter and parent.parent.type in LOOPS and parent.field != "body"
    )
    # A loop that no longer ends costs a whole time-out.
    return controls_loop and (program.runs or in_directed_header(program, node))


def _operands(program: Program, node: Node) -> Iterator[Node]:
    """Literals are left to `make_constants`, but for those that are converted or chosen."""
    if node.type == "sizeof_expression":
        return
    inner = [child for child in node.children if child.field not in ("type", "field")]
    if node.type == "call_expression":
        inner = [argument for argument in arguments_of(node) if not _is_foreign(program, argument)]
    elif node.type in ("pointer_expression", "cast_expression") and inner:
        below = unwrapped(inner[-1])
        inner = [*below.children[-1:], *inner] if below.type == node.type else inner
    takes_literal = len(inner) == 1 or node.type == "conditional_expression"
    for operand in map(unwrapped, inner):
        if (takes_literal or operand.type not in LITERALS) and _fits(program, operand, node):
            yield operand


def _is_foreign(program: Program, node: Node) -> bool:
    """An undeclared name, which may be a macro or a type."""
    return node in program.symbol and not program.symbol[node].declarations


def _fits(program: Program, operand: Node, node: Node) -> bool:
    place, wanted, own = wrapped(node), type_of(program, node), type_of(program, operand)
    if operand.type.endswith("_list"):
        return False
    if place.parent.type == "expression_statement":
        return not is_pure(program, operand)
    if UNKNOWN not in (wanted, own):
        return wanted == own or (wanted.is_number and own.is_number and place.field != "index")
    if node.type in ("cast_expression", "call_expression"):
        return not own.shape and not wanted.shape
    return node.type in ("binary_expression", "unary_expression", "conditional_expression")


def _is_idle_bracket(program: Program, node: Node) -> bool:
    inner = unwrapped(node)
    if inner is node or inner.type == "compound_statement" or node.parent.type == "sizeof_expression":
        return False
    if node.field == "function" or _is_foreign(program, inner):
        return False
    return inner.parent is not node or level_of(inner) >= needed_level(node)


def _is_idle_cast(program: Program, cast: Node, value: Node) -> bool:
    """To the type that the value has, or is about to be given."""

    def spelling(node: Node | None) -> str:
        symbol = program.symbol.get(node) if node else None
        is_number = symbol and symbol.declarations and type_of(program, node).is_number
        return program[symbol.declarations[-1].holder.child("type")] if symbol and is_number else ""

    parent, wanted = cast.parent, program[cast.child("type")]
    if parent.type == "return_statement" and (function := parent.enclosing("function_definition")):
        return wanted == program[function.child("type")] and type_of(program, value).is_number
    is_assigned = parent.type == "init_declarator" or (parent.operator == "=" and cast.field == "right")
    is_assigned = is_assigned and type_of(program, value).is_number
    return wanted in (spelling(value), spelling(parent.children[0]) if is_assigned else "")
