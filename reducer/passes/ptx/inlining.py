"""Puts the body of a function in the place of its only call."""

import re
from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.parser import parse_instruction
from interestingness.ptx.syntax import TYPE_SIZES, Address, Group, Instruction, Name, Number, Variable
from reducer.engine.edit import Change, Edit, Subject, apply
from reducer.passes.ptx import registers
from reducer.passes.ptx.program import PtxProgram, RoutineBody, load
from reducer.passes.ptx.symbols import erase_definitions


def inline_calls(subject: Subject) -> Iterator[Edit]:
    """Braces keep the callee's names apart, and new registers carry the arguments and the result."""
    program = load(subject.text)
    callers: dict[str, list[tuple[RoutineBody, int]]] = {}
    for routine in program.routines:
        for name, indices in routine.readers.items():
            if name in routine.unit.module.definitions:
                callers.setdefault(name, []).extend((routine, index) for index in indices)
    for number, callee in enumerate(program.routines):
        match callers.get(callee.function.name):
            case [(caller, index)] if (
                caller is not callee and caller.unit is callee.unit and not callee.unset
            ):
                try:
                    yield _inline(program, caller, index, callee, program.fresh(f"%c{number}_"))
                except ValueError:
                    continue


def _inline(program: PtxProgram, caller: RoutineBody, index: int, callee: RoutineBody, stem: str) -> Edit:
    """Raises ValueError unless all is passed as whole scalars."""
    call, function = caller.instruction(index), callee.function
    if call.opcode != "call" or call.guard or re.search(r"\balloca\b", _body(callee, [])):
        raise ValueError
    passed = [str(item) for group in call.operands if isinstance(group, Group) for item in group.items]
    formals = (*function.results, *function.parameters)
    carriers = [
        Variable(f"{stem}{number}", "reg", f"b{8 * each.size}") for number, each in enumerate(formals)
    ]
    found = [caller.scopes[index].find(name) for name in passed]
    if not all(each and each[1].space == "param" for each in found) or any(
        each.space != "param" for each in formals
    ):
        raise ValueError
    outer = {caller.scopes[index].key(name): carrier for name, carrier in zip(passed, carriers, strict=True)}
    inner = list(
        _use_registers(callee, {each.name: carrier for each, carrier in zip(formals, carriers, strict=True)})
    )
    end, last = "$" + stem[1:], max(callee.nodes, default=0)
    for at, node in callee.nodes.items():
        if node.instruction.opcode == "ret":
            jump = Instruction("bra", (), (Name(end),), node.instruction.guard)
            inner.append(callee.erase(at) if at == last else callee.change(at, str(jump)))
    opening = caller.function.body_start + 1
    return (
        caller.unit.change(opening, opening, "".join(f"\n{each};" for each in carriers)),
        caller.change(index, f"{_body(callee, inner)}\n{end}:"),
        *_use_registers(caller, outer),
        *erase_definitions(callee.unit, {function.name}),
    )


def _body(routine: RoutineBody, changes: list[Change]) -> str:
    start, function = routine.unit.offset + routine.function.body_start, routine.function
    text = routine.unit.module.text[function.body_start : function.end]
    return apply(text, [Change(each.start - start, each.end - start, each.text) for each in changes])


def _use_registers(routine: RoutineBody, carriers: dict[str, Variable]) -> Iterator[Change]:
    for index, node in routine.nodes.items():
        instruction = node.instruction
        keys = [
            key for name in effects.reads(instruction) if (key := routine.scopes[index].key(name)) in carriers
        ]
        if keys and instruction.opcode != "call":
            yield routine.change(
                index, str(replace(_copy(routine, index, carriers[keys[0]]), guard=instruction.guard))
            )


def _copy(routine: RoutineBody, index: int, carrier: Variable) -> Instruction:
    instruction = routine.instruction(index)
    kind = instruction.suffixes[-1] if instruction.suffixes else ""
    match instruction:
        case Instruction("st", _, (Address(_, 0), Name() | Number() as source)):
            target, other, value = carrier.name, str(source), str(source)
        case Instruction("ld", _, (Name(target), Address(_, 0))):
            other, value = target, carrier.name
        case _:
            raise ValueError
    size = TYPE_SIZES.get(kind, 0)
    if (
        size <= 1
        or size != carrier.size
        or size != registers.width(routine.type_of(index, other) or kind) // 8
    ):
        raise ValueError
    return parse_instruction(f"mov.{kind} {target}, {value};")
