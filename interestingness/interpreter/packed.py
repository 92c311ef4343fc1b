"""Instructions on two 16-bit halves."""

from interestingness.interpreter.operation import Operation, Spread, apply_to_lane, extract, formula
from interestingness.interpreter.values import Value

_JOIN = formula("a|b<<16", ("b16", "b16"), 32, Spread.BITWISE)
_HALVES = (extract(0, 16), extract(16, 16))


def concatenate(low: Value, high: Value) -> Value:
    return apply_to_lane(_JOIN, (low, high))


def on_both_halves(operation: Operation, kind: str) -> Operation:
    function = operation.function

    def compute(*operands: int) -> Value:
        low = function(*[operand & 0xFFFF for operand in operands])
        high = function(*[operand >> 16 for operand in operands])
        return low | high << 16 if type(low) is int is type(high) else concatenate(low, high)

    return Operation(compute, (kind,) * len(operation.sources), 32)


def on_one_half(operation: Operation, kind: str, half: int) -> Operation:
    part = _HALVES[half].function
    return Operation(lambda a, b: operation.function(part(a), part(b)), (kind, kind), operation.bits)
