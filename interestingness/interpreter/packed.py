"""Instructions on two 16-bit halves."""

from interestingness.interpreter.operation import Operation, Spread, apply_to_lane, extract, formula
from interestingness.interpreter.values import WORLDS, Vague, Value, in_world

_JOIN = formula("a|b<<16", ("b16", "b16"), 32, Spread.BITWISE)
_HALVES = (extract(0, 16), extract(16, 16))


def concatenate(low: Value, high: Value) -> Value:
    return apply_to_lane(_JOIN, (low, high))


def on_both_halves(operation: Operation, kind: str) -> Operation:
    function = operation.function

    def compute(*operands: int) -> Value:
        low = function(*[operand & 0xFFFF for operand in operands])
        high = function(*[operand >> 16 for operand in operands])
        if type(low) is int and type(high) is int:
            return low | high << 16
        return concatenate(low, high)

    def compute_fusing(*operands: Value) -> Value:
        low, high = (apply_to_lane(operation, [_half(each, half) for each in operands]) for half in (0, 1))
        whole = concatenate(low, high)
        products = [each for each in (low, high) if type(each) is Vague and each.factors]
        if products:
            whole = Vague(tuple(in_world(whole, world) for world in range(WORLDS)), 0, products[0].origin)
            whole.factors = [each.factors if type(each) is Vague else None for each in (low, high)]
        return whole

    sources = (kind,) * len(operation.sources)
    return Operation(compute_fusing if operation.fuses else compute, sources, 32, fuses=operation.fuses)


def _half(value: Value, half: int) -> Value:
    """A packed product holds a list of the factors of each half."""
    if type(value) is not Vague:
        return value >> 16 * half & 0xFFFF
    if value.unset:
        raise TypeError("an unset operand")
    part = Vague(tuple(each >> 16 * half & 0xFFFF for each in value.worlds), 0, value.origin)
    part.factors = value.factors[half] if isinstance(value.factors, list) else None
    return part


def on_one_half(operation: Operation, kind: str, half: int) -> Operation:
    part = _HALVES[half].function
    return Operation(lambda a, b: operation.function(part(a), part(b)), (kind, kind), operation.bits)
