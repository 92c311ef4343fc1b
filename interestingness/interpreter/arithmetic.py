"""From a mnemonic to the pure operations that give its results."""

from functools import lru_cache

from interestingness.interpreter import bits, floating, integer, packed, video
from interestingness.interpreter.convert import convert
from interestingness.interpreter.formats import FORMATS
from interestingness.interpreter.memory import WINDOW_SIZE, WINDOWS
from interestingness.interpreter.mnemonic import Mnemonic, is_float, width
from interestingness.interpreter.operation import Operation, Spread, Unsupported, apply_to_lane, formula
from interestingness.interpreter.values import Value, ones

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "num", "nan")
_RELATIONS += tuple(f"{relation}u" for relation in _RELATIONS[:6])  # type: ignore[assignment]


@lru_cache(maxsize=1 << 12)
def operations(
    opcode: str, suffixes: tuple[str, ...], register_bits: int = 0, selectors: tuple[str, ...] = ()
) -> list[Operation]:
    """One for each result; a carry flag comes last.

    `register_bits` is the width of `cvt`'s destination.
    `selectors` are a video instruction's, or `lop3`'s table.
    """
    mnemonic = Mnemonic(opcode, suffixes)
    kind = mnemonic.types[-1]
    if opcode == "cvt":
        results = [convert(mnemonic, register_bits)]
    elif opcode in ("set", "setp"):
        results = _compare(mnemonic)
    elif opcode in video.OPCODES:
        results = [video.build(mnemonic, selectors)]
    elif opcode == "lop3":
        results = [bits.look_up(int(selectors[0]))]
    elif opcode == "slct":
        results = [_select_by_sign(mnemonic)]
    elif opcode == "cvta":
        results = [_convert_address(mnemonic)]
    else:
        builders = (
            floating.BUILDERS if is_float(kind) and opcode != "selp" else integer.BUILDERS | bits.BUILDERS
        )
        if opcode not in builders:
            raise Unsupported
        mnemonic.types[-1] = kind.removesuffix("x2")
        results = builders[opcode](mnemonic)
        if kind.endswith("x2"):
            results = [packed.on_both_halves(results[0], kind)]
    mnemonic.finish()
    return results


def _relate(relation: str, kind: str, flushes: bool) -> Operation:
    return floating.compare(relation, kind, flushes) if is_float(kind) else integer.compare(relation, kind)


def _then(test: Operation, expression: str, more: tuple[str, ...], result_bits: int) -> Operation:
    """An expression in `a`, the result of a comparison, and in `b`, a further operand."""
    last = formula(expression, ("pred", *more), result_bits, Spread.BITWISE)

    def compute(a: Value, b: Value, *rest: Value) -> Value:
        return apply_to_lane(last, (apply_to_lane(test, (a, b)), *rest))

    return Operation(compute, test.sources + more, result_bits, Spread.ITS_OWN)


def _compare(mnemonic: Mnemonic) -> list[Operation]:
    kind = mnemonic.types[-1]
    test = _relate(mnemonic.need(*_RELATIONS), kind.removesuffix("x2"), bool(mnemonic.take("ftz")))
    logic = mnemonic.take(*bits.LOGIC)
    tail, more = (f"{bits.LOGIC[logic]}b", ("pred",)) if logic else ("", ())
    if mnemonic.opcode == "setp":
        if kind.endswith("x2"):
            return [_then(packed.on_one_half(test, kind, half), f"a{tail}", more, 1) for half in (0, 1)]
        return [_then(test, f"a{tail}", more, 1) if logic else test, _then(test, f"(a^1){tail}", more, 1)]
    result = mnemonic.types[0]
    size = 16 if kind.endswith("x2") else width(result)
    true = FORMATS[result.removesuffix("x2")].one if is_float(result) else ones(size)
    if kind.endswith("x2"):
        if logic:
            raise Unsupported
        return [packed.on_both_halves(_then(test, f"a*{true}", (), size), kind)]
    if test.expression and not logic:
        return [formula(f"({test.expression})*{true}", test.sources, size, test.spread)]
    return [_then(test, f"(a{tail})*{true}", more, size)]


def _select_by_sign(mnemonic: Mnemonic) -> Operation:
    kind, tested = mnemonic.types
    sources = (kind, kind, tested)
    if not is_float(tested):
        return formula("b if c>>31 else a", sources, width(kind), Spread.BITWISE)
    holds = floating.compare("ge", tested, bool(mnemonic.take("ftz"))).function
    return Operation(lambda a, b, c: a if holds(c, 0) else b, sources, width(kind), Spread.BITWISE, (2,))


def _convert_address(mnemonic: Mnemonic) -> Operation:
    (kind,) = mnemonic.types
    window = WINDOWS[mnemonic.need(*filter(None, WINDOWS))]
    if width(kind) != 64:
        raise Unsupported
    if mnemonic.take("to"):
        return formula(f"a-{window}&{ones(64)}", (kind,), 64, Spread.SUM)
    return formula(f"(a&{WINDOW_SIZE - 1})+{window}" if window else "a+0", (kind,), 64, Spread.SUM)
