"""Follows a parameter that may be a pointer to the loads and stores that go through it."""

from dataclasses import dataclass
from typing import NamedTuple

from interestingness.ptx import effects
from interestingness.ptx.syntax import (
    TYPE_SIZES,
    Address,
    Function,
    Group,
    Instruction,
    Name,
    Number,
    Statement,
)


class PointerAccess(NamedTuple):
    statement: Statement
    instruction: Instruction
    offset: int
    size: int

    @property
    def is_load(self) -> bool:
        return self.instruction.opcode == "ld"


@dataclass(frozen=True)
class Reference:
    accesses: list[PointerAccess]
    escapes: bool
    """Whether the parameter is used in any other way."""


def find_accesses(function: Function, parameter: str) -> Reference:
    broadcasts = _find_broadcasts([each for _, each in function.instructions()])
    instructions = [
        (at, each) for at, each in function.instructions() if not (each in broadcasts or _is_split(each))
    ]
    copies = _find_copies([each for _, each in instructions], parameter)
    accesses, escapes = [], False
    for statement, instruction in instructions:
        read = copies.intersection(effects.reads(instruction))
        if not read or copies.intersection(effects.writes(instruction)):
            continue
        is_load = instruction.opcode == "ld"
        if (is_load or instruction.opcode == "st") and "param" not in instruction.suffixes:
            address, value = instruction.operands[:2][:: -1 if is_load else 1]
            if isinstance(address, Address) and copies.isdisjoint(effects.names(value)):
                count = len(value.items) if isinstance(value, Group) else _vector_length(instruction)
                size = count * TYPE_SIZES[instruction.suffixes[-1]]
                accesses.append(PointerAccess(statement, instruction, address.offset, size))
                continue
        escapes = True
    return Reference(accesses, escapes)


def _vector_length(instruction: Instruction) -> int:
    return next((int(each[1]) for each in instruction.suffixes if each in ("v2", "v4")), 1)


def _is_split(instruction: Instruction) -> bool:
    """OpenACC hands a pointer to the other lanes in halves, and joins them in the same register."""
    return instruction.mnemonic == "mov.b64" and any(isinstance(each, Group) for each in instruction.operands)


def _find_broadcasts(instructions: list[Instruction]) -> set[Instruction]:
    """OpenACC hands a register to the other workers through memory, and they load it into the same one."""
    places = {"__oacc_bcast"}
    for each in instructions:
        if each.opcode in ("cvta", "mov", "add", "mad") and places.intersection(effects.reads(each)):
            places.update(effects.writes(each))
    return {
        each
        for each in instructions
        if any(isinstance(operand, Address) and operand.base in places for operand in each.operands)
    }


def _find_copies(instructions: list[Instruction], parameter: str) -> set[str]:
    """The parameter, and the registers that never hold anything else once they are in use."""
    sources: dict[str, set[str | None]] = {}
    for instruction in instructions:
        match instruction:
            case Instruction("mov", _, (Name(target), Name(source, ""))):
                sources.setdefault(target, set()).add(source)
            case Instruction("ld", ("param", _), (Name(target), Address(str(source), 0))):
                sources.setdefault(target, set()).add(source)
            case Instruction("mov", _, (_, Number(_, 0))):
                pass  # -minit-regs
            case _:
                for target in effects.writes(instruction):
                    sources.setdefault(target, set()).add(None)
    copies = {parameter}
    while more := {target for target, found in sources.items() if found <= copies} - copies:
        copies |= more
    return copies
