"""Replace a compound statement by what it holds."""

from collections.abc import Iterator

from interestingness.source.c.effects import is_pure
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import LISTS, LOOPS, Node, statements
from reducer.passes.c.editing.draft import Plan, deletion
from reducer.passes.c.editing.places import splice


def hoist_branches(program: Program) -> Iterator[Plan]:
    for node in sorted(
        program.nodes("if_statement", "switch_statement", "try_statement"), key=lambda node: -node.length
    ):
        if node.type == "switch_statement":
            body = node.child("body")
            branches = body.typed("case_statement") if body else []
        else:
            branches = [
                child for child in node.children if child.field in ("consequence", "alternative", "body")
            ]
        for branch in branches:
            if any(inner.children for inner in statements(branch)):
                yield hoisting(program, node, branch)
        if (condition := node.child("condition")) and not is_pure(program, condition):
            yield splice(node, (condition, ";"))


def drop_braces(program: Program) -> Iterator[Plan]:
    """All that can go at once, then one by one."""
    plans = [
        plan for block in program.nodes("compound_statement") if (plan := _without_braces(program, block))
    ]
    if len(plans) > 1:
        yield {node: pieces for plan in plans for node, pieces in plan.items()}
    yield from plans


def hoisting(program: Program, node: Node, branch: Node) -> Plan:
    """The branch in the place of the statement."""
    return {**splice(node, contents(program, branch)), **deletion(*stray_jumps(node, branch))}


def contents(program: Program, block: Node) -> tuple[Node, ...]:
    """Its statements, with their braces if the names that they declare are used for other things too."""
    inner = statements(block)
    if block.type == "else_clause":
        block = block.children[-1]
    return (block,) if block.type == "compound_statement" and _may_clash(program, block) else tuple(inner)


def stray_jumps(node: Node, body: Node) -> list[Node]:
    """Each `break` and `continue` in the body that belongs to the loop or switch."""
    return [
        jump
        for jump in (body.walk() if node.type in LOOPS or node.type == "switch_statement" else ())
        if (jump.type == "break_statement" and jump.enclosing(*LOOPS, "switch_statement") is node)
        or (jump.type == "continue_statement" and jump.enclosing(*LOOPS) is node)
    ]


def _may_clash(program: Program, block: Node) -> bool:
    names = (name for node in block.typed("declaration") for name in program.names_in(node))
    own = {
        symbol
        for symbol in map(program.symbol.__getitem__, names)
        if symbol.declarations and block.contains(symbol.declarations[0].name)
    }
    spellings = {symbol.name for symbol in own}
    function = block.enclosing("function_definition")
    others = map(program.symbol.__getitem__, program.names_in(function) if own and function else ())
    return any(symbol.name in spellings and symbol not in own for symbol in others)


def _without_braces(program: Program, block: Node) -> Plan:
    inner = contents(program, block)
    parent = block.parent
    if not inner or inner == (block,):
        return {}
    if parent.type in LISTS and not block.pragmas:
        return {block: inner} if parent.type == "compound_statement" or not block.typed("declaration") else {}
    is_body = parent.type in LISTS | LOOPS or parent.type in (
        "if_statement",
        "else_clause",
        "labeled_statement",
    )
    if not is_body or len(inner) > 1 or inner[0].type in ("declaration", "pragma"):
        return {}
    may_steal_else = inner[0].type not in ("expression_statement", "return_statement") and any(
        above.type == "if_statement" and above.child("alternative") and above.end > block.end
        for above in block.ancestors()
    )
    return {} if may_steal_else else {block: (*block.pragmas, *inner)}
