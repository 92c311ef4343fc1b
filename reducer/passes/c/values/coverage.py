"""Delete what never ran."""

from collections.abc import Iterator

from interestingness.source.c.effects import signals
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import LOOPS, Node, is_statement
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.blocks import hoisting
from reducer.passes.c.editing.draft import Plan, deletion
from reducer.passes.c.editing.finish import finish_all
from reducer.passes.c.values.observation import ObservedRun, observed
from reducer.passes.chunks import chunks


def delete_unreached(subject: Subject) -> Iterator[Edit]:
    """An `if` that always went one way becomes that branch.  Checks stay: they pass on the host."""
    program = analyse(subject)
    checks = {above for node in signals(program, None) for above in (node, *node.ancestors())}
    branching = [node for node in program.nodes("if_statement", "switch_statement") if node not in checks]
    run = observed(subject) if branching else None
    if run:
        plans = [
            plan
            for node in program.root.walk()
            if node not in checks and (plan := _as_it_ran(program, run, node))
        ]
        merged = ({node: pieces for plan in part for node, pieces in plan.items()} for part in chunks(plans))
        yield from finish_all(program, merged)


def _as_it_ran(program: Program, run: ObservedRun, node: Node) -> Plan:
    if not is_statement(node) or node not in run.probed:
        return {}
    if run.never_ran(node):
        is_settled = node.parent.type in LOOPS or node.parent.type in ("if_statement", "else_clause")
        is_outermost = not is_settled and not any(map(run.never_ran, node.ancestors()))
        return deletion(node) if is_outermost and node.type != "return_statement" else {}
    body = node.child("consequence") or node.child("body")
    if body is None or node.type == "switch_statement":
        return {}
    otherwise = node.child("alternative")
    if run.never_ran(body):
        return hoisting(program, node, otherwise) if otherwise else deletion(node)
    if node.type == "if_statement" and (
        run.never_ran(otherwise.children[-1]) if otherwise else len(run.visits[body]) == len(run.visits[node])
    ):
        return hoisting(program, node, body)
    return {}
