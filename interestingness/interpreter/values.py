"""What a register holds.

Nearly always that is an `int`: an unsigned bit pattern, the same in every active lane.  `Lanes` and `Vague`
have no arithmetic, so code for integers raises `TypeError` on them and pays nothing otherwise.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NoReturn

from interestingness.interpreter.findings import Severity
from interestingness.interpreter.journal import Origin, originate, running

WARP_SIZE = 32
WORLDS = 3
"""A value that the ISA leaves open is followed as computed and under two other choices."""

Value = Any
"""`int | Vague | Lanes`.  The hot paths tell them apart by `type(...) is`, or not at all."""
Registers = dict[str, Value]


def _refuse(*_: object) -> NoReturn:
    raise TypeError("not a plain integer")


class Vague:
    """One lane's value, with either some `unset` bits (zero in `value`) or differing `worlds`.

    The exception is a rounded product, which is certain until an addition fuses with its `factors`.
    """

    __slots__ = ("factors", "origin", "unset", "value", "worlds")
    __bool__ = _refuse

    def __init__(self, worlds: tuple[int, ...], unset: int, origin: Origin) -> None:
        self.value, self.worlds, self.unset, self.origin = worlds[0], worlds, unset, origin
        self.factors: Any = None


class Lanes(list[Value]):
    """An `int` or `Vague` for each lane of the warp.  Never changed; inactive lanes hold anything."""

    __slots__ = ()
    __bool__ = __add__ = __mul__ = __rmul__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


class LaneSet:
    """Some lanes of a warp.  Get one from `lane_set`."""

    __slots__ = ("_spread", "count", "first", "indices", "mask", "pick")

    def __init__(self, mask: int) -> None:
        self.mask = mask
        self.indices = [lane for lane in range(WARP_SIZE) if mask >> lane & 1]
        self.first, self.count = self.indices[0], len(self.indices)
        self.pick: Callable[[Sequence[Value]], Sequence[Value]] = (
            itemgetter(*self.indices) if self.count > 1 else itemgetter(slice(self.first, self.first + 1))
        )
        places = {lane: place for place, lane in enumerate(self.indices)}
        self._spread = itemgetter(*[places.get(lane, 0) for lane in range(WARP_SIZE)])

    def each(self, value: Value) -> Sequence[Value]:
        """The value in each of these lanes."""
        if type(value) is not Lanes:
            return [value] * self.count
        return value if self.count == WARP_SIZE else self.pick(value)

    def gather(self, values: Sequence[Value]) -> Value:
        """The reverse of `each`."""
        first = values[0]
        if first == values[-1] and values.count(first) == self.count:
            return first
        return Lanes(values if self.count == WARP_SIZE else self._spread(values))

    def narrow(self, value: Value) -> Value:
        """A single value if these lanes agree on it."""
        return self.gather(self.pick(value)) if type(value) is Lanes else value

    def blend(self, inside: Value, outside: Value) -> Value:
        """One value in these lanes, and another in the rest."""
        blended = Lanes(outside if type(outside) is Lanes else [outside] * WARP_SIZE)
        if type(inside) is Lanes:
            for lane in self.indices:
                blended[lane] = inside[lane]
        elif inside == outside:
            return inside
        else:
            for lane in self.indices:
                blended[lane] = inside
        return blended


lane_set = lru_cache(maxsize=1 << 12)(LaneSet)


def ones(bits: int) -> int:
    return (1 << bits) - 1


def signed(value: int, bits: int) -> int:
    return (value & ones(bits) ^ 1 << bits - 1) - (1 << bits - 1)


def in_lane(value: Value, lane: int) -> Value:
    return value[lane] if type(value) is Lanes else value


def in_world(value: Value, world: int) -> int:
    return value.worlds[world] if type(value) is Vague else value


def unset_bits(value: Value) -> int:
    return value.unset if type(value) is Vague else 0


def partly_unset(value: int, unset: int, origin: Origin) -> Value:
    return Vague((value & ~unset,) * WORLDS, unset, origin) if unset else value


def unset_register(key: str, bits: int) -> Value:
    name = key.partition("#")[0]
    what = "the unset carry flag" if name == CARRY else f"the unset register {name}"
    if name.startswith(PARAMETER):
        what = f"the unset {name}"
    return partly_unset(0, ones(bits), originate("unset-register", what))


def open_choice(worlds: tuple[int, ...], kind: str, what: str) -> Value:
    """The first of `worlds`, where the ISA would allow the others too."""
    return worlds[0] if worlds.count(worlds[0]) == WORLDS else Vague(worlds, 0, originate(kind, what))


def settle(value: Value, use: str) -> int:
    """One lane's value, put to a use that matters.  Any doubt about it becomes a finding."""
    if type(value) is not Vague:
        return value  # type: ignore[no-any-return]
    if value.unset or value.worlds.count(value.value) != WORLDS:
        report_use(value, f"{use} on line {running.journal.locate().line}")
    return value.value


def report_use(value: Vague, use: str) -> None:
    kind, what, site = value.origin
    severity = Severity.UNDEFINED if value.unset else Severity.LATITUDE
    running.journal.report(kind, severity, f"{what} affects {use}", site)


CARRY = "carry flag"
"""The key of the carry flag among the registers."""
PARAMETER = "parameter "
"""What the key of a parameter starts with."""
