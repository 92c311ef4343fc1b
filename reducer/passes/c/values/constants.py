"""Replace an expression by the one value that it was seen to have."""

from collections.abc import Iterator

from interestingness.source.c.effects import write_to
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import LITERALS, Node, wrapped
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.draft import Plan
from reducer.passes.c.editing.finish import finish_all
from reducer.passes.c.editing.places import in_directed_header, substitution
from reducer.passes.c.expressions import checked_value, replaceable
from reducer.passes.c.values.observation import ObservedRun, observed
from reducer.passes.c.values.value import ObservedValue


def use_values_seen(subject: Subject) -> Iterator[Edit]:
    program = analyse(subject)
    if run := observed(subject):
        yield from finish_all(program, _plans(program, run))


def constant_values(program: Program, run: ObservedRun) -> Iterator[tuple[Node, ObservedValue]]:
    """The longest first, but for those that are the whole of what is checked, returned or printed."""
    for node in replaceable(program, None):
        place = wrapped(node)
        is_result = place.parent.type in ("return_statement", "expression_statement", "if_statement")
        if node.type in LITERALS or is_result or checked_value(program, place.parent):
            continue
        if value := run.constant(node):
            yield node, value


def _plans(program: Program, run: ObservedRun) -> Iterator[Plan]:
    for node, value in constant_values(program, run):
        if node.type != "identifier":
            is_converted = wrapped(node).parent.type in (
                "argument_list",
                "init_declarator",
                "assignment_expression",
            )
            yield substitution(node, value.literal if is_converted else value.typed_literal)
    for symbol in program.symbols:
        seen = {
            use: run.constant(use) for use in symbol.uses if use in run.visits and not write_to(program, use)
        }
        if (
            seen
            and all(seen.values())
            and not any(in_directed_header(program, use) and use.field != "right" for use in seen)
        ):
            yield {wrapped(use): (value.typed_literal,) for use, value in seen.items() if value}
