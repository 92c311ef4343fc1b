"""Floating-point formats, and exact rounding to them.  A Python float holds any of their values exactly."""

import math
import struct
from collections.abc import Callable

from interestingness.interpreter.values import Value, ones, open_choice

Ratio = tuple[int, int]
"""A numerator and a positive denominator."""


class Format:
    def __init__(self, exponent: int, fraction: int, codes: str = "", flushes: bool = False) -> None:
        self.bits, self.fraction = 1 + exponent + fraction, fraction
        self.flushes = flushes
        self.sign = 1 << self.bits - 1
        self.infinity = ones(exponent) << fraction
        self.bias = ones(exponent - 1)
        self.one = self.bias << fraction
        self.quiet = 1 << fraction - 1
        self.decode: Callable[[int], float] = lambda bits: SINGLE.decode(bits << 16)
        self._pack: Callable[[float], int] | None = None
        if codes:
            integer, real = struct.Struct(codes[0]), struct.Struct("<" + codes[1])
            self.decode = lambda bits: real.unpack(integer.pack(bits))[0]
            self._pack = lambda value: integer.unpack(real.pack(value))[0]

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign > self.infinity

    def flush(self, bits: int) -> int:
        return bits if bits & self.infinity else bits & self.sign

    def nan(self, bits: int | None = None) -> Value:
        """The NaN that the hardware gives, which need not be the one that a JIT folds to."""
        if bits is None:
            bits = self.sign | self.infinity | self.quiet if self.bits == 64 else self.sign - 1
        worlds = (bits, bits ^ self.sign, self.infinity | self.quiet | ~bits & 1)
        return open_choice(worlds, "nan-payload", "the sign or payload of a NaN")

    def encode(self, value: float, mode: str = "rn") -> int:
        """Round anything but a NaN."""
        if self._pack and mode == "rn":
            try:
                bits = self._pack(value)
                if not self.flushes or bits & ~self.sign != 1 << self.fraction:
                    return bits
            except OverflowError:
                value *= math.inf
        if not value or math.isinf(value):
            return (self.sign if math.copysign(1, value) < 0 else 0) | (self.infinity if value else 0)
        return self.round(value.as_integer_ratio(), mode)

    def round(self, ratio: Ratio, mode: str) -> int:
        numerator, denominator = abs(ratio[0]), ratio[1]
        if not numerator:
            return 0
        negative = ratio[0] < 0
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(0, -exponent) < denominator << max(0, exponent):
            exponent -= 1
        least_exponent = -self.bias if self.flushes else 1 - self.bias
        exponent = max(exponent, least_exponent)
        shift = self.fraction - exponent
        scaled = (ratio[0] << max(0, shift), denominator << max(0, -shift))
        bits = (exponent + self.bias - 1 << self.fraction) + abs(round_to_integer(scaled, mode))
        if self.flushes and bits < 1 << self.fraction:
            bits = 0
        elif bits >= self.infinity:
            rounds_inwards = mode in ("rz", "rp" if negative else "rm")
            bits = self.infinity - 1 if rounds_inwards else self.infinity
        return bits | self.sign if negative else bits


def round_to_integer(ratio: Ratio, mode: str) -> int:
    floor, rest = divmod(ratio[0], ratio[1])
    if not rest or mode == "rm":
        return floor
    if mode == "rp":
        return floor + 1
    if mode == "rz":
        return floor + 1 if floor < 0 else floor
    if 2 * rest == ratio[1]:
        if mode == "rna":
            return floor + 1 if floor >= 0 else floor
        return floor + 1 if floor % 2 else floor
    return floor + 1 if 2 * rest > ratio[1] else floor


SINGLE, DOUBLE = Format(8, 23, "If"), Format(11, 52, "Qd")
FORMATS = {"f16": Format(5, 10, "He"), "bf16": Format(8, 7), "f32": SINGLE, "f64": DOUBLE}
FLUSHING = {**FORMATS, "f16": Format(5, 10, "He", flushes=True), "f32": Format(8, 23, "If", flushes=True)}
"""For products under `.ftz`: one that is tiny is flushed even if, as a subnormal, it would round up."""
ROUNDINGS = ("rn", "rz", "rm", "rp")
