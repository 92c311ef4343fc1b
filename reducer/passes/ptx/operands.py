"""Replaces an instruction by a copy of one of its operands, and makes operands simpler."""

from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.syntax import Address, Name, Number, Operand
from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx import registers
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.program import RoutineBody, load

_NEIGHBOURS = 3
_LOOK_BACK = 40
_OPTIONAL_SUFFIXES = frozenset({"uni", "nc", "volatile", "ca", "cg", "cs", "lu", "cv", "wb", "wt"})


def propagate_copies(subject: Subject) -> Iterator[Edit]:
    """Moves of registers and constants, and `cvta` of global addresses, which changes no bit."""
    for routine in load(subject.text).routines:
        copies = [index for index in routine.nodes if _find_copy(routine, index)]
        for chunk in chunks(copies):
            draft = PtxDraft(routine)
            for index in chunk:
                if copy := _find_copy(routine, index, draft):
                    draft.assign(index, *copy)
            yield from finished([draft])


def forward_operands(subject: Subject) -> Iterator[Edit]:
    """Let an instruction's readers read one of its operands instead, or a constant."""
    for routine in load(subject.text).routines:
        for index in reversed(routine.nodes):
            instruction = routine.instruction(index)
            written = effects.writes(instruction)
            kind = routine.type_of(index, written[0]) if written else None
            if kind and len(routine.nodes[index].writes) == 1 and not _find_copy(routine, index):
                sources: list[Name | Number] = [
                    Name(name) for name in effects.reads(instruction) if _fits(routine, index, name, kind)
                ]
                sources += [] if subject.runs and registers.width(kind) == 64 else [registers.literal(0)]
                yield from finished(PtxDraft(routine).assign(index, written[0], source) for source in sources)


def replace_operands(subject: Subject) -> Iterator[Edit]:
    """Read a constant or a nearby register instead, which may leave a definition dead."""
    for routine in load(subject.text).routines:
        for index in reversed(routine.nodes):
            instruction = routine.instruction(index)
            positions = range(effects.has_result(instruction), len(instruction.operands))
            for position in positions if effects.is_known(instruction) else ():
                for operand in _list_plainer(routine, index, position):
                    changed = registers.with_operand(instruction, position, operand)
                    edit = PtxDraft(routine).replace(index, changed).finish()
                    if len(edit) > 1 or (edit and not isinstance(instruction.operands[position], Name)):
                        yield edit


def drop_suffixes(subject: Subject) -> Iterator[Edit]:
    """Hints that never change what an instruction means to a single thread."""
    routines = load(subject.text).routines
    changes = [
        routine.change(index, str(replace(node.instruction, suffixes=suffixes)))
        for routine in routines
        for index, node in routine.nodes.items()
        if effects.is_known(node.instruction) and not _OPTIONAL_SUFFIXES.isdisjoint(node.instruction.suffixes)
        for suffixes in [tuple(each for each in node.instruction.suffixes if each not in _OPTIONAL_SUFFIXES)]
    ]
    return map(tuple, chunks(changes))


def _find_copy(
    routine: RoutineBody, index: int, draft: PtxDraft | None = None
) -> tuple[str, Name | Number] | None:
    current = draft.current(index) if draft else (routine.instruction(index),)
    if len(current) != 1:
        return None
    is_cast = current[0].opcode == "cvta" and "global" in current[0].suffixes
    copy = registers.copied(replace(current[0], opcode="mov") if is_cast else current[0])
    kind = copy and routine.type_of(index, copy[0])
    return (
        copy
        if copy and kind and (isinstance(copy[1], Number) or _fits(routine, index, copy[1].name, kind))
        else None
    )


def _fits(routine: RoutineBody, index: int, name: str, kind: str) -> bool:
    source = routine.type_of(index, name)
    return source is not None and registers.can_stand_for(source, kind)


def _list_plainer(routine: RoutineBody, index: int, position: int) -> Iterator[Operand]:
    instruction = routine.instruction(index)
    match instruction.operands[position]:
        case Name(name, "") if kind := routine.type_of(index, name):
            if kind != "pred":
                yield from filter(None, (registers.immediate(instruction, position, bits) for bits in (0, 1)))
            yield from map(Name, _find_neighbours(routine, index, name, kind))
        case Number(text, int(value)) if len(text) > 1 and text[:2].lower() not in ("0f", "0d"):
            if instruction.opcode in effects.ARITHMETIC or instruction.opcode == "st":
                strides = (4,) if "wide" in instruction.suffixes else ()
                yield from (registers.literal(bits) for bits in (0, 1, *strides) if bits != value)
        case Address(str(base), offset):
            if offset:
                yield Address(base)
            if kind := routine.type_of(index, base):
                yield from (Address(name, offset) for name in _find_neighbours(routine, index, base, kind))


def _find_neighbours(routine: RoutineBody, index: int, name: str, kind: str) -> list[str]:
    """The last few other registers that were written, or that this instruction reads."""
    earlier = (
        routine.nodes[at] for at in range(index - 1, max(index - _LOOK_BACK, -1), -1) if at in routine.nodes
    )
    names = [
        *effects.reads(routine.instruction(index)),
        *(n for node in earlier for n in effects.writes(node.instruction)),
    ]
    return [each for each in dict.fromkeys(names) if each != name and _fits(routine, index, each, kind)][
        :_NEIGHBOURS
    ]
