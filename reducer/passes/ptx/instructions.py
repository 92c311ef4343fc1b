"""Deletes runs of instructions."""

from collections.abc import Iterator

from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.program import load

_SHORT = 40


def delete_dead_code(subject: Subject) -> Iterator[Edit]:
    routines = load(subject.text).routines
    if edit := tuple(routine.erase(index) for routine in routines for index in routine.idle):
        yield edit


def delete_some_dead_code(subject: Subject) -> Iterator[Edit]:
    """For when the bug needs some of it."""
    for routine in load(subject.text).routines:
        yield from finished(PtxDraft(routine).delete(chunk) for chunk in chunks(sorted(routine.idle)))


def delete_effects(subject: Subject) -> Iterator[Edit]:
    """Stores, calls and barriers, each with all that only it needs."""
    for routine in load(subject.text).routines:
        indices = [index for index, node in routine.nodes.items() if not (node.is_pure or node.targets)]
        yield from finished(PtxDraft(routine).delete(chunk) for chunk in chunks(indices))


def delete_instructions(subject: Subject) -> Iterator[Edit]:
    for routine in load(subject.text).routines:
        yield from finished(
            PtxDraft(routine).delete(chunk) for chunk in chunks(list(routine.nodes), whole=False)
        )


def delete_neighbours(subject: Subject) -> Iterator[Edit]:
    """In a short function, a few instructions that begin or end with a jump."""
    for routine in load(subject.text).routines:
        indices = list(routine.nodes)
        if len(indices) <= _SHORT and routine.labels:
            for length in (5, 4, 3, 2):
                runs = (indices[start : start + length] for start in range(len(indices) - length + 1))
                jumping = (
                    run for run in runs if routine.nodes[run[0]].targets or routine.nodes[run[-1]].targets
                )
                yield from finished(PtxDraft(routine).delete(run) for run in jumping)


def delete_gently(subject: Subject) -> Iterator[Edit]:
    """One instruction, leaving those that feed it: a compiler may crash on dead code too."""
    for routine in load(subject.text).routines:
        for index in reversed(routine.nodes):
            if edit := PtxDraft(routine).delete([index]).finish(gently=True):
                yield edit
