"""Make loops shorter, or replace them by one turn."""

from collections.abc import Iterator

from interestingness.source.c.program import Program
from interestingness.source.c.syntax import LOOPS, Node
from interestingness.source.directives.syntax import MAPPING_CLAUSES
from reducer.passes.c.blocks import contents, stray_jumps
from reducer.passes.c.editing.draft import Pieces, Plan, deletion
from reducer.passes.c.editing.places import splice

_REGIONS = {("omp", "target"), ("acc", "parallel"), ("acc", "kernels"), ("acc", "serial")}


def unwrap_loops(program: Program) -> Iterator[Plan]:
    for loop in sorted(program.nodes(*LOOPS - {"for_range_loop"}), key=lambda node: -node.length):
        if plan := single_turn(program, loop):
            yield plan


def halve_loops(program: Program) -> Iterator[Plan]:
    """Only the first half of a long count: a later start would make the text longer."""
    for loop in program.nodes("for_statement"):
        condition = loop.child("condition")
        bound = condition.child("right") if condition and condition.operator in ("<", "<=") else None
        if bound and program[bound].isdecimal() and int(program[bound]) > 3:
            yield {bound: (str(int(program[bound]) // 2),)}


def count_down(program: Program) -> Iterator[Plan]:
    """A `for` loop that only counts its turns becomes `i = n; while (i--)`."""
    for loop in program.nodes("for_statement"):
        start, condition, update, body = map(loop.child, ("initializer", "condition", "update", "body"))
        if not condition or not body or loop.pragmas or program.is_directed(loop):
            continue
        if not start and not update:
            yield {loop: ("while (", condition, ") ", body)}
        elif (counted := counter_of(program, loop)) and update and update.type == "update_expression":
            name, first = counted
            counter = program.symbol[name]
            turns = first if update.operator == "--" else condition.child("right")
            is_declared = start is not None and start.type == "declaration"
            has_namesake = any(one.name == counter.name and one is not counter for one in program.symbols)
            if (
                start
                and turns
                and not any(map(body.contains, counter.uses))
                and not (is_declared and has_namesake)
            ):
                specifier = (start.children[0], " ") if is_declared else ()
                yield splice(loop, (*specifier, name, " = ", turns, "; while (", counter, "--) ", body))


def counter_of(program: Program, loop: Node) -> tuple[Node, Node] | None:
    """The name and the value in a `for` loop's initialiser, if that sets just one variable."""
    start = loop.child("initializer")
    if start and start.type == "declaration" and len(start.all("declarator")) == 1:
        start = start.child("declarator")
    if (
        start
        and (start.type == "init_declarator" or start.operator == "=")
        and start.children[0] in program.symbol
    ):
        return start.children[0], start.children[-1]
    return None


def single_turn(program: Program, loop: Node) -> Plan:
    """Its initialiser, and its body once.  A construct that offloads the loop offloads those."""
    start, body = loop.child("initializer"), loop.child("body")
    if body is None or (program.is_directed(loop) and not loop.pragmas):
        return {}
    inner: Pieces = contents(program, body)
    if start is not None and start.type == "declaration":
        inner = ("{ ", start, " ", *inner, " }")
    elif start is not None:
        inner = (start, "; ", *inner)
    directives = tuple(piece for pragma in loop.pragmas for piece in _without_loop(program, pragma))
    return {**splice(loop, inner, directives), **deletion(*stray_jumps(loop, body))}


def _without_loop(program: Program, pragma: Node) -> Pieces:
    directive = program.parallel.get(pragma.start)
    if directive is None:
        return ()
    if {"for", "loop", "simd", "distribute", "taskloop"}.isdisjoint(directive.name):
        return (pragma,)
    if (directive.family, directive.name[0]) not in _REGIONS:
        return ()
    clauses = zip(directive.clauses, pragma.children, strict=True)
    kept = (piece for clause, node in clauses if clause.name in MAPPING_CLAUSES for piece in (" ", node))
    return (f"\n#pragma {directive.family} {directive.name[0]}", *kept, "\n")
