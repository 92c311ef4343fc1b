"""A number that a run computed, and how to write it in C."""

import math
import struct
from typing import NamedTuple


class ObservedValue(NamedTuple):
    number: int
    """For a floating type, the bits of the same value as a double: a NaN must be equal to itself."""
    type: str
    """After the integer promotions."""

    @property
    def is_floating(self) -> bool:
        return self.type in ("float", "double")

    @property
    def bits(self) -> int:
        return 64 if self.type in ("long", "unsigned long", "double") else 32

    @property
    def literal(self) -> str:
        """What gives the value once converted to its type: one token, but for small negative numbers."""
        if self.is_floating:
            return self.typed_literal
        return str(self.number) if -0x8000 <= self.number < 1000 else hex(self.number % (1 << self.bits))

    @property
    def typed_literal(self) -> str:
        """An expression of the value's own type."""
        if self.is_floating:
            (real,) = struct.unpack("d", struct.pack("Q", self.number))
            return _spell_real(real, "f" if self.bits == 32 else "")
        suffix = "u" if self.type.startswith("unsigned") else ""
        if self.bits > 32:
            suffix += "l"
        if self.number == -(1 << self.bits - 1):
            return f"({self.number + 1}{suffix} - 1)"
        return (self.literal if self.number >= 0 else str(self.number)) + suffix


def _spell_real(real: float, suffix: str) -> str:
    if math.isnan(real):
        return f'__builtin_nan{suffix} ("")'
    if math.isinf(real):
        sign = "-" if real < 0 else ""
        return f"{sign}__builtin_inf{suffix} ()"
    return repr(float(f"{real:.9g}") if suffix else real) + suffix
