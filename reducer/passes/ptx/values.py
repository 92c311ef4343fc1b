"""Replaces instructions by the values that they gave the failing thread."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from interestingness.ptx import effects
from interestingness.ptx.launch import Argument
from interestingness.ptx.parser import parse_instruction
from interestingness.ptx.syntax import Variable
from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx import registers
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.path import PathStep, PathValue
from reducer.passes.ptx.program import RoutineBody
from reducer.passes.ptx.run import KernelRun, observe

_MOST_PARAMETERS = 256
"""All of a kernel's parameters must fit into 4 KiB."""


def use_constants(subject: Subject) -> Iterator[Edit]:
    if run := observe(subject):
        for routine, values in _find_steady_values(run).items():
            for chunk in chunks(
                [index for index in values if not registers.copied(routine.instruction(index))]
            ):
                draft = PtxDraft(routine)
                for index in chunk:
                    (target,) = effects.writes(routine.instruction(index))
                    draft.assign(index, target, registers.literal(values[index].bits or 0))
                yield from finished([draft])


def use_parameters(subject: Subject) -> Iterator[Edit]:
    """The JIT cannot fold a parameter."""
    return _list_hidden(subject, from_buffer=False)


def use_loads(subject: Subject) -> Iterator[Edit]:
    """The JIT has other instructions for parameters, which are the same for a whole warp."""
    return _list_hidden(subject, from_buffer=True)


def _list_hidden(subject: Subject, from_buffer: bool) -> Iterator[Edit]:
    run = observe(subject)
    if run and (kernel := run.program.kernel):
        values = _find_steady_values(run).get(kernel, {})
        indices = [index for index in values if values[index].width > 1 and _has_inputs(kernel, index)]
        for chunk in chunks(indices):
            if from_buffer or len(chunk) + len(run.launch.arguments) <= _MOST_PARAMETERS:
                yield from _hide(run, kernel, {index: values[index] for index in chunk}, from_buffer)


def _has_inputs(routine: RoutineBody, index: int) -> bool:
    return any(routine.type_of(index, name) for name in effects.reads(routine.instruction(index)))


def _hide(
    run: KernelRun, kernel: RoutineBody, values: dict[int, PathValue], from_buffer: bool
) -> Iterator[Edit]:
    draft, targets = (
        PtxDraft(kernel),
        {index: effects.writes(kernel.instruction(index))[0] for index in values},
    )
    for index, target in targets.items():
        draft.replace(index, parse_instruction(f"mov.b{values[index].width} {target}, 0;"))
    needed = [index for index in values if index in draft.kept] if draft.finish() else []
    if not needed:
        return
    stem, pointer = run.program.fresh("in"), run.program.fresh("%in")
    size = max(32, *(values[index].width for index in needed)) // 8
    data = [(values[index].bits or 0).to_bytes(size, "little") for index in needed]
    for number, index in enumerate(needed):
        space, address = ("", f"{pointer}+{number * size}") if from_buffer else (".param", f"{stem}{number}")
        draft.replace(
            index, parse_instruction(f"ld{space}.b{values[index].width} {targets[index]}, [{address}];")
        )
    if from_buffer:
        first = next(iter(kernel.nodes))
        draft.declare(pointer, "b64")
        draft.replace(first, parse_instruction(f"ld.param.u64 {pointer}, [{stem}0];"), *draft.current(first))
    added = (
        [Argument("u32", b"".join(data), True)]
        if from_buffer
        else [Argument(f"u{8 * size}", each, False) for each in data]
    )
    if edit := draft.finish():
        yield (*edit, *_add_arguments(run, kernel, stem, added))


def _add_arguments(run: KernelRun, kernel: RoutineBody, stem: str, added: Sequence[Argument]) -> Edit:
    parameters = [
        Variable(f"{stem}{n}", "param", "u64" if each.is_buffer else each.type)
        for n, each in enumerate(added)
    ]
    launch = replace(run.launch, arguments=(*run.launch.arguments, *added))
    signatures = run.program.change_signatures(launch.kernel, (), (*kernel.function.parameters, *parameters))
    return run.program.relaunch(launch), *signatures


@lru_cache(maxsize=1)
def _find_steady_values(run: KernelRun) -> dict[RoutineBody, dict[int, PathValue]]:
    """The instructions with one result that was always the same, and is no address."""
    seen: dict[tuple[RoutineBody, int], list[PathValue]] = {}
    addresses: set[tuple[int, str]] = set()
    for step in run.path(run.thread):
        node, results = step.routine.nodes[step.index], list(step.outputs.values())
        if _may_give_address(step, addresses):
            addresses.update(value[:2] for value in results)
        elif len(results) == len(node.writes) == 1 and not node.guard and node.instruction.opcode != "call":
            seen.setdefault((step.routine, step.index), []).extend(results)
    steady: dict[RoutineBody, dict[int, PathValue]] = {}
    for (routine, index), values in seen.items():
        bits = {value.bits for value in values}
        if len(bits) == 1 and None not in bits and values[0].width in (1, 16, 32, 64):
            steady.setdefault(routine, {})[index] = values[0]
    return steady


def _may_give_address(step: PathStep, addresses: set[tuple[int, str]]) -> bool:
    """The interpreter's addresses are not the GPU's."""
    if step.computes or step.is_copy:
        return not addresses.isdisjoint(value[:2] for value in step.inputs.values())
    names = effects.reads(step.instruction)
    is_symbol = step.instruction.opcode == "mov" and any(not name.startswith("%") for name in names)
    return (
        is_symbol
        or step.instruction.opcode == "cvta"
        or any(each.width == 64 for each in step.outputs.values())
    )
