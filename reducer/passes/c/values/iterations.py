"""Replace a counted loop by one of its later turns."""

from collections.abc import Iterator

from reducer.passes.c.editing.draft import Plan
from reducer.passes.c.editing.finish import finish_all
from reducer.passes.c.loops import single_turn
from reducer.passes.c.model.program import Program, analyse
from reducer.passes.c.model.syntax import Node
from reducer.passes.c.values.observation import Run, observed
from reducer.passes.edit import Edit, Subject


def pick_iterations(subject: Subject) -> Iterator[Edit]:
    program = analyse(subject)
    loops = [(loop, found) for loop in program.nodes("for_statement") if (found := _counter(program, loop))]
    run = observed(subject) if loops else None
    for loop, (start, counter) in sorted(loops, key=lambda pair: -pair[0].length) if run else ():
        if run:
            yield from finish_all(program, _turns(program, run, loop, start, counter))


def _counter(program: Program, loop: Node) -> tuple[Node, Node] | None:
    """The counter's first value, and its use in the condition, if the body reads it."""
    start, condition, body = map(loop.child, ("initializer", "condition", "body"))
    if start and start.type == "declaration":
        start = start.child("declarator")
    counter = condition.child("left") if condition else None
    if not start or not body or len(start.children) != 2 or counter not in program.symbol:
        return None
    symbol = program.symbol[counter]
    is_read = program.symbol.get(start.children[0]) is symbol and any(map(body.contains, symbol.uses))
    return (start.children[1], counter) if is_read else None


def _turns(program: Program, run: Run, loop: Node, start: Node, counter: Node) -> Iterator[Plan]:
    """The first turn is `unwrap_loops`'s, and the last value seen is the one that ends the loop."""
    plan = single_turn(program, loop)
    for value in list(dict.fromkeys(run.values(counter)))[1:-1] if plan else ():
        yield {**plan, start: (value.literal,)}
