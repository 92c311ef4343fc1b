"""Floating-point arithmetic, with its roundings and the choices that the ISA leaves open."""

import math
import operator
from collections.abc import Callable

from interestingness.interpreter.formats import FLUSHING, FORMATS, ROUNDINGS, Format
from interestingness.interpreter.integer import Builder
from interestingness.interpreter.journal import originate, running
from interestingness.interpreter.mnemonic import Mnemonic
from interestingness.interpreter.operation import Operation, Spread, Unsupported, formula
from interestingness.interpreter.values import WORLDS, Vague, Value, in_world, open_choice

Arithmetic = Callable[..., Value]
_EXACT_WORK = 20


def _invalid(form: Format, *operands: int) -> Value:
    """The NaN that an operation gives.  Only double precision hands payloads on."""
    payload = next((each for each in operands if form.is_nan(each)), None) if form.bits == 64 else None
    return form.nan(None if payload is None else payload | form.quiet)


def multiply_add(form: Format, mode: str, a: int, b: int, c: int) -> Value:
    x, y, z = form.decode(a), form.decode(b), form.decode(c)
    if not (math.isfinite(x) and math.isfinite(y) and math.isfinite(z)):
        total = z if math.isfinite(x) and math.isfinite(y) else x * y + z
        return form.encode(total) if total == total else _invalid(form, b, c, a)
    running.journal.work += _EXACT_WORK
    (xn, xd), (yn, yd), (zn, zd) = x.as_integer_ratio(), y.as_integer_ratio(), z.as_integer_ratio()
    if numerator := xn * yn * zd + zn * xd * yd:
        return form.round((numerator, xd * yd * zd), mode)
    return ((a ^ b) | c if mode == "rm" else (a ^ b) & c) & form.sign


def add(form: Format, mode: str, subtracts: bool = False) -> Arithmetic:
    decode, encode = form.decode, form.encode
    flip = form.sign if subtracts else 0

    def compute(a: int, b: int) -> Value:
        total = decode(a) + decode(b ^ flip)
        if total != total:
            return _invalid(form, b, a)
        return encode(total) if mode == "rn" else multiply_add(form, mode, a, form.one, b ^ flip)

    return compute


def _multiply(form: Format, mode: str) -> Arithmetic:
    decode, encode = form.decode, form.encode

    def compute(a: int, b: int) -> Value:
        product = decode(a) * decode(b)
        if product != product:
            return _invalid(form, b, a)
        return encode(product) if mode == "rn" else multiply_add(form, mode, a, b, (a ^ b) & form.sign)

    return compute


def _divide(form: Format, mode: str) -> Arithmetic:
    def compute(a: int, b: int) -> Value:
        x, y = form.decode(a), form.decode(b)
        quotient = x / y if y else x * math.copysign(math.inf, y)
        if quotient != quotient:
            return _invalid(form, a, b)
        if mode == "rn" or not (x and y and math.isfinite(x) and math.isfinite(y)):
            return form.encode(quotient)
        (xn, xd), (yn, yd) = x.as_integer_ratio(), y.as_integer_ratio()
        return form.round((xn * yd * (1 if yn > 0 else -1), xd * abs(yn)), mode)

    return compute


def _square_root(form: Format, mode: str) -> Arithmetic:
    def compute(a: int) -> Value:
        x = form.decode(a)
        if not x >= 0:
            return _invalid(form, a)
        if mode == "rn" or not x or math.isinf(x):
            return form.encode(math.sqrt(x))
        numerator, denominator = x.as_integer_ratio()
        square = numerator * denominator << 256
        root = math.isqrt(square)
        sticky_bit = 0 if root * root == square else 1
        return form.round((2 * root + sticky_bit, denominator << 129), mode)

    return compute


def _in_each_world(function: Arithmetic, operands: tuple[Value, ...]) -> tuple[list[int], Vague | None]:
    """The results, and a value whose doubt they inherit."""
    doubted = [each for each in operands if type(each) is Vague and each.worlds.count(each.value) != WORLDS]
    if doubted:
        results = [function(*[in_world(each, world) for each in operands]) for world in range(WORLDS)]
    else:
        results = [function(*[in_world(each, 0) for each in operands])] * WORLDS
    doubted += [each for each in results if type(each) is Vague]
    return [in_world(each, world) for world, each in enumerate(results)], doubted[0] if doubted else None


def _fusable_product(form: Format) -> Arithmetic:
    multiply = _multiply(form, "rn")

    def compute(a: Value, b: Value) -> Value:
        if type(a) is int and type(b) is int:
            rounded = multiply(a, b)
            if type(rounded) is Vague or _is_exact(form, a, b, rounded):
                return rounded
            worlds, doubted = [rounded] * WORLDS, None
        else:
            _require_set(a, b)
            worlds, doubted = _in_each_world(multiply, (a, b))
        what = "whether this multiplication is fused with an addition"
        product = Vague(tuple(worlds), 0, originate("fusing", what) if doubted is None else doubted.origin)
        product.factors = (_without_factors(a), _without_factors(b))
        return product

    return compute


