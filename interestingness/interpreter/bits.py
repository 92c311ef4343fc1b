"""Logic, shifts and bit fields."""

from interestingness.interpreter.integer import Builder, number
from interestingness.interpreter.mnemonic import Mnemonic, width
from interestingness.interpreter.operation import Operation, Spread, formula, select
from interestingness.interpreter.values import ones, signed

_WORD = ones(32)
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}
_OF_TWO = "0 ~(b|c) ~b&c ~b b&~c ~c b^c ~(b&c) b&c ~(b^c) c ~b|c b b|~c b|c -1".split()  # noqa: SIM905
"""By truth table."""
LOGIC = {"and": "&", "or": "|", "xor": "^"}


def _logic(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    if mnemonic.opcode == "not":
        return [formula(f"a^{ones(bits)}", (kind,), bits, Spread.BITWISE)]
    if mnemonic.opcode == "cnot":
        return [formula("0 if a else 1", (kind,), bits, Spread.ORDER)]
    return [formula(f"a{LOGIC[mnemonic.opcode]}b", (kind, kind), bits, Spread.BITWISE)]


def look_up(table: int) -> Operation:
    """`lop3`, as a choice by `a` between two functions of `b` and `c`."""
    low, high = _OF_TWO[table & 15], _OF_TWO[table >> 4 & 15]
    return formula(f"(({low})&~a|({high})&a)&{_WORD}", ("b32",) * 3, 32, Spread.BITWISE)


def _shift(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    if mnemonic.opcode == "shl":
        expression = f"a<<b&{ones(bits)} if b<{bits} else 0"
    else:
        expression = f"{number('a', kind)}>>b&{ones(bits)}" if kind[0] == "s" else "a>>b"
    return [formula(expression, (kind, "u32"), bits, Spread.BITWISE, (1,))]


def _funnel(mnemonic: Mnemonic) -> list[Operation]:
    amount = "(c&31)" if mnemonic.need("wrap", "clamp") == "wrap" else "min(c,32)"
    shift = f"<<{amount}>>32" if mnemonic.need("l", "r") == "l" else f">>{amount}"
    return [formula(f"(b<<32|a){shift}&{_WORD}", ("b32", "b32", "u32"), 32, Spread.BITWISE, (2,))]


def _count(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    expression = "int.bit_count(a)" if mnemonic.opcode == "popc" else f"{width(kind)}-int.bit_length(a)"
    return [formula(expression, (kind,), 32)]


def _reverse(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    return [formula(f"int(bin(a|{1 << bits})[:2:-1],2)", (kind,), bits, Spread.BITWISE)]


def _find(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits, as_shift = width(kind), mnemonic.take("shiftamt")

    def find(a: int) -> int:
        if kind[0] == "s" and a >> bits - 1:
            a ^= ones(bits)
        length = int.bit_length(a)
        return _WORD if not length else bits - length if as_shift else length - 1

    return [Operation(find, (kind,), 32)]


def _find_nth(mask: int, base: int, offset: int) -> int:
    offset = signed(offset, 32)
    if not offset:
        return base if mask >> base & 1 else _WORD
    places = range(base, 32) if offset > 0 else range(min(base, 31), -1, -1)
    found = [place for place in places if mask >> place & 1]
    return found[abs(offset) - 1] if abs(offset) <= len(found) else _WORD


def _extract_field(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits, is_signed = width(kind), kind[0] == "s"

    def extract(a: int, start: int, length: int) -> int:
        start, length = start & 255, length & 255
        if is_signed and length:
            return signed(signed(a, bits) >> start, length) & ones(bits)
        return a >> start & (1 << length) - 1

    return [Operation(extract, (kind, "u32", "u32"), bits, Spread.BITWISE, (1, 2))]


def _insert_field(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    expression = f"b^(a<<(c&255)^b)&(1<<(d&255))-1<<(c&255)&{ones(bits)}"
    return [formula(expression, (kind, kind, "u32", "u32"), bits, Spread.BITWISE, (2, 3))]


def _permute(mnemonic: Mnemonic) -> list[Operation]:
    selectors = _PERMUTATIONS.get(mnemonic.take(*_PERMUTATIONS))

    def permute(a: int, b: int, c: int) -> int:
        pool, result = b << 32 | a, 0
        selector = selectors[c & 3] if selectors else c
        for place in (0, 8, 16, 24):
            byte = pool >> 8 * (selector & 7) & 255
            result |= (255 * (byte >> 7) if selector & 8 else byte) << place
            selector >>= 4
        return result

    return [Operation(permute, ("b32",) * 3, 32, Spread.BITWISE, (2,))]


def _make_mask(mnemonic: Mnemonic) -> list[Operation]:
    wraps = mnemonic.need("wrap", "clamp") == "wrap"
    expression = "(1<<(b&31))-1<<(a&31)" if wraps else "(1<<min(b,32))-1<<min(a,32)"
    return [formula(f"{expression}&{_WORD}", ("u32", "u32"), 32)]


def _extend(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    wraps = mnemonic.need("wrap", "clamp") == "wrap"

    def extend(a: int, b: int) -> int:
        kept = b & 31 if wraps else min(b, 32)
        return signed(a, kept) & _WORD if kept and kind[0] == "s" else a & ones(kept)

    return [Operation(extend, (kind, "u32"), 32, Spread.BITWISE, (1,))]


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(("and", "or", "xor", "not", "cnot"), _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz"), _count),
    "fns": lambda _: [Operation(_find_nth, ("b32", "u32", "s32"), 32)],
    "selp": lambda mnemonic: [select(width(mnemonic.types[0]), mnemonic.types[0])],
    "shf": _funnel,
    "brev": _reverse,
    "bfind": _find,
    "bfe": _extract_field,
    "bfi": _insert_field,
    "prmt": _permute,
    "bmsk": _make_mask,
    "szext": _extend,
}
