"""Delete statements."""

import heapq
from collections.abc import Iterator, Sequence

from interestingness.source.c.effects import signals
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node, is_statement, statements
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.draft import Draft, Plan, deletion
from reducer.passes.c.editing.finish import conclude
from reducer.passes.chunks import chunks


def delete_statements(program: Program) -> Iterator[Plan]:
    """Runs of statements from all blocks, the longest first.  Declarations go when their last use does."""
    blocks = (_deletable(program, block) for block in program.nodes("compound_statement", "case_statement"))
    lone = [[node] for node in program.nodes("else_clause")]
    runs = [sorted(chunks(block), key=_shortness) for block in (*blocks, *lone) if block]
    for run in heapq.merge(*runs, key=_shortness):
        yield deletion(*run)


def delete_checks(subject: Subject) -> Iterator[Edit]:
    """A fault or a hang shows without any abort or printf.  No other pass deletes the last of those."""
    program = analyse(subject)
    found = (
        node if is_statement(node) else node.enclosing("expression_statement")
        for node in signals(program, None)
    )
    plan = deletion(*filter(None, found))
    if program.runs and plan and (edit := conclude(Draft(program, plan))):
        yield edit


def _deletable(program: Program, block: Node) -> list[Node]:
    found = [node for node in statements(block) if is_statement(node) or node.type in ("pragma", "ERROR")]
    is_function = block.parent.type == "function_definition" and block.parent is not program.main
    endings = [node.type == "return_statement" and bool(node.children) for node in found[-2:]]
    if is_function and endings[-1:] == [True] and endings != [True, True]:
        found.pop()
    if program.is_atomic(block):
        return []
    if block.parent.type == "parenthesized_expression":
        del found[-1:]
    return [node for node in found if node.pragmas or not program.is_directed(node)]


def _shortness(run: Sequence[Node]) -> int:
    return run[0].start - run[-1].end
