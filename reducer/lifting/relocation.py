"""Makes the code of a captured launch find its data in buffers.

Each region of memory becomes a buffer, with zeros for its pointers, since buffers are compared and
addresses vary.  The kernel writes the pointers when it starts, and clears them again when it ends.
"""

from collections.abc import Sequence
from dataclasses import replace

from interestingness.device.capture import Capture, Memory
from interestingness.ptx import effects
from interestingness.ptx.merge import merge
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Address, Instruction, Name, Offset, Operand
from reducer.engine.edit import Change, apply
from reducer.lifting.kernel import KernelPlan, Pointer
from reducer.lifting.references import find_accesses

RegionOffset = tuple[int, int]
"""The index of a region, and an offset."""

_MOST_DATA = 4 << 20
_MOST_POINTERS = 4096


def relocate(capture: Capture, own: Sequence[str]) -> tuple[str, KernelPlan] | None:
    """The user's code and a plan for its kernel, or None if the data does not fit a launch line."""
    memory = capture.before
    text = merge(own, [capture.kernel])
    names = {each.name for each in parse(text).variables if each.space == "global" and not each.linkage}
    variables = {each.variable or "": at for at, each in enumerate(memory.regions) if each.variable in names}
    address = int.from_bytes(capture.arguments[0], "little") if capture.arguments else 0
    table = memory.locate(address)
    pointers = _find_pointers(memory, {*variables.values(), *(table[:1] if table else ())})
    regions = {
        *variables.values(),
        *(table[:1] if table else ()),
        *(region for region, _ in pointers.values()),
    }
    size = sum(len(memory.regions[region].data) for region in regions)
    if (address and not table) or len(pointers) > _MOST_POINTERS or size > _MOST_DATA:
        return None

    text = _move_variables(text, {name: _in_buffer((region, 0)) for name, region in variables.items()})
    first: Pointer | int = _in_buffer(table) if table else 0
    if table:
        reader = capture.kernel + "$impl" if capture.is_openmp else capture.kernel
        text, is_resolved = _resolve_table(text, reader, table, pointers)
        if is_resolved:
            first, pointers = 0, _without_table(pointers, table)

    stores = [
        f"{_in_buffer(to).into('%word')}\nst.u64 {_in_buffer(at)}, %word;" for at, to in pointers.items()
    ]
    after = capture.after or memory
    written = {
        (region, at) for region in regions for at in after.pointers(region).keys() - memory.pointers(region)
    }
    return text, KernelPlan(
        capture.kernel,
        (first,),
        {_in_buffer((region, 0)).base: memory.without_pointers(region) for region in sorted(regions)},
        setup=["{", ".reg .u64 %word;", *stores, "}"] if stores else [],
        teardown=[f"st.u64 {_in_buffer(place)}, 0;" for place in sorted({*pointers, *written})],
    )


def _in_buffer(place: RegionOffset) -> Pointer:
    return Pointer(f"%buffer{place[0]}", place[1])


def _find_pointers(memory: Memory, roots: set[int]) -> dict[RegionOffset, RegionOffset]:
    """Where each pointer lies and where it points, in all the regions that can be reached."""
    pointers: dict[RegionOffset, RegionOffset] = {}
    seen: set[int] = set()
    while new := sorted(roots - seen):
        seen.update(new)
        pointers |= {(region, at): to for region in new for at, to in memory.pointers(region).items()}
        roots = {region for region, _ in pointers.values()}
    return pointers


def _without_table(
    pointers: dict[RegionOffset, RegionOffset], table: RegionOffset
) -> dict[RegionOffset, RegionOffset]:
    """For OpenMP the data follows the table in its region."""
    end = min((to for to in pointers.values() if to[0] == table[0] and to > table), default=(table[0] + 1, 0))
    return {at: to for at, to in pointers.items() if not table <= at < end}


def _resolve_table(
    text: str, reader: str, table: RegionOffset, pointers: dict[RegionOffset, RegionOffset]
) -> tuple[str, bool]:
    """Answer the loads from libgomp's table of addresses in place, and say whether that was all its use."""
    function = parse(text).definitions[reader]
    reference = find_accesses(function, function.parameters[0].name)
    changes = []
    for (start, end, _), instruction, offset, size in reference.accesses:
        region, at = entry = table[0], table[1] + offset
        if instruction.opcode != "ld":
            continue
        if size == 8 and "v2" not in instruction.suffixes and entry in pointers:
            code = _guard(instruction) + _in_buffer(pointers[entry]).into(instruction.operands[0])
            changes.append(Change(start, end, code))
        elif not any((region, near) in pointers for near in range(at - 7, at + size)):
            operands = instruction.operands[0], _in_buffer(entry).as_operand()
            changes.append(Change(start, end, str(replace(instruction, operands=operands))))
    return apply(text, changes), len(changes) == len(reference.accesses) and not reference.escapes


def _move_variables(text: str, places: dict[str, Pointer]) -> str:
    changes = [
        Change(statement.start, statement.end, _redirect(instruction, places))
        for statement, instruction in parse(text).instructions()
        if not places.keys().isdisjoint(effects.reads(instruction))
    ]
    return apply(text, changes)


def _redirect(instruction: Instruction, places: dict[str, Pointer]) -> str:
    match instruction.operands:
        case (register, Name(name)) if name in places:
            return _guard(instruction) + places[name].into(register)
        case (register, Offset(name, offset)) if name in places:
            return _guard(instruction) + places[name].plus(offset).into(register)

    def move(operand: Operand) -> Operand:
        if isinstance(operand, Address) and operand.base in places:
            return places[operand.base].plus(operand.offset).as_operand()
        return operand

    suffixes = tuple(each for each in instruction.suffixes if each != "global")
    return str(replace(instruction, suffixes=suffixes, operands=tuple(map(move, instruction.operands))))


def _guard(instruction: Instruction) -> str:
    return f"@{instruction.guard} " if instruction.guard else ""
