"""Hides instructions from the JIT's optimiser without changing what they compute.

Each register that such an instruction reads or writes is XORed with a zero that only the run can know.  The
instructions whose shielding cures a wrong value are the ones that produce it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from interestingness.ptx.effects import ARITHMETIC
from interestingness.ptx.scopes import Scope, find_scopes
from interestingness.ptx.syntax import TYPE_SIZES, Instruction, Module, Name, Statement

_ZERO = "shield_zero"
_WIDTHS = (16, 32, 64)
_ARITHMETIC = ARITHMETIC - {"mov"}


def mnemonics(module: Module) -> set[str]:
    """Those that can be shielded."""
    return {each.mnemonic for _, each in module.instructions() if each.opcode in _ARITHMETIC}


def shield(module: Module, chosen: Callable[[Statement, Instruction], bool]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, new in _list_changes(module, chosen):
        pieces += module.text[position:start], new
        position = end
    return "".join([*pieces, module.text[position:]])


def _list_changes(
    module: Module, chosen: Callable[[Statement, Instruction], bool]
) -> Iterator[tuple[int, int, str]]:
    is_declared = False
    for function in module.definitions.values():
        picked = [
            (index, each, each.node)
            for index, each in enumerate(function.body or ())
            if isinstance(each.node, Instruction)
            and each.node.opcode in _ARITHMETIC
            and chosen(each, each.node)
        ]
        if not picked:
            continue
        if not is_declared:
            yield function.start, function.start, f".global .align 8 .b64 {_ZERO};\n"
            is_declared = True
        loads = (f".reg .b{n} %{_ZERO}{n}; ld.volatile.global.b{n} %{_ZERO}{n}, [{_ZERO}];" for n in _WIDTHS)
        yield function.body_start + 1, function.body_start + 1, " ".join(loads)
        scopes = find_scopes(function)
        for index, statement, instruction in picked:
            yield statement.start, statement.end, _wrap(instruction, scopes[index])


def _count_bits(name: str, scope: Scope) -> int:
    """0 for all but a scalar register."""
    register = scope.register(name)
    return 8 * TYPE_SIZES.get(register.type, 0) if register and register.vector == 1 else 0


def _wrap(instruction: Instruction, scope: Scope) -> str:
    guard = f"@{instruction.guard} " if instruction.guard else ""
    before, after, operands = [], [], list(instruction.operands)
    for index, operand in enumerate(operands):
        if isinstance(operand, Name) and (bits := _count_bits(operand.name, scope)) in _WIDTHS:
            copy = f"%shielded{index}" if index else operand.name
            hide = f"{guard}xor.b{bits} {copy}, {operand.name}, %{_ZERO}{bits};"
            if index:
                before.append(f".reg .b{bits} {copy}; {hide}")
                operands[index] = Name(copy, operand.sign)
            else:
                after.append(hide)
    return " ".join(["{", *before, str(replace(instruction, operands=tuple(operands))), *after, "}"])
