"""Deletes unused parameters and results, with the arguments that calls and the launch give."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from interestingness.ptx import effects
from interestingness.ptx.syntax import Group, Instruction
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.draft import PtxDraft
from reducer.passes.ptx.program import PtxProgram, RoutineBody, load

T = TypeVar("T")


def delete_parameters(subject: Subject) -> Iterator[Edit]:
    program = load(subject.text)
    for routine in program.routines:
        parameters = routine.function.parameters
        for chunk in chunks([at for at, each in enumerate(parameters) if each.name not in routine.readers]):
            changes = program.change_signatures(
                routine.function.name, routine.function.results, _without(parameters, chunk)
            )
            if routine is program.kernel and program.launch:
                arguments = _without(program.launch.arguments, chunk)
                changes.append(program.relaunch(replace(program.launch, arguments=arguments)))
            yield (*changes, *_change_calls(program, routine, chunk))


def delete_results(subject: Subject) -> Iterator[Edit]:
    """Of the functions that nothing calls, or whose callers drop what they return."""
    program = load(subject.text)
    for routine in program.routines:
        function = routine.function
        if function.results and all(each.space == "param" for each in function.results):
            calls = [
                (each, index) for each in program.routines for index in each.readers.get(function.name, ())
            ]
            if all(
                each.liveness.before(index + 1).isdisjoint(each.nodes[index].writes) for each, index in calls
            ):
                draft = PtxDraft(routine, results=())
                draft.delete(index for name in routine.results for index in routine.readers.get(name, ()))
                changes = [
                    *draft.finish(),
                    *program.change_signatures(function.name, (), function.parameters),
                ]
                for caller, index in calls:
                    call = caller.instruction(index)
                    changes.append(caller.change(index, str(replace(call, operands=effects.sources(call)))))
                if all(caller is not routine for caller, _ in calls):
                    yield tuple(changes)


def _without(items: Sequence[T], positions: Collection[int]) -> tuple[T, ...]:
    return tuple(item for position, item in enumerate(items) if position not in positions)


def _change_calls(program: PtxProgram, callee: RoutineBody, dropped: Collection[int]) -> Iterator[Change]:
    for routine in program.routines:
        draft = PtxDraft(routine)
        for index in routine.readers.get(callee.function.name, ()):
            match routine.instruction(index):
                case Instruction("call", _, (*head, Group("(", arguments))) as call:
                    rest = _without(arguments, dropped)
                    operands = (*head, Group("(", rest)) if rest else tuple(head)
                    draft.replace(index, replace(call, operands=operands))
        if draft.replaced:
            yield from draft.finish()
