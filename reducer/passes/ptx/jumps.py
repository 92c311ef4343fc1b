"""Removes jumps but keeps the control flow, for bugs that need a loop or a branch."""

from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx.scopes import Resolved, name_of
from interestingness.ptx.syntax import Name
from reducer.engine.edit import Edit, Subject
from reducer.passes.ptx import registers
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.program import RoutineBody, load

_MOST_GUARDED = 4
_NEAREST_LABELS = 4


def fuse_jumps(subject: Subject) -> Iterator[Edit]:
    """`@p bra A; ...; bra B; A:` becomes `...; @!p bra B`, so a loop tests at its end."""
    for routine, index, target, opposite in _list_choices(subject):
        skipped = [at for at in range(index + 1, target) if at in routine.nodes]
        if skipped and (last := routine.nodes[skipped[-1]]).targets is not None and not last.guard:
            draft = PtxDraft(routine).delete([index])
            yield from finished([draft.replace(skipped[-1], replace(last.instruction, guard=opposite))])


def guard_instead(subject: Subject) -> Iterator[Edit]:
    """`@p bra A; x; A:` becomes `@!p x`."""
    for routine, index, target, opposite in _list_choices(subject):
        skipped = {at: routine.nodes[at] for at in range(index + 1, target) if at in routine.nodes}
        if 0 < len(skipped) <= _MOST_GUARDED and not any(node.guard for node in skipped.values()):
            draft = PtxDraft(routine).delete([index])
            for at, node in skipped.items():
                draft.replace(at, replace(node.instruction, guard=opposite))
            yield from finished([draft])


def redirect_jumps(subject: Subject) -> Iterator[Edit]:
    """Jump to where the target jumps, or to a label near it, if that leaves something dead."""
    for routine in load(subject.text).routines:
        labels = list(routine.labels)
        positions = {label: position for position, label in enumerate(labels)}
        for index, node in routine.nodes.items():
            if (target := _find_target(routine, node)) is not None:
                at = positions[str(routine.items[target])]
                following = routine.items[target + 1 : target + 2]
                onward = [
                    label for each in following if isinstance(each, Resolved) for label in each.targets or ()
                ]
                nearby = labels[max(at - _NEAREST_LABELS // 2, 0) : at + _NEAREST_LABELS // 2 + 1]
                for label in dict.fromkeys([*onward, *nearby]):
                    if label != labels[at] and routine.scopes[index].label(name_of(label)) == label:
                        jump = registers.with_operand(node.instruction, 0, Name(name_of(label)))
                        if len(edit := PtxDraft(routine).replace(index, jump).finish()) > 1:
                            yield edit


def _find_target(routine: RoutineBody, node: Resolved) -> int | None:
    return routine.labels.get(node.targets[0]) if node.targets and node.instruction.opcode == "bra" else None


def _list_choices(subject: Subject) -> Iterator[tuple[RoutineBody, int, int, Name]]:
    """Each guarded jump within one scope: its index, that of its label, and the opposite of its guard."""
    for routine in load(subject.text).routines:
        for index, node in routine.nodes.items():
            guard, target = node.instruction.guard, _find_target(routine, node)
            if guard and target is not None and routine.scopes[index] is routine.scopes[target]:
                yield routine, index, target, Name(guard.name, "" if guard.sign else "!")
