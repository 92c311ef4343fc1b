"""The scalar video instructions, which GCC uses for three-operand sums and for shifts with a sum."""

from interestingness.interpreter.integer import clamp
from interestingness.interpreter.mnemonic import Mnemonic
from interestingness.interpreter.operation import Operation, Spread, formula
from interestingness.interpreter.values import ones

_PRIMARY = {
    "vadd": "({}+{})",
    "vsub": "({}-{})",
    "vabsdiff": "abs({}-{})",
    "vmin": "min({},{})",
    "vmax": "max({},{})",
    "vshl": "({}<<{})",
    "vshr": "({}>>{})",
    "vset": "",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_PARTS = {"": (0, 32), "h0": (0, 16), "h1": (16, 16), **{f"b{byte}": (8 * byte, 8) for byte in range(4)}}
OPCODES = frozenset(_PRIMARY)


def _part(name: str, kind: str, selector: str) -> str:
    start, bits = _PARTS[selector]
    sign = (kind[0] == "s") << bits - 1
    return f"(({name}>>{start}&{ones(bits)}^{sign})-{sign})"


def build(mnemonic: Mnemonic, selectors: tuple[str, ...]) -> Operation:
    """`selectors` holds what follows the dot of each operand, the destination first."""
    opcode, sources = mnemonic.opcode, ("b32",) * (len(selectors) - 1)
    result, left, right = ["u32", *mnemonic.types] if opcode == "vset" else mnemonic.types
    saturates, secondary = mnemonic.take("sat"), mnemonic.take("add", "min", "max")
    if opcode in ("vadd", "vsub") and secondary == "add" and not saturates and not any(selectors):
        return formula(f"{_PRIMARY[opcode].format('a', 'b')}+c&{ones(32)}", sources, 32, Spread.SUM)
    a, b = _part("a", left, selectors[1]), _part("b", right, selectors[2])
    if opcode in ("vshl", "vshr"):
        b = f"min({b},32)" if mnemonic.need("clamp", "wrap") == "clamp" else f"({b}&31)"
    if opcode == "vset":
        value = f"int({a}{_RELATIONS[mnemonic.need(*_RELATIONS)]}{b})"
    else:
        value = _PRIMARY[opcode].format(a, b)
    start, bits = _PARTS[selectors[0]]
    if saturates:
        value = clamp(value, f"{result[0]}{bits}")
    if secondary == "add":
        value = f"{value}+c"
    elif secondary:
        value = f"{secondary}({value},{_part('c', result, '')})"
    elif selectors[0]:
        value = f"(({value}&{ones(bits)})<<{start}|c&~{ones(bits) << start})"
    return formula(f"{value}&{ones(32)}", sources, 32)
