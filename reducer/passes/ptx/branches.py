"""Makes branches and guards always go one way."""

from collections.abc import Iterator

from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.program import RoutineBody, load


def decide_guards(subject: Subject) -> Iterator[Edit]:
    for routine in load(subject.text).routines:
        for chunk in chunks([index for index, node in routine.nodes.items() if node.guard]):
            for carried_out in (True, False):
                draft = PtxDraft(routine)
                for index in chunk:
                    # A jump back that is always taken would only make a loop endless.
                    draft.decide(index, carried_out and not _jumps_back(routine, index))
                yield from finished([draft])


def unroll_loops(subject: Subject) -> Iterator[Edit]:
    """Leave one iteration."""
    for routine in load(subject.text).routines:
        jumps = [
            index for index, node in routine.nodes.items() if not node.guard and _jumps_back(routine, index)
        ]
        yield from finished(PtxDraft(routine).delete(chunk) for chunk in chunks(jumps))


def _jumps_back(routine: RoutineBody, index: int) -> bool:
    return any(routine.labels.get(target, index) < index for target in routine.nodes[index].targets or ())
