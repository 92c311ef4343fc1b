"""Types of registers, and the instructions that fill them."""

from interestingness.ptx import effects
from interestingness.ptx.parser import parse_instruction
from interestingness.ptx.syntax import TYPE_SIZES, Instruction, Name, Number, Operand


def width(kind: str) -> int:
    """In bits."""
    return 1 if kind == "pred" else 8 * TYPE_SIZES.get(kind, 8)


def is_float(kind: str) -> bool:
    return kind.startswith(("f", "bf", "tf", "e4", "e5"))


def can_stand_for(source: str, target: str) -> bool:
    """Whether a register of one type is accepted where one of the other is."""
    if width(source) != width(target):
        return False
    return source[0] == "b" or is_float(source) == is_float(target)


def literal(bits: int, kind: str = "b32") -> Number:
    if kind in ("f32", "f64"):
        bits %= 1 << width(kind)
        return Number(f"0f{bits:08X}" if kind == "f32" else f"0d{bits:016X}", bits)
    return Number(str(bits) if bits < 256 else hex(bits), bits)


def move(target: str, source: Operand | str, kind: str) -> Instruction:
    if kind == "pred" and isinstance(source, Number):
        return parse_instruction(f"setp.ne.u32 {target}, {source}, 0;")
    if width(kind) == 8:
        return parse_instruction(f"cvt.u8.u8 {target}, {source};")
    return parse_instruction(f"mov.{kind if kind == 'pred' else f'b{width(kind)}'} {target}, {source};")


def copied(instruction: Instruction) -> tuple[str, Name | Number] | None:
    """The target and the source of a plain `mov`."""
    match instruction:
        case Instruction("mov", _, (Name(target, ""), Name(_, "") | Number() as source), None):
            return None if "." in target else (target, source)
    return None


def immediate(instruction: Instruction, position: int, bits: int) -> Number | None:
    """`bits` as an operand at this position, if the instruction is sure to take a literal there."""
    kinds = [suffix for suffix in instruction.suffixes if suffix in TYPE_SIZES]
    opcode = instruction.opcode
    if not kinds or not position or opcode[0] == "v" or (opcode not in effects.ARITHMETIC and opcode != "st"):
        return None
    if any(
        kind == "pred" or "x" in kind or (is_float(kind) and kind not in ("f32", "f64")) for kind in kinds
    ):
        return None
    if opcode == "st" and "param" in instruction.suffixes:
        return None
    return literal(bits, kinds[0] if opcode == "slct" and position < 3 else kinds[-1])


def with_operand(instruction: Instruction, position: int, operand: Operand) -> Instruction:
    operands = (*instruction.operands[:position], operand, *instruction.operands[position + 1 :])
    return Instruction(instruction.opcode, instruction.suffixes, operands, instruction.guard)


def with_constant(instruction: Instruction, name: str, bits: int) -> Instruction:
    """Put a literal in the place of a register, wherever one is taken."""
    for position, operand in enumerate(instruction.operands):
        if operand == Name(name) and (number := immediate(instruction, position, bits)):
            instruction = with_operand(instruction, position, number)
    return instruction
