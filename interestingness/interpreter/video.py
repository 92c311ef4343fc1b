"""The scalar video instructions, which GCC uses for three-operand sums and for shifts with a sum."""

from interestingness.interpreter.integer import clamp
from interestingness.interpreter.mnemonic import Mnemonic
from interestingness.interpreter.operation import Operation, Spread, Unsupported, formula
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
    sign = 1 << bits - 1 if kind[0] == "s" else 0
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
    # In these forms sm_90 departs from the ISA's pseudocode, even at -O0: it cuts the intermediate result to
    # 32 bits, and merges its upper half where the ISA merges the lower.  Neither answer is safe to give.
    if selectors[0] or secondary in ("min", "max") or (saturates and (secondary or result == "u32")):
        raise Unsupported
    if saturates:
        value = clamp(value, result)
    if secondary:
        value += "+c"
    return formula(f"{value}&{ones(32)}", sources, 32)
