"""Deletes the code that no thread ran, and the guards that always went one way."""

from collections.abc import Iterator

from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.draft import PtxDraft
from reducer.passes.ptx.program import RoutineBody
from reducer.passes.ptx.run import observe

Decision = tuple[RoutineBody, int, bool]


def settle_guards(subject: Subject) -> Iterator[Edit]:
    """With all of them settled, what never ran is unreachable, and goes too."""
    if run := observe(subject):
        decisions = [
            (routine, index, min(ways))
            for routine in run.program.routines
            for index in routine.nodes
            if len(ways := run.trace.guards.get(routine.place(index), set())) == 1
        ]
        yield from _decide(decisions)


def take_failing_way(subject: Subject) -> Iterator[Edit]:
    """Send all threads the way that the failing one went."""
    if run := observe(subject):
        ways: dict[tuple[RoutineBody, int], set[bool]] = {}
        for step in run.path(run.thread):
            guard = step.routine.nodes[step.index].guard
            if guard and step.guard and len(run.trace.guards.get(step.routine.place(step.index), ())) > 1:
                ways.setdefault((step.routine, step.index), set()).add(bool(step.guard.bits) == guard[1])
        yield from _decide([(*place, min(taken)) for place, taken in ways.items() if len(taken) == 1])


def _decide(decisions: list[Decision]) -> Iterator[Edit]:
    for chunk in chunks(decisions):
        drafts: dict[RoutineBody, PtxDraft] = {}
        for routine, index, carried_out in chunk:
            drafts.setdefault(routine, PtxDraft(routine)).decide(index, carried_out)
        if edit := tuple(change for draft in drafts.values() for change in draft.finish()):
            yield edit
