"""Looks for two iterations of a loop that touch one place, where one of them writes it.

The subscripts are worked out for the first and last iterations, following branches, inner loops and calls.
A variable that the loop leaves alone gets the value that the file gives it, or else a large one that is far
from any other's.  What cannot be worked out is evidence of nothing.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from interestingness.source.usage import (
    ONE,
    Access,
    Call,
    Condition,
    CountedLoop,
    Effect,
    Expression,
    Part,
    Shape,
    Usage,
    Variable,
)

Place = tuple[int | str, ...]
"""The subscripts and members that lead from a variable to a part of it."""
Values = dict[str, int | None]

_LARGE = 720720 << 20
"""Any likely modulus divides it."""
_MOST_POINTS = 200
_MOST_TOUCHES = 3000
_DEEPEST_CALL = 3
_DEEPEST_DEFINITION = 6
_INEQUALITIES = ("<", "<=", ">", ">=")


def _divide(first: int, second: int) -> int | None:
    if second == 0:
        return None
    return first // second if first * second >= 0 else -(-first // second)


_OPERATIONS: dict[str, Callable[[int, int], int | None]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide, "min": min, "max": max},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    "%": lambda first, second: first - second * (_divide(first, second) or 0) if second else None,
    "<<": lambda first, second: first << second if second in range(64) else None,
    ">>": lambda first, second: first >> second if second in range(64) else None,
    "&&": lambda first, second: bool(first and second),
    "||": lambda first, second: bool(first or second),
}


class _Point(NamedTuple):
    """One moment of a run of `code`, which is the loop or a routine that it calls."""

    code: Part | None
    """None elsewhere in the file, where we do not know what varies."""
    values: Values


class _Touch(NamedTuple):
    place: Place
    writes: bool


class Iterations:
    def __init__(self, usage: Usage, loops: Sequence[Part], is_trusted: Callable[[Part], bool]) -> None:
        """`loops` are collapsed into one.  What a trusted routine does is left out."""
        self.usage, self.loop, self.is_trusted = usage, loops[0], is_trusted
        self.indices = [usage.loop_index(loop) for loop in loops]
        self._guesses: dict[str, int] = {}
        self._controls = functools.cache(self._find_controls)
        self._calls = functools.cache(lambda code: list(usage.calls(code.start_byte, code.end_byte)))
        self._names_in = functools.cache(usage.names_in)
        self._target_of = functools.cache(usage.target_of)
        self._value_of = functools.cache(usage.value_of)

    def collide(self, name: str, variable: Variable | None, is_shared: Callable[[int], bool]) -> bool:
        """`is_shared` tells the positions in the loop where the variable is neither private nor protected."""
        accesses = [each for each in self._accesses(self.loop, name, variable) if is_shared(each.position)]
        if any(self._updates_through_data(access) for access in accesses):
            return True
        calls = [call for call in self._calls_with(self.loop, name, variable) if is_shared(call.position)]
        if not calls and self._have_an_index_each(accesses):
            return False
        touching: dict[Place, set[tuple[int | None, ...]]] = {}
        written = set()
        touches = self._touches(_Point(self.loop, {}), name, variable, accesses, calls, 0)
        for point, touch in islice(touches, _MOST_TOUCHES):
            iteration = tuple(point.values.get(index) for index in self.indices)
            if None not in iteration:
                touching.setdefault(touch.place, set()).add(iteration)
                if touch.writes:
                    written.add(touch.place)
        return any(len(touching[place]) > 1 for place in written)

    def _accesses(self, code: Part, name: str, variable: Variable | None) -> list[Access]:
        """The direct reads and writes of the data; none, if it is a pointer that moves."""
        usage = self.usage
        accesses = list(usage.accesses_to(name, variable, code.start_byte, code.end_byte))
        if any(Effect.WRITE in access.effect and not usage.touches_data(access) for access in accesses):
            return []
        return [
            access
            for access in accesses
            if not access.callee and Effect.ESCAPE not in access.effect and usage.touches_data(access)
        ]

    def _calls_with(self, code: Part, name: str, variable: Variable | None) -> list[Call]:
        """The calls that are given the variable, or that may name it themselves."""
        return [
            call
            for call in self._calls(code)
            if not self.is_trusted(call.routine)
            and (
                any(argument.base.text == name for argument in call.arguments.values())
                or self._is_visible(name, variable, call.routine)
            )
        ]

    def _is_visible(self, name: str, variable: Variable | None, routine: Part) -> bool:
        if variable is None or self.usage.variable(name, routine.end_byte - 1) != variable:
            return False
        called = self.usage.routines_called(routine.start_byte, routine.end_byte)
        return any(name in self._names_in(each) for each in (routine, *called))

    def _have_an_index_each(self, accesses: list[Access]) -> bool:
        """The usual case, which needs no trial: the indices stand in the same subscripts throughout."""
        layouts = set()
        for access in accesses:
            names = [subscript.text for subscript in _subscripts(self._target_of(access))]
            if not set(self.indices) <= set(names):
                return False
            layouts.add(tuple(map(names.index, self.indices)))
        return len(layouts) <= 1

    def _touches(
        self,
        start: _Point,
        name: str,
        variable: Variable | None,
        accesses: list[Access],
        calls: list[Call],
        depth: int,
    ) -> Iterator[tuple[_Point, _Touch]]:
        for access in accesses:
            for point in self._reach(access.position, start):
                if (place := self._locate(self._target_of(access), point)) is not None:
                    yield point, _Touch(place, Effect.WRITE in access.effect)
        for call in calls if depth < _DEEPEST_CALL else ():
            for point in islice(self._reach(call.position, start), _MOST_POINTS >> 2 * depth + 2):
                for touch in self._follow(call, name, variable, point, depth + 1):
                    yield point, touch

    def _follow(
        self, call: Call, name: str, variable: Variable | None, point: _Point, depth: int
    ) -> Iterator[_Touch]:
        """What the call touches, as places in the caller's variable."""
        routine, end = call.routine, call.routine.end_byte - 1
        values = {
            parameter: None if self.usage.changes(parameter, end) else self._evaluate(argument, point)
            for parameter, argument in call.arguments.items()
        }

        def touches_of(inner: str, declared: Variable | None) -> Iterator[_Touch]:
            accesses = self._accesses(routine, inner, declared)
            calls = self._calls_with(routine, inner, declared)
            found = self._touches(_Point(routine, values), inner, declared, accesses, calls, depth)
            return (touch for _, touch in islice(found, _MOST_POINTS))

        if self._is_visible(name, variable, routine):
            yield from touches_of(name, variable)
        for parameter, argument in call.arguments.items():
            declared = self.usage.variable(parameter, end)
            if argument.base.text != name or self.usage.variable(name, call.position) != variable:
                continue
            is_pointer = declared is not None and declared.shape is Shape.POINTER
            outer = self._point_to(argument, point) if is_pointer else self._locate(argument, point)
            if outer is None or (declared and declared.by_value and not is_pointer):
                continue
            for inner, writes in touches_of(parameter, declared):
                if not is_pointer:
                    # A dummy array may have other bounds than its argument, so its places are its own.
                    is_array = declared is not None and declared.shape is Shape.ARRAY
                    marker = (f"{parameter} at {end}",) if is_array else ()
                    yield _Touch((*outer, *marker, *inner), writes)
                elif inner and isinstance(inner[0], int) and (moved := _move(outer, inner[0])) is not None:
                    yield _Touch((*moved, *inner[1:]), writes)

    def _updates_through_data(self, access: Access) -> bool:
        """As in `h[k[i]]++`, with `k` unknown.  That is right if no value repeats, so we ask for a sign that
        some do: the statement counts, or there are more iterations than elements."""
        target = self._target_of(access)
        if (
            Effect.WRITE not in access.effect
            or target.operator != "[]"
            or target.operands[0].operator != "name"
        ):
            return False
        if not self._is_loaded(target.operands[1], 0):
            return False
        points = list(islice(self._reach(access.position, _Point(self.loop, {})), 2))
        if len(points) < 2 or self._locate(target, points[0]) is not None:
            return False
        value = self._value_of(access)
        if value.operator == "+" and value.operands[1] == ONE and value.operands[0].base.text == access.name:
            return True
        loop, *others = self._controls(self.loop, access.position)
        variable = self.usage.variable(access.name, access.position)
        if others or not variable or not isinstance(loop, CountedLoop):
            return False
        extent = self._evaluate(self.usage.extent(variable), _Point(None, {}))
        count = self._count(loop, _Point(None, {}))
        return extent is not None and count is not None and count > extent

    def _is_loaded(self, subscript: Expression, depth: int) -> bool:
        """Whether it is an element of an array, perhaps scaled or shifted by what the loop leaves alone."""
        if subscript.operator == "[]":
            return True
        if subscript.operator == "name" and subscript.text not in self.indices:
            changes = self.usage.changes(subscript.text, subscript.position, self.loop)
            is_defined = len(changes) == 1 and depth < _DEEPEST_DEFINITION
            return is_defined and self._is_loaded(self._value_of(changes[0]), depth + 1)
        point = _Point(self.loop, dict.fromkeys(self.indices))
        varying = [operand for operand in subscript.operands if self._evaluate(operand, point) is None]
        return len(varying) == 1 and self._is_loaded(varying[0], depth)

    def _find_controls(self, code: Part, position: int) -> list[CountedLoop | Condition]:
        """Those around the position, and the opposite of each condition under which a jump passes it by."""
        around = self.usage.controls(code.start_byte, position)
        passed: list[Condition] = []
        for jump in self.usage.jumps(code.start_byte, position):
            controls = self.usage.controls(code.start_byte, jump)
            if controls and isinstance(last := controls[-1], Condition) and last not in around:
                passed.append(Condition(last.test, not last.is_true))
        return around + passed

    def _reach(self, position: int, start: _Point) -> Iterator[_Point]:
        """Some of the moments at which a run from `start` is at the position."""
        assert start.code
        controls = self._controls(start.code, position)
        is_nest = start.code is not self.loop or sum(isinstance(each, CountedLoop) for each in controls) > 1
        points = [start]
        for control in controls:
            if isinstance(control, Condition):
                points = [point for point in points if self._may_be(control, point)]
                continue
            following = (
                _Point(point.code, {**point.values, control.name: value})
                for point in points
                for value in self._sample(control, point, is_nest)
            )
            points = list(islice(following, _MOST_POINTS))
        return iter(points)

    def _may_be(self, condition: Condition, point: _Point) -> bool:
        """An unknown inequality may hold anywhere; any other test may be what keeps iterations apart."""
        test, is_true = condition
        if (value := self._evaluate(test, point)) is not None:
            return bool(value) == is_true
        if test.operator in ("&&", "||"):
            parts = (self._may_be(Condition(operand, is_true), point) for operand in test.operands)
            return all(parts) if is_true == (test.operator == "&&") else any(parts)
        return test.operator in _INEQUALITIES

    def _count(self, loop: CountedLoop, point: _Point) -> int | None:
        first, limit, step = (self._evaluate(each, point) for each in (loop.first, loop.limit, loop.step))
        if first is None or limit is None or not step:
            return None
        return (limit - first) // step + 1 if loop.includes_limit else -((first - limit) // step)

    def _sample(self, loop: CountedLoop, point: _Point, is_nest: bool) -> Sequence[int | None]:
        """Where the count is a guess, few are taken, since the loop may be short."""
        first, step = self._evaluate(loop.first, point), self._evaluate(loop.step, point)
        if first is None or not step:
            return [None]
        count = self._count(loop, point)
        if count is not None and abs(count) < _LARGE >> 12:
            early, late = (3, 2) if is_nest else (33, 2)
            numbers = sorted({*range(min(early, count)), *range(max(count - late, 0), count)})
        else:
            numbers = list(range(2 if is_nest else 5))
            if count is not None and count > 0:
                numbers.append(count - 1)
        return [first + number * step for number in numbers]

    def _locate(self, target: Expression, point: _Point) -> Place | None:
        if target.operator == "name":
            return ()
        if target.operator == ".":
            record = self._locate(target.operands[0], point)
            return None if record is None else (*record, target.text)
        if target.operator == "[]":
            array, subscript = target.operands
            return _move(self._point_to(array, point), self._evaluate(subscript, point))
        return None

    def _point_to(self, pointer: Expression, point: _Point) -> Place | None:
        if pointer.operator == "address":
            return self._locate(pointer.operands[0], point)
        if pointer.operator in ("+", "-"):
            base, offset = (
                self._point_to(pointer.operands[0], point),
                self._evaluate(pointer.operands[1], point),
            )
            return _move(base, -offset if offset and pointer.operator == "-" else offset)
        array = self._locate(pointer, point)
        return None if array is None else (*array, 0)

    def _evaluate(self, expression: Expression, point: _Point, depth: int = 0) -> int | None:
        kind, operands = expression.operator, expression.operands
        if kind == "number":
            return int(expression.text)
        if kind == "name":
            return self._look_up(expression, point, depth)
        if kind == "[]":
            return self._load(expression, point, depth)
        if (kind != "?:" and kind not in _OPERATIONS) or (
            first := self._evaluate(operands[0], point, depth)
        ) is None:
            return None
        if kind == "?:":
            return self._evaluate(operands[1 if first else 2], point, depth)
        second = self._evaluate(operands[1], point, depth)
        return None if second is None else _OPERATIONS[kind](first, second)

    def _look_up(self, name: Expression, point: _Point, depth: int) -> int | None:
        if name.text in point.values:
            return point.values[name.text]
        if depth > _DEEPEST_DEFINITION:
            return None
        if point.code and (changes := self.usage.changes(name.text, name.position, point.code)):
            is_defined = len(changes) == 1 and changes[0].done <= name.position and not changes[0].is_element
            return self._evaluate(self._value_of(changes[0]), point, depth + 1) if is_defined else None
        changes = self.usage.changes(name.text, name.position)
        value = self.usage.constant(name.text)
        if len(changes) == 1 and not changes[0].is_element:
            outside = _Point(point.code, {})
            value = self._evaluate(self._value_of(changes[0]), outside, depth + 1)
        if value is not None or point.code is None:
            return value
        # A routine may be given what varies through a global variable.
        if changes and point.code is not self.loop:
            return None
        return self._guesses.setdefault(name.text, _LARGE * (1009 + 2 * len(self._guesses)) ** 3)

    def _load(self, element: Expression, point: _Point, depth: int) -> int | None:
        """An element of a table that one initialiser, or one assignment in a loop, fills."""
        table, subscript = element.operands
        if table.operator != "name" or depth > _DEEPEST_DEFINITION:
            return None
        changes = self.usage.changes(table.text, table.position)
        index = self._evaluate(subscript, point, depth)
        if len(changes) != 1 or index is None:
            return None
        target, value = self._target_of(changes[0]), self._value_of(changes[0])
        if value.operator == "list":
            index -= self.usage.FIRST_SUBSCRIPT
            is_listed = index in range(len(value.operands))
            return self._evaluate(value.operands[index], _Point(None, {}), depth + 1) if is_listed else None
        routine = self.usage.routine_at(changes[0].position)
        controls = self._controls(routine, changes[0].position)
        counters = [each.text for each in _subscripts(target)]
        if controls and isinstance(loop := controls[-1], CountedLoop) and counters == [loop.name]:
            return self._evaluate(value, _Point(None, {loop.name: index}), depth + 1)
        return None


def _subscripts(target: Expression) -> list[Expression]:
    if target.operator not in ("[]", "."):
        return []
    return [*_subscripts(target.operands[0]), *target.operands[1:]]


def _move(place: Place | None, offset: int | None) -> Place | None:
    """The place so many elements further on."""
    if place is None or offset is None:
        return None
    if place and isinstance(place[-1], int):
        return (*place[:-1], place[-1] + offset)
    return None if offset else place
