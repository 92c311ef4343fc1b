"""What one instruction reads, writes and does besides."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from interestingness.ptx.syntax import Address, Group, Instruction, Name, Offset, Opaque, Operand

SINK = "_"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARITHMETIC = _words("""
    abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 lop3
    mad mad24 madc max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin
    slct sqrt sub subc szext tanh testp xor vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad
    vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4""")
"""The result depends on nothing but the operands and the carry flag."""

_QUERIES = _words("activemask createpolicy cvta getctarank isspacep istypep ld ldu mapa stacksave")
_WITH_RESULT = _words("alloca atom elect match redux shfl vote")
_WITHOUT_RESULT = _words("""
    applypriority bra brkpt brx discard exit fence griddepcontrol membar nanosleep pmevent prefetch prefetchu
    red ret setmaxnreg st stackrestore trap""")
_KNOWN = ARITHMETIC | _QUERIES | _WITH_RESULT | _WITHOUT_RESULT | {"bar", "barrier", "call"}
_ORDERING = _words("volatile relaxed acquire mmio")


def is_known(instruction: Instruction) -> bool:
    """Whether the other answers are certain.  If not, they follow PTX's custom: the result comes first."""
    return instruction.opcode in _KNOWN


def is_pure(instruction: Instruction) -> bool:
    """Whether it can go if nothing reads what it writes."""
    if instruction.opcode in _QUERIES:
        return _ORDERING.isdisjoint(instruction.suffixes)
    return instruction.opcode in ARITHMETIC


def has_result(instruction: Instruction) -> bool:
    """Whether the first operand is written."""
    if not instruction.operands or instruction.opcode in _WITHOUT_RESULT:
        return False
    first = instruction.operands[0]
    if instruction.opcode in ("bar", "barrier"):
        return "red" in instruction.suffixes
    if instruction.opcode == "tcgen05":
        return "ld" in instruction.suffixes
    if instruction.opcode == "call":
        return isinstance(first, Group)
    return isinstance(first, Name | Group)


def sources(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.operands[1:] if has_result(instruction) else instruction.operands


@lru_cache(maxsize=1 << 16)
def writes(instruction: Instruction) -> tuple[str, ...]:
    """The names written, in operand order, without the sink and the carry flag."""
    found = names(instruction.operands[0]) if has_result(instruction) else ()
    return tuple(name for name in found if name != SINK)


@lru_cache(maxsize=1 << 16)
def reads(instruction: Instruction) -> tuple[str, ...]:
    """The names read, the guard's too: registers, but also variables, functions and labels."""
    found = [name for operand in sources(instruction) for name in names(operand)]
    return tuple(dict.fromkeys([*found, instruction.guard.name] if instruction.guard else found))


def accumulates(instruction: Instruction) -> bool:
    """Whether it also reads the registers that it writes, though it names them once."""
    return instruction.opcode == "wgmma"


def reads_carry(instruction: Instruction) -> bool:
    return instruction.opcode in ("addc", "subc", "madc")


def writes_carry(instruction: Instruction) -> bool:
    return "cc" in instruction.suffixes


def names(operand: Operand) -> Iterator[str]:
    """The names in an operand, without selectors: `%tid` for `%tid.x`."""
    match operand:
        case Name(name):
            yield name.partition(".")[0]
        case Offset(str(base)) | Address(str(base)):
            yield base
        case Group(_, items):
            for item in items:
                yield from names(item)
        case Opaque(_, found):
            yield from found


def rename(operand: Operand, new: Callable[[str], str]) -> Operand:
    """Map each name of `names`.  An opaque operand stays as it is."""
    match operand:
        case Name(name, sign):
            base, dot, selector = name.partition(".")
            return Name(new(base) + dot + selector, sign)
        case Offset(str(base)) | Address(str(base)):
            return replace(operand, base=new(base))
        case Group(bracket, items):
            return Group(bracket, tuple(rename(item, new) for item in items))
    return operand


def rewire(
    instruction: Instruction, read: Callable[[str], str], written: Callable[[str], str] = str
) -> Instruction:
    """Map the names that an instruction reads, and then those that it writes."""
    operands = [rename(operand, read) for operand in sources(instruction)]
    guard = instruction.guard and Name(read(instruction.guard.name), instruction.guard.sign)
    if has_result(instruction):
        operands.insert(0, rename(instruction.operands[0], written))
    return Instruction(instruction.opcode, instruction.suffixes, tuple(operands), guard)
