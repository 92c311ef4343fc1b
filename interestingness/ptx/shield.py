"""Hides instructions from the JIT's optimiser without changing what they compute.

Each register that such an instruction reads or writes is XORed with a zero that only the run can know.  The
instructions whose shielding cures a wrong value are the ones that produce it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from interestingness.ptx.syntax import TYPE_SIZES, Declaration, Function, Instruction, Module, Name, Statement

_ZERO = "shield_zero"
_WIDTHS = (16, 32, 64)
_OPCODES = """abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2
lop3 mad mad24 madc max min mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin
slct sqrt sub subc szext tanh testp vabsdiff vadd vmad vmax vmin vset vshl vshr vsub xor"""
_ARITHMETIC = frozenset(_OPCODES.split())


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
        picked = [pair for pair in function.instructions() if pair[1].opcode in _ARITHMETIC and chosen(*pair)]
        if not picked:
            continue
        if not is_declared:
            yield function.start, function.start, f".global .align 8 .b64 {_ZERO};\n"
            is_declared = True
        loads = (f".reg .b{n} %{_ZERO}{n}; ld.volatile.global.b{n} %{_ZERO}{n}, [{_ZERO}];" for n in _WIDTHS)
        yield function.body_start + 1, function.body_start + 1, " ".join(loads)
        widths = _find_widths(function)
        for statement, instruction in picked:
            yield statement.start, statement.end, _wrap(instruction, widths)


def _find_widths(function: Function) -> dict[str, int]:
    """The bits of each scalar register; 0 where scopes give one name several widths."""
    widths: dict[str, int] = {}
    for statement in function.body or ():
        for variable in statement.node.variables if isinstance(statement.node, Declaration) else ():
            if variable.space == "reg":
                bits = 8 * TYPE_SIZES.get(variable.type, 0) * (variable.vector == 1)
                numbered = [f"{variable.name}{index}" for index in range(min(variable.count or 0, 1 << 17))]
                for name in numbered or [variable.name]:
                    widths[name] = bits if widths.get(name, bits) == bits else 0
    return widths


def _wrap(instruction: Instruction, widths: dict[str, int]) -> str:
    guard = f"@{instruction.guard} " if instruction.guard else ""
    before, after, operands = [], [], list(instruction.operands)
    for index, operand in enumerate(operands):
        if isinstance(operand, Name) and (bits := widths.get(operand.name)) in _WIDTHS:
            copy = f"%shielded{index}" if index else operand.name
            hide = f"{guard}xor.b{bits} {copy}, {operand.name}, %{_ZERO}{bits};"
            if index:
                before.append(f".reg .b{bits} {copy}; {hide}")
                operands[index] = Name(copy, operand.sign)
            else:
                after.append(hide)
    return " ".join(["{", *before, str(replace(instruction, operands=tuple(operands))), *after, "}"])
