"""Replace a counted loop by one of its later turns."""

from collections.abc import Iterator

from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.draft import Plan
from reducer.passes.c.editing.finish import finish_all
from reducer.passes.c.loops import counter_of, single_turn
from reducer.passes.c.values.observation import observed


def pick_iterations(subject: Subject) -> Iterator[Edit]:
    program = analyse(subject)
    for loop in sorted(program.nodes("for_statement"), key=lambda node: -node.length):
        yield from finish_all(program, _turns(subject, program, loop))


def _turns(subject: Subject, program: Program, loop: Node) -> Iterator[Plan]:
    """The first turn is `unwrap_loops`'s, and the last value seen is the one that ends the loop."""
    counted, condition, body = counter_of(program, loop), loop.child("condition"), loop.child("body")
    if not counted or not condition or not body:
        return
    uses = program.symbol[counted[0]].uses
    tested = next(filter(condition.contains, uses), None)
    plan = single_turn(program, loop) if any(map(body.contains, uses)) else {}
    if tested and plan and (run := observed(subject)):
        for value in list(dict.fromkeys(run.values(tested)))[1:-1]:
            yield {**plan, counted[1]: (value.literal,)}