def _without_factors(value: Value) -> Value:
    """So that a chain of products does not keep all its links alive."""
    return Vague(value.worlds, 0, value.origin) if type(value) is Vague else value


def _is_exact(form: Format, a: int, b: int, rounded: int) -> bool:
    x, y, z = form.decode(a), form.decode(b), form.decode(rounded)
    if form.bits < 64 or not math.isfinite(z):
        return x * y == z
    (xn, xd), (yn, yd), (zn, zd) = x.as_integer_ratio(), y.as_integer_ratio(), z.as_integer_ratio()
    return xn * yn * zd == zn * xd * yd


def _require_set(*operands: Value) -> None:
    if any(type(each) is not int and (type(each) is not Vague or each.unset) for each in operands):
        raise TypeError("an unset operand")


def _fusable_sum(form: Format, subtracts: bool) -> Arithmetic:
    """The other two worlds fuse the left and the right product, where there is one."""
    plain = add(form, "rn", subtracts)
    flip = form.sign if subtracts else 0

    def compute(a: Value, b: Value) -> Value:
        if type(a) is int and type(b) is int:
            return plain(a, b)
        _require_set(a, b)
        worlds, doubted = _in_each_world(plain, (a, b))
        sides = [side for side, each in enumerate((a, b)) if type(each) is Vague and each.factors]
        for world, side in zip((1, 2), sides * 2, strict=False):
            product, addend = (b, a) if side else (a, b)
            x, y, z = (in_world(each, world) for each in (*product.factors, addend))
            x, z = (x ^ flip, z) if side else (x, z ^ flip)
            worlds[world] = in_world(multiply_add(form, "rn", x, y, z), world)
            doubted = product if doubted is None else doubted
        if doubted is None or worlds.count(worlds[0]) == WORLDS:
            return worlds[0]
        return Vague(tuple(worlds), 0, doubted.origin)

    return compute


def _negate_product(form: Format) -> Arithmetic:
    def compute(a: Value) -> Value:
        if type(a) is int:
            return _invalid(form, a) if form.is_nan(a) else a ^ form.sign
        _require_set(a)
        negated = Vague(tuple(each ^ form.sign for each in a.worlds), 0, a.origin)
        if a.factors:
            negated.factors = (compute(a.factors[0]), a.factors[1])
        return negated

    return compute


def finish(mnemonic: Mnemonic, form: Format, function: Arithmetic) -> Arithmetic:
    """Apply `.ftz`, `.sat` and `.relu` round a function whose operands and result have one format."""
    flushes, limit = mnemonic.take("ftz"), mnemonic.take("sat", "relu")
    if not (flushes or limit):
        return function

    def compute(*operands: int) -> Value:
        result = function(*(map(form.flush, operands) if flushes else operands))
        return restrict(form, result, bool(flushes), limit)

    return compute


def restrict(form: Format, result: Value, flushes: bool, limit: str) -> Value:
    if type(result) is Vague:
        worlds = tuple(restrict(form, each, flushes, limit) for each in result.worlds)
        return worlds[0] if worlds.count(worlds[0]) == WORLDS else Vague(worlds, 0, result.origin)
    if form.is_nan(result):
        return 0 if limit == "sat" else result
    if limit and result & form.sign:
        return 0
    result = form.flush(result) if flushes else result
    return min(result, form.one) if limit == "sat" else result


def _product_format(mnemonic: Mnemonic) -> Format:
    return (FLUSHING if mnemonic.has("ftz") else FORMATS)[mnemonic.types[0]]


