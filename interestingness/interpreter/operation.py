"""An instruction's arithmetic on one lane, and how it extends to a warp and to unset or unspecified bits."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import product, repeat
from typing import Any

from interestingness.interpreter.journal import running
from interestingness.interpreter.values import (
    WARP_SIZE,
    WORLDS,
    Lanes,
    LaneSet,
    Vague,
    Value,
    in_world,
    ones,
    partly_unset,
    unset_bits,
)

NOT_PLAIN = (TypeError, struct.error)
"""What code for integers raises when it meets another kind of value."""
_VECTOR_WORK, _VAGUE_WORK = 30, 30


class Unsupported(Exception):
    """An instruction, or a form of one, that the interpreter lacks."""


class Spread(Enum):
    """Which bits of a result an unset bit of an operand can reach."""

    EVERYWHERE = auto()
    BITWISE = auto()
    """Each bit of the result depends on at most one bit of each operand, the `controls` aside."""
    SUM = auto()
    PRODUCT = auto()
    ORDER = auto()
    """The result is monotonic in each operand."""
    EQUALITY = auto()
    ITS_OWN = auto()
    """The function takes values in doubt as they are."""


@dataclass(frozen=True, slots=True)
class Operation:
    function: Callable[..., Value]
    sources: tuple[str, ...]
    """The PTX type of each operand."""
    bits: int
    spread: Spread = Spread.EVERYWHERE
    controls: tuple[int, ...] = ()
    expression: str | None = None
    """The function as Python in `a` to `e`, using no other name but built-in ones."""
    fuses: bool = False
    """Whether the function itself takes rounded products."""


@lru_cache(maxsize=1 << 12)
def formula(
    expression: str,
    sources: tuple[str, ...],
    bits: int,
    spread: Spread = Spread.EVERYWHERE,
    controls: tuple[int, ...] = (),
) -> Operation:
    """Expressions are built from the interpreter's own templates and from integers, never from PTX text.

    They must not compare operands with `==`, which raises nothing on a value that is not plain.
    """
    function = eval(f"lambda {','.join('abcde'[: len(sources)])}: {expression}", {})
    return Operation(function, sources, bits, spread, controls, expression)


def apply(operation: Operation, lanes: LaneSet, *operands: Value) -> Value:
    """Carry out an operation on operands of any kind."""
    count = lanes.count
    columns: list[Any] = []
    varies = False
    for operand in operands:
        if type(operand) is Lanes:
            varies = True
            columns.append(operand if count == WARP_SIZE else lanes.pick(operand))
        else:
            columns.append(repeat(operand))
    if not varies:
        return apply_to_lane(operation, operands)
    running.journal.work += _VECTOR_WORK
    try:
        return lanes.gather(list(map(operation.function, *columns)))
    except NOT_PLAIN:
        rows = list(zip(*columns, strict=False))
        results = {row: apply_to_lane(operation, row) for row in dict.fromkeys(rows)}
        return lanes.gather([results[row] for row in rows])


def apply_to_lane(operation: Operation, operands: Sequence[Value]) -> Value:
    vague = [operand for operand in operands if type(operand) is Vague]
    if not vague or operation.spread is Spread.ITS_OWN:
        return operation.function(*operands)
    running.journal.work += _VAGUE_WORK
    for operand in vague:
        if operand.unset:
            running.journal.note_read(operand.origin)
            return partly_unset(*_spread_unset(operation, operands), operand.origin)
    doubted = [operand for operand in vague if operand.worlds.count(operand.value) != WORLDS]
    if operation.fuses:
        result = operation.function(*operands)
    elif not doubted:
        return operation.function(*[in_world(operand, 0) for operand in operands])
    else:
        worlds = tuple(
            in_world(operation.function(*[in_world(operand, world) for operand in operands]), world)
            for world in range(WORLDS)
        )
        result = worlds[0] if worlds.count(worlds[0]) == WORLDS else Vague(worlds, 0, doubted[0].origin)
    return result


def _spread_unset(operation: Operation, operands: Sequence[Value]) -> tuple[int, int]:
    """The known bits of the result, and the mask of the others."""
    spread, everything = operation.spread, ones(operation.bits)
    values = [in_world(operand, 0) for operand in operands]
    unsets = [unset_bits(operand) for operand in operands]
    if spread is Spread.EVERYWHERE or any(unsets[index] for index in operation.controls):
        return 0, everything
    value = operation.function(*values)
    if spread is Spread.EQUALITY:
        differ = (values[0] ^ values[1]) & ~(unsets[0] | unsets[1])
        return value, 0 if differ else everything
    if spread is Spread.PRODUCT:
        zeros = [_lowest(known | unset) for known, unset in zip(values, unsets, strict=True)]
        reach = _lowest(unsets[0]) * zeros[1] | _lowest(unsets[1]) * zeros[0] | sum(unsets[2:])
        return value, -_lowest(reach) & everything
    choices = []
    for known, unset, kind in zip(values, unsets, operation.sources, strict=True):
        extremes = {known, known | unset}
        if spread is Spread.ORDER and kind[0] == "s":
            sign = 1 << int(kind[1:]) - 1
            extremes |= {known | unset & sign, known | unset & ~sign}
        choices.append(extremes)
    changed = 0
    for choice in product(*choices):
        changed |= operation.function(*choice) ^ value
    if spread is Spread.SUM:
        for unset in unsets:
            changed |= unset
    elif spread is Spread.ORDER and changed:
        changed = everything
    return value, changed & everything


def _lowest(bits: int) -> int:
    return bits & -bits


def extract(start: int, bits: int, extend_to: int = 0) -> Operation:
    """Some bits of a value of any width, with their sign extended to `extend_to` bits if that is more."""
    expression = f"a>>{start}&{ones(bits)}" if start else f"a&{ones(bits)}"
    if extend_to > bits:
        expression = f"({expression}^{1 << bits - 1})-{1 << bits - 1}&{ones(extend_to)}"
    return formula(expression, ("b64",), max(bits, extend_to), Spread.BITWISE)


def insert(start: int, bits: int, total: int) -> Operation:
    """Replace some bits of the first operand by the second."""
    expression = f"a&~({ones(bits)}<<{start})|(b&{ones(bits)})<<{start}"
    return formula(expression, ("b64", "b64"), total, Spread.BITWISE)


def select(bits: int, kind: str = "b64") -> Operation:
    return formula("a if c else b", (kind, kind, "pred"), bits, Spread.BITWISE)
