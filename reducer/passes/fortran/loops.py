"""Narrows loops down to the iteration that fails."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from interestingness.source.directives.syntax import LIST_CLAUSES
from interestingness.source.fortran.source import Source, Statement
from interestingness.source.fortran.types import value_of
from interestingness.source.fortran.usage import child_of
from interestingness.source.usage import Effect
from reducer.engine.edit import Change, Subject
from reducer.passes.directives.bounds import smaller_counts
from reducer.passes.directives.dropping import on_one_thread
from reducer.passes.directives.edits import adds_misuse, without_construct
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import (
    Changes,
    delete_span,
    finish,
    fortran_pass,
    insert_before,
    replace_node,
)
from reducer.passes.fortran.flow import jumps

_MOST_TO_TRY_SINGLY = 16


class Loop(NamedTuple):
    statement: Statement
    counter: str
    first: Node
    last: Node
    has_step: bool


def counted(source: Source, statement: Statement) -> Loop | None:
    control = child_of(child_of(statement.node, "do_statement"), "loop_control_expression")
    if control is None or len(parts := control.named_children) < 3:
        return None
    return Loop(statement, source.spell(parts[0]), parts[1], parts[2], len(parts) > 3)


def _families(source: Source) -> Iterator[tuple[range, list[Loop]]]:
    """The loops over each constant range of which one at least is parallel.

    They shrink together, since one of them mostly reads what another wrote.
    """
    families: dict[range, list[Loop]] = defaultdict(list)
    for statement, _ in source.of_kind("do_loop"):
        if (loop := counted(source, statement)) and not loop.has_step:
            first, last = value_of(source, loop.first), value_of(source, loop.last)
            if first is not None and last is not None and first <= last:
                families[range(first, last + 1)].append(loop)
    return (
        (steps, loops) for steps, loops in families.items() if any(loop.statement.region for loop in loops)
    )


@fortran_pass
def keep_one_iteration(source: Source, subject: Subject) -> Iterator[Changes]:
    """Of a long loop only the ends are tried: `lower_bounds` makes the first one that fails the last."""
    for steps, loops in _families(source):
        is_short = subject.runs and len(steps) <= _MOST_TO_TRY_SINGLY
        for step in reversed(steps) if is_short else dict.fromkeys((steps[-1], steps[0])):
            yield once(source, loops, str(step))


@fortran_pass
def lower_bounds(source: Source, subject: Subject) -> Iterator[Changes]:
    for steps, loops in _families(source):
        if subject.runs and len(steps) > _MOST_TO_TRY_SINGLY:
            for count in smaller_counts(len(steps)):
                yield [replace_node(loop.last, str(steps[count - 1])) for loop in loops]


def once(source: Source, loops: Sequence[Loop], step: str) -> Changes:
    """Run the loops' bodies for one step, and on one thread where no parallel loop is left."""
    statements = [loop.statement for loop in loops]
    nodes = [statement.node for statement in statements]
    if jumps(source, statements) or any(
        source.collapsed[n].loop not in nodes for n in nodes if n in source.collapsed
    ):
        return []
    changes = _without_parallelism(source, statements)
    for loop in loops:
        statement, body = loop.statement, loop.statement.bodies[0]
        footer_start = len(source.code[: body.end].rstrip().removesuffix(";"))
        changes += [
            Change(max(footer_start, body.start), statement.end),
            delete_span(source, statement.start, body.start),
        ]
        if source.mentions(loop.counter, (body.start, body.end)):
            changes += _set_counter(source, loop, loops, step)
    return [] if adds_misuse(source.case, finish(source, changes)) else changes


def _set_counter(source: Source, loop: Loop, loops: Sequence[Loop], step: str) -> Changes:
    """On the host if possible, where the device's compilers cannot see its value and fold the bug away."""
    line, region = [f"{loop.counter} = {step}"], loop.statement.region
    if region and step.lstrip("-").isdecimal():
        others = [s for s in region.walk() if all(s is not each.statement for each in loops)]
        if not any(
            a.name == loop.counter and Effect.WRITE in a.effect for s in others for a in source.accesses(s)
        ):
            private = naming.unlist(source, [loop.counter], (region.start, region.start + 1), ["private"])
            return [insert_before(source, region, line), *private]
    return [insert_before(source, loop.statement, line)]


def _without_parallelism(source: Source, loops: Sequence[Statement]) -> Changes:
    owners = [
        owner for loop in loops if (owner := loop.block.owner) and owner.construct and owner.construct.loop
    ]
    changes: Changes = []
    for owner in owners:
        region = owner.region or owner
        assert owner.construct and region.construct
        inner = [s for s in region.walk() if s.construct and s is not region]
        if region.construct.offloads and all(
            s in owners or not (s.construct and s.construct.loop) for s in (region, *inner)
        ):
            changes += _serialise(source, region)
        elif owner is region and region.construct.offloads:
            changes += on_one_thread(source.case, region.construct)
        else:
            changes += without_construct(source.code, owner.construct)
    return changes


def _serialise(source: Source, region: Statement) -> Changes:
    """What was private stays so, or the region would copy unset values in."""
    assert region.construct
    directive = region.construct.directive
    inner = [s.construct for s in region.walk() if s.construct and s is not region]
    changes = [change for construct in inner for change in without_construct(source.code, construct)]
    private = {name for construct in inner for name in construct.directive.variables(frozenset({"private"}))}
    private -= directive.variables(LIST_CLAUSES) | {
        loop.counter for s in region.walk() if (loop := counted(source, s))
    }
    if private and not region.construct.has("kernels"):
        changes.append(Change(directive.end, directive.end, f" private({', '.join(sorted(private))})"))
    return changes + on_one_thread(source.case, region.construct)
