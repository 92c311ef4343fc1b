"""Rebuilds our dataclasses from stored JSON, and says what is wrong where that does not fit their types."""

import dataclasses
import enum
import json
import reprlib
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_WORDS = {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}
_LARGEST = 1e15


class Damaged(ValueError):
    """The message names the field and what it should be."""


def parse(data: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"it is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise _misfit("it", "an object", fields)
    return fields


def rebuild(kind: Callable[..., T], value: object, place: str) -> T:
    """`kind` is a type, and `place` is what to call `value` in a message."""
    return typing.cast(T, _rebuild(kind, value, place))


@cache
def list_fields(kind: type) -> dict[str, Any]:
    """A dataclass's fields, with their types."""
    return typing.get_type_hints(kind)


def _rebuild(kind: Any, value: object, place: str) -> object:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _rebuild(arguments[0], value, place)
    if origin in (list, tuple):
        return _rebuild_sequence(origin, arguments, value, place)
    if origin is dict:
        if not isinstance(value, dict):
            raise _misfit(place, "an object", value)
        return {name: _rebuild(arguments[1], each, f"{place}.{name}") for name, each in value.items()}
    if dataclasses.is_dataclass(kind):
        return _rebuild_dataclass(kind, value, place)
    if issubclass(kind, enum.Enum):
        if value not in [member.value for member in kind]:
            raise _misfit(place, f"one of {', '.join(kind)}", value)
        return kind(value)
    fits = type(value) is kind or (kind is float and type(value) is int)
    if not fits or (isinstance(value, int | float) and not abs(value) < _LARGEST):
        raise _misfit(place, _WORDS[kind], value)
    return value


def _rebuild_sequence(origin: Any, kinds: tuple[Any, ...], value: object, place: str) -> object:
    if not isinstance(value, list):
        raise _misfit(place, "a list", value)
    if origin is list or kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(value)
    if len(kinds) != len(value):
        raise _misfit(place, f"a list of {len(kinds)}", value)
    return origin(_rebuild(kinds[at], each, f"{place}[{at}]") for at, each in enumerate(value))


def _rebuild_dataclass(kind: Any, value: object, place: str) -> object:
    if not isinstance(value, dict):
        raise _misfit(place, "an object", value)
    kinds = list_fields(kind)
    if unknown := value.keys() - kinds.keys():
        raise Damaged(f"{place} should have no field {min(unknown)!r}")
    for field in dataclasses.fields(kind):
        is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if is_required and field.name not in value:
            raise Damaged(f"{place} lacks the field {field.name!r}")
    return kind(**{name: _rebuild(kinds[name], each, f"{place}.{name}") for name, each in value.items()})


def _misfit(place: str, wanted: str, value: object) -> Damaged:
    return Damaged(f"{place} should be {wanted}, not {reprlib.repr(value)}")
