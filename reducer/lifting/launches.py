"""Lifts a captured launch of an offloading program, so that it runs without the host."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from interestingness.case import Case
from interestingness.device.capture import Capture
from interestingness.machine import Dimensions
from interestingness.ptx import effects
from interestingness.ptx.merge import defined_names, merge
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Address, Instruction, Name, Offset, Operand
from reducer.lifting.calls import call_through_pointers
from reducer.lifting.endings import OUT, store_endings, store_printing
from reducer.lifting.kernel import ONE, STACKS, Plan, Pointer, count_lanes, make_kernel, stack_size
from reducer.lifting.layout import Layout, Target
from reducer.lifting.references import follow
from reducer.lifting.serial import serialise
from reducer.passes.edit import Change, apply

_MOST_SCRATCH = 16 << 10
_MOST_DATA = 4 << 20
_MOST_POINTERS = 4096


def lift_launch(capture: Capture, own: Sequence[str], libraries: Sequence[str]) -> Iterator[Case]:
    """Variants with few threads and no libgomp come first, and the launch as it was made comes last."""
    replay = _relocate(capture, own)
    if replay is None:
        return
    text, plan = replay
    quiet = store_endings(text)
    if capture.is_openmp and (serial := serialise(quiet, body := f"{capture.kernel}$impl")):
        serial, size = store_printing(serial, 4) if count_lanes(serial) == 1 else (serial, 4)
        alone = replace(plan, root=body, buffers={**plan.buffers, OUT: bytes(size)})
        yield make_kernel([serial, *libraries], alone)
        yield make_kernel([call_through_pointers(serial), *libraries], alone)
    # A thread that leaves quietly may keep the others waiting, so the traps are offered too.
    for code in (quiet, text):
        for grid, block in _shapes(capture):
            inputs = (*plan.inputs, Pointer(STACKS), stack_size(math.prod(grid) * block[1]))
            shaped = replace(plan, inputs=inputs, grid=grid, block=block, shared=capture.shared)
            yield make_kernel([code, *libraries], shaped)
    yield make_kernel([call_through_pointers(text), *libraries], shaped)


def _shapes(capture: Capture) -> list[tuple[Dimensions, Dimensions]]:
    lanes, workers, _ = capture.block
    few = (min(capture.grid[0], 2), 1, 1)
    small = [(ONE, (lanes, 1, 1)), (ONE, (lanes, min(workers, 2), 1)), (ONE, capture.block)]
    return list(dict.fromkeys([*small, (few, capture.block), (capture.grid, capture.block)]))


def _relocate(capture: Capture, own: Sequence[str]) -> tuple[str, Plan] | None:
    """The user's code, made to find its data in buffers; None if the data does not fit a launch line."""
    memory = capture.before
    text = merge(own, [capture.kernel])
    names = {each.name for each in parse(text).variables if each.space == "global"} & {*defined_names(text)}
    variables = {each.variable: (at, 0) for at, each in enumerate(memory.regions) if each.variable in names}
    address = int.from_bytes(capture.arguments[0], "little") if capture.arguments else 0
    table = memory.locate(address)
    layout = Layout(memory, [*variables.values(), *([table] if table else [])])
    if layout.count_pointers() > _MOST_POINTERS:
        return None

    text = _move_variables(text, {str(name): layout.place(target) for name, target in variables.items()})
    first: Pointer | int = 0
    if table:
        text, is_resolved = _resolve_table(text, capture.kernel + "$impl" * capture.is_openmp, table, layout)
        first = 0 if is_resolved else layout.place(table)
    buffers = {**layout.buffers, OUT: bytes(4)}
    if (
        (address and not table)
        or layout.scratch > _MOST_SCRATCH
        or sum(map(len, buffers.values())) > _MOST_DATA
    ):
        return None
    return text, Plan(capture.kernel, (first,), buffers, scratch=layout.scratch, setup=layout.finish())


def _resolve_table(text: str, reader: str, table: Target, layout: Layout) -> tuple[str, bool]:
    """Answer the loads from libgomp's table of addresses in place, and say whether that was all its use."""
    function = parse(text).definitions[reader]
    reference = follow(function, function.parameters[0].name)
    changes = []
    for (start, end, _), instruction, offset, size in reference.accesses:
        entry = table[0], table[1] + offset
        guard = f"@{instruction.guard} " if instruction.guard else ""
        if instruction.opcode != "ld":
            continue
        if size == 8 and "v2" not in instruction.suffixes and (pointed := layout.pointer_at(entry)):
            changes.append(Change(start, end, guard + layout.place(pointed).into(instruction.operands[0])))
        elif not any(layout.pointer_at((entry[0], at)) for at in range(entry[1] - 7, entry[1] + size)):
            place = layout.in_buffer(entry)
            operands = instruction.operands[0], Address(place.base, place.offset)
            changes.append(Change(start, end, str(replace(instruction, operands=operands))))
    return apply(text, changes), len(changes) == len(reference.accesses) and not reference.escapes


def _move_variables(text: str, places: dict[str, Pointer]) -> str:
    changes = []
    for (start, end, _), instruction in parse(text).instructions():
        if not places.keys().isdisjoint(effects.reads(instruction)):
            changes.append(Change(start, end, _redirect(instruction, places)))
    return apply(text, changes)


def _redirect(instruction: Instruction, places: dict[str, Pointer]) -> str:
    guard = f"@{instruction.guard} " if instruction.guard else ""
    match instruction.operands:
        case (register, Name(name)) if name in places:
            return guard + places[name].into(register)
        case (register, Offset(name, offset)) if name in places:
            return guard + places[name].plus(offset).into(register)

    def move(operand: Operand) -> Operand:
        if isinstance(operand, Address) and operand.base in places:
            place = places[operand.base].plus(operand.offset)
            return Address(place.base, place.offset)
        return operand

    suffixes = tuple(each for each in instruction.suffixes if each != "global")
    return str(replace(instruction, suffixes=suffixes, operands=tuple(map(move, instruction.operands))))
