"""Integer arithmetic.  Each builder gives one operation for each result of its instruction."""

from collections.abc import Callable

from interestingness.interpreter.findings import Severity
from interestingness.interpreter.journal import running
from interestingness.interpreter.mnemonic import Mnemonic, width
from interestingness.interpreter.operation import Operation, Spread, Unsupported, formula
from interestingness.interpreter.values import ones, signed

Builder = Callable[[Mnemonic], list[Operation]]


def number(name: str, kind: str) -> str:
    """Python for the number that a bit pattern of this type stands for."""
    sign = 1 << width(kind) - 1
    return f"(({name}^{sign})-{sign})" if kind[0] == "s" else name


def clamp(expression: str, kind: str) -> str:
    bits = width(kind)
    low, high = (-(1 << bits - 1), ones(bits - 1)) if kind[0] == "s" else (0, ones(bits))
    return f"max({low},min({high},{expression}))"


def _add(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    operator = "+" if mnemonic.opcode.startswith("add") else "-"
    if mnemonic.take("sat"):
        total = clamp(number("a", kind) + operator + number("b", kind), kind)
        return [formula(f"{total}&{ones(bits)}", (kind, kind), bits)]
    # The hardware subtracts by adding the complement, so its flag holds the opposite of a borrow.
    # That shows only where additions and subtractions share a chain.
    if mnemonic.opcode in ("addc", "subc"):
        total = "a+b+c" if operator == "+" else f"a+(b^{ones(bits)})+c"
        return _with_carry(mnemonic, total, (kind, kind, "pred"), bits, Spread.SUM)
    total = "a+b" if operator == "+" else f"a+{1 << bits}-b"
    return _with_carry(mnemonic, total, (kind, kind), bits, Spread.SUM)


def _with_carry(
    mnemonic: Mnemonic, total: str, sources: tuple[str, ...], bits: int, spread: Spread
) -> list[Operation]:
    results = [formula(f"{total}&{ones(bits)}", sources, bits, spread)]
    if mnemonic.take("cc"):
        results.append(formula(f"{total}>>{bits}&1", sources, 1))
    return results


def _multiply(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits, half = width(kind), mnemonic.need("lo", "hi", "wide")
    spread = Spread.PRODUCT if half == "lo" or (half == "wide" and kind[0] == "u") else Spread.EVERYWHERE
    total = f"{number('a', kind)}*{number('b', kind)}"
    result = f"{kind[0]}{2 * bits}" if half == "wide" else kind
    if mnemonic.opcode.endswith("24"):
        sign = 0x800000 if kind[0] == "s" else 0
        total = "*".join(f"(({name}&16777215^{sign})-{sign})" for name in "ab")
        total = f"({total}>>16)" if half == "hi" else total
    elif half == "hi":
        total = f"({total}>>{bits})"
    elif half == "lo":
        total = "a*b"
    bits = width(result)
    if mnemonic.opcode.startswith("mul"):
        return [formula(f"{total}&{ones(bits)}", (kind, kind), bits, spread)]
    sources = (kind, kind, result)
    if mnemonic.take("sat"):
        total = clamp(f"{number(f'({total}&{ones(bits)})', kind)}+{number('c', kind)}", kind)
        return [formula(f"{total}&{ones(bits)}", sources, bits)]
    total = f"({total}&{ones(bits)})+c"
    if mnemonic.opcode == "madc":
        return _with_carry(mnemonic, f"{total}+d", (*sources, "pred"), bits, Spread.EVERYWHERE)
    return _with_carry(mnemonic, total, sources, bits, spread)


def _divide(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits, wants_quotient = width(kind), mnemonic.opcode == "div"
    mask = ones(bits)
    sign = 1 << bits - 1 if kind[0] == "s" else 0

    def divide(a: int, b: int) -> int:
        a, b = (a ^ sign) - sign, (b ^ sign) - sign
        if not b:
            running.journal.report("division-by-zero", Severity.UNDEFINED, "an integer is divided by zero")
            return mask
        quotient = a // b if (a < 0) == (b < 0) else -(-a // b)
        return (quotient if wants_quotient else a - quotient * b) & mask

    return [Operation(divide, (kind, kind), bits)]


def _negate(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    if mnemonic.opcode == "neg":
        return [formula(f"-a&{ones(bits)}", (kind,), bits, Spread.SUM)]
    return [formula(f"abs({number('a', kind)})", (kind,), bits)]


def _extreme(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    flip = f"^{1 << bits - 1}" if kind[0] == "s" else ""
    chosen = f"a if a{flip}{'<' if mnemonic.opcode == 'min' else '>'}b{flip} else b"
    if mnemonic.take("relu"):
        chosen = f"max(0,{number(f'({chosen})', kind)})"
    return [formula(chosen, (kind, kind), bits, Spread.ORDER)]


def _absolute_difference(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    bits = width(kind)
    return [formula(f"abs({number('a', kind)}-{number('b', kind)})+c&{ones(bits)}", (kind,) * 3, bits)]


def _dot_product(mnemonic: Mnemonic) -> list[Operation]:
    left, right = mnemonic.types
    size = 8 if mnemonic.opcode == "dp4a" else 16
    skipped = 16 if size == 16 and mnemonic.need("lo", "hi") == "hi" else 0

    def part(value: int, kind: str, bits: int) -> int:
        return signed(value, bits) if kind[0] == "s" else value & ones(bits)

    def multiply(a: int, b: int, c: int) -> int:
        for index in range(32 // size):
            c += part(a >> size * index, left, size) * part(b >> skipped + 8 * index, right, 8)
        return c & ones(32)

    return [Operation(multiply, (left, right, "u32"), 32)]


def compare(relation: str, kind: str) -> Operation:
    if relation in ("eq", "ne"):
        expression = "0 if a^b else 1" if relation == "eq" else "1 if a^b else 0"
        return formula(expression, (kind, kind), 1, Spread.EQUALITY)
    operators = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
    if relation not in operators:
        raise Unsupported
    flip = f"^{1 << width(kind) - 1}" if kind[0] == "s" else ""
    return formula(f"1 if a{flip}{operators[relation]}b{flip} else 0", (kind, kind), 1, Spread.ORDER)


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("div", "rem"), _divide),
    **dict.fromkeys(("neg", "abs"), _negate),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    "sad": _absolute_difference,
}
