"""What a golden check is, in any language."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

Span = tuple[int, int]
N = TypeVar("N")

VALUE = "golden__"
"""Stands for the expression in a tolerance."""


@dataclass(frozen=True)
class Check:
    """An expression that equals a constant, or is near it, whenever a passing test evaluates it."""

    expression: Span
    constant: Span
    tolerance: str = ""
    """A condition that holds when VALUE is too far from the constant.  Empty if they must be equal."""
    is_used_elsewhere: bool = False
    """It is the argument of a helper that does more with it than check it, such as print it."""
    statement: int = 0
    """In Fortran, where its statement starts."""
    is_integer: bool = False
    """In Fortran, whether the constant is one."""


class Pair(NamedTuple, Generic[N]):
    """Two operands that a passing test finds equal, or within the tolerance that `comparison` sets."""

    left: N
    right: N
    comparison: N
    truth: bool
    """What `comparison` gives in a passing test."""