def _arithmetic(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form, opcode, mode = _product_format(mnemonic), mnemonic.opcode, mnemonic.take(*ROUNDINGS)
    exact = _multiply(form, mode or "rn") if opcode == "mul" else add(form, mode or "rn", opcode == "sub")
    finished = finish(mnemonic, form, exact)
    if mode:
        return [Operation(finished, (kind, kind), form.bits)]
    fusable = _fusable_product(form) if opcode == "mul" else _fusable_sum(form, opcode == "sub")
    if finished is exact:
        return [Operation(fusable, (kind, kind), form.bits, fuses=True)]

    def compute(a: Value, b: Value) -> Value:
        # Where flushing or clamping changes nothing, the operation fuses like the bare one.
        result, plain = fusable(a, b), finished(in_world(a, 0), in_world(b, 0))
        return result if in_world(result, 0) == in_world(plain, 0) else plain

    return [Operation(compute, (kind, kind), form.bits, fuses=True)]


def _fused(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form, mode = _product_format(mnemonic), mnemonic.need(*ROUNDINGS)
    function = finish(mnemonic, form, lambda a, b, c: multiply_add(form, mode, a, b, c))
    return [Operation(function, (kind,) * 3, form.bits)]


def _reciprocal_root(x: float) -> float:
    return 1 / math.sqrt(x) if x else math.copysign(math.inf, x)


_APPROXIMATED: dict[str, Callable[..., float]] = {
    "div": lambda x, y: x / y if y else x * math.copysign(math.inf, y),
    "rcp": lambda x: 1 / x if x else math.copysign(math.inf, x),
    "sqrt": math.sqrt,
    "rsqrt": _reciprocal_root,
    "sin": math.sin,
    "cos": math.cos,
    "lg2": lambda x: math.log2(x) if x else -math.inf,
    "ex2": lambda x: math.inf if x > 1023 else math.exp2(x),
    "tanh": math.tanh,
}
_ABSOLUTE_ERRORS = {"sin": 2**-20.5, "cos": 2**-20.5, "lg2": 2**-22}


def _approximate(form: Format, opcode: str) -> Arithmetic:
    """The other two worlds lie at the ends of the error bound."""
    function, absolute = _APPROXIMATED[opcode], _ABSOLUTE_ERRORS.get(opcode, 0)
    relative = 2**-11 if opcode == "tanh" else 2.0 ** (1 - min(form.fraction, 23))

    def compute(*operands: int) -> Value:
        try:
            exact = function(*map(form.decode, operands))
        except ValueError:
            exact = math.nan
        if exact != exact:
            return form.nan()
        if math.isinf(exact) or not (exact or absolute):
            return form.encode(exact)
        error = max(absolute, abs(exact) * relative)
        worlds = (form.encode(exact), form.encode(exact - error, "rm"), form.encode(exact + error, "rp"))
        return open_choice(worlds, "approximation", f"the error of the approximate {opcode}")

    return compute


def _elementary(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form, opcode = FORMATS[kind], mnemonic.opcode
    mode = mnemonic.need("approx", "full", *ROUNDINGS)
    if mode not in ROUNDINGS:
        function = _approximate(form, opcode)
    elif opcode == "sqrt":
        function = _square_root(form, mode)
    elif opcode in ("div", "rcp"):
        divide = _divide(form, mode)
        function = divide if opcode == "div" else lambda a: divide(form.one, a)
    else:
        raise Unsupported
    sources = (kind, kind) if opcode == "div" else (kind,)
    return [Operation(finish(mnemonic, form, function), sources, form.bits)]


def _change_sign(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form = FORMATS[kind]
    if mnemonic.opcode == "copysign":
        return [formula(f"a&{form.sign}|b&{form.sign - 1}", (kind, kind), form.bits, Spread.BITWISE)]

    def absolute(a: int) -> Value:
        return _invalid(form, a) if form.is_nan(a) else a & ~form.sign

    bare = _negate_product(form) if mnemonic.opcode == "neg" else absolute
    function = finish(mnemonic, form, bare)
    return [Operation(function, (kind,), form.bits, fuses=function is bare and bare is not absolute)]


def _extreme(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form, pick = FORMATS[kind], min if mnemonic.opcode == "min" else max
    keeps_nan, mixes_signs = mnemonic.take("NaN"), mnemonic.take("xorsign") and mnemonic.need("abs")

    def compute(a: int, b: int) -> Value:
        numbers = [each for each in (a, b) if not form.is_nan(each)]
        if len(numbers) < (2 if keeps_nan else 1):
            return _invalid(form, b, a)
        if mixes_signs:
            return pick(each & ~form.sign for each in numbers) | (a ^ b) & form.sign
        return pick(numbers, key=lambda each: form.sign - 1 - each if each & form.sign else each)

    return [Operation(finish(mnemonic, form, compute), (kind, kind), form.bits)]


def _test(mnemonic: Mnemonic) -> list[Operation]:
    (kind,) = mnemonic.types
    form = FORMATS[kind]
    size, infinity, normal = f"a&{form.sign - 1}", form.infinity, 1 << form.fraction
    tests = {
        "finite": f"{size}<{infinity}",
        "infinite": f"{size}=={infinity}",
        "number": f"{size}<={infinity}",
        "notanumber": f"{size}>{infinity}",
        "normal": f"{normal}<={size}<{infinity} or not {size}",
        "subnormal": f"0<{size}<{normal}",
    }
    return [formula(f"1 if {tests[mnemonic.need(*tests)]} else 0", (kind,), 1)]


def compare(relation: str, kind: str, flushes: bool) -> Operation:
    form = FORMATS[kind]
    decode = (lambda bits: form.decode(form.flush(bits))) if flushes else form.decode
    if_unordered = int(relation == "nan" or relation[2:] == "u")
    holds = (
        (lambda x, y: relation == "num") if relation in ("num", "nan") else getattr(operator, relation[:2])
    )

    def compute(a: int, b: int) -> int:
        x, y = decode(a), decode(b)
        return if_unordered if x != x or y != y else 1 if holds(x, y) else 0

    return Operation(compute, (kind, kind), 1)


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(("add", "sub", "mul"), _arithmetic),
    **dict.fromkeys(("fma", "mad"), _fused),
    **dict.fromkeys(_APPROXIMATED, _elementary),
    **dict.fromkeys(("abs", "neg", "copysign"), _change_sign),
    **dict.fromkeys(("min", "max"), _extreme),
    "testp": _test,
}
