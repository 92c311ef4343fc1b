"""The `cvt` instruction.  Its registers may be wider than its types: sources are cut, results extended."""

import math

from interestingness.interpreter.floating import restrict
from interestingness.interpreter.formats import FORMATS, ROUNDINGS, SINGLE, Format, round_to_integer
from interestingness.interpreter.integer import clamp, number
from interestingness.interpreter.mnemonic import Mnemonic, is_float, width
from interestingness.interpreter.operation import Operation, Spread, formula
from interestingness.interpreter.packed import concatenate
from interestingness.interpreter.values import Value, ones, signed

_TO_INTEGER = tuple(f"{mode}i" for mode in ROUNDINGS)
_TENSOR_FLOAT = Format(8, 10)


def convert(mnemonic: Mnemonic, register_bits: int) -> Operation:
    target, source = mnemonic.types
    bits = max(register_bits, width(target))
    if target.endswith("x2"):
        half = _between_floats(mnemonic, target[:-2], source)
        return Operation(lambda a, b: concatenate(half.function(b), half.function(a)), (source, source), 32)
    if is_float(source):
        return _between_floats(mnemonic, target, source) if is_float(target) else _to_integer(mnemonic, bits)
    if is_float(target):
        return _to_float(mnemonic)
    value = number(f"(a&{ones(width(source))})", source)
    if mnemonic.take("sat"):
        return formula(f"{clamp(value, target)}&{ones(bits)}", (source,), bits)
    if width(target) <= width(source):
        value = "a"
    value = f"{value}&{ones(width(target))}"
    if target[0] == "s" and bits > width(target):
        value = f"{number(f'({value})', target)}&{ones(bits)}"
    return formula(value, (source,), bits, Spread.BITWISE)


def _to_float(mnemonic: Mnemonic) -> Operation:
    target, source = mnemonic.types
    form, bits, mode = FORMATS[target], width(source), mnemonic.need(*ROUNDINGS)
    limit = mnemonic.take("sat")
    mnemonic.take("ftz")

    def compute(a: int) -> Value:
        value = signed(a, bits) if source[0] == "s" else a & ones(bits)
        result = form.encode(float(value), mode) if abs(value) < 1 << 53 else form.round((value, 1), mode)
        return restrict(form, result, False, limit) if limit else result

    return Operation(compute, (source,), form.bits)


def _to_integer(mnemonic: Mnemonic, register_bits: int) -> Operation:
    target, source = mnemonic.types
    form, bits, mode = FORMATS[source], width(target), mnemonic.need(*_TO_INTEGER)[:2]
    low, high = (-(1 << bits - 1), ones(bits - 1)) if target[0] == "s" else (0, ones(bits))
    flushes = mnemonic.take("ftz") and form is SINGLE
    mnemonic.take("sat")
    for_nan = 1 << bits - 1 if 64 in (bits, form.bits) else 0
    for_nan = signed(for_nan, bits) if target[0] == "s" else for_nan

    def compute(a: int) -> int:
        x = form.decode((form.flush(a) if flushes else a) & ones(form.bits))
        if x != x:
            value = for_nan
        else:
            value = low if x <= low else high if x >= high else round_to_integer(x.as_integer_ratio(), mode)
        return value & ones(register_bits)

    return Operation(compute, (source,), register_bits)


def _between_floats(mnemonic: Mnemonic, target: str, source: str) -> Operation:
    old, new = FORMATS[source], _TENSOR_FLOAT if target == "tf32" else FORMATS[target]
    mode = mnemonic.take("rna", *ROUNDINGS, *_TO_INTEGER)
    flushes, limit, finite = mnemonic.take("ftz"), mnemonic.take("sat", "relu"), mnemonic.take("satfinite")
    padding = width(target) - new.bits

    def compute(a: int) -> Value:
        a &= ones(old.bits)
        x = old.decode(old.flush(a) if flushes and old is SINGLE else a)
        if x != x:
            payload = (a & ones(old.fraction)) << new.fraction >> old.fraction
            kept = (new.sign if a >= old.sign else 0) | new.infinity | new.quiet | payload
            keeps_payload = 64 in (old.bits, new.bits) or (source, target) == ("bf16", "f32")
            nan = (SINGLE if padding else new).nan(kept if keeps_payload else None)
            return 0 if limit == "sat" else nan
        if mode in _TO_INTEGER and math.isfinite(x):
            x = math.copysign(round_to_integer(x.as_integer_ratio(), mode[:2]), x)
        result = new.encode(x, "rn" if not mode or mode in _TO_INTEGER else mode)
        if finite and result & ~new.sign == new.infinity:
            result -= 1
        return restrict(new, result, bool(flushes) and new is SINGLE, limit) << padding

    return Operation(compute, (source,), width(target))
