"""Single instructions, with values worked out from the ISA."""

import struct
from fractions import Fraction

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interestingness.device.execution import run_kernel
from interestingness.interpreter.formats import DOUBLE, SINGLE
from interestingness.interpreter.machine import Interpreter
from tests.interpreter import forms

ALL, ONE, INFINITY = 0xFFFFFFFF, 0x3F800000, 0x7F800000
CASES = [
    ("add.sat.s32 D:s32, A:s32, B:s32", (0x7FFFFFFF, 1), 0x7FFFFFFF),
    ("sub.sat.s32 D:s32, A:s32, B:s32", (0x80000000, 1), 0x80000000),
    ("sub.cc.u32 D:u32, A:u32, B:u32; subc.u32 D:u32, C:u32, 0", (1, 2, 10), 9),
    ("sub.cc.u32 D:u32, A:u32, B:u32; subc.u32 D:u32, C:u32, 0", (2, 2, 10), 10),
    ("add.cc.u32 D:u32, A:u32, B:u32; addc.u32 D:u32, C:u32, 0", (ALL, 1, 10), 11),
    ("mul.hi.s32 D:s32, A:s32, B:s32", (ALL, 2), ALL),
    ("mul.wide.s16 D:s32, A:s16, B:s16", (0x8000, 2), 0xFFFF0000),
    ("mul24.lo.s32 D:s32, A:s32, B:s32", (0x1FFFFFF, 3), ALL - 2),
    ("mul24.hi.u32 D:u32, A:u32, B:u32", (0xFFFFFF, 0xFFFFFF), 0xFFFFFE00),
    ("div.s32 D:s32, A:s32, B:s32", (ALL - 6, 2), ALL - 2),
    ("rem.s32 D:s32, A:s32, B:s32", (ALL - 6, 2), ALL),
    ("abs.s16 D:s16, A:s16", (0x8000,), 0x8000),
    ("min.s16 D:s16, A:s16, B:s16", (0x8000, 1), 0x8000),
    ("sad.u32 D:u32, A:u32, B:u32, C:u32", (3, 10, 100), 107),
    ("dp4a.s32.u32 D:u32, A:u32, B:u32, C:u32", (0xFF020304, 0xFF010101, 255), 9),
    ("add.s16x2 D:b32, A:b32, B:b32", (0x0001FFFF, 0x00010001), 0x00020000),
    ("shl.b32 D:b32, A:b32, B:u32", (1, 32), 0),
    ("shr.s32 D:s32, A:s32, B:u32", (0x80000000, 99), ALL),
    ("shf.l.wrap.b32 D:b32, A:b32, B:b32, C:u32", (0xF0000000, 1, 36), 0x1F),
    ("shf.r.clamp.b32 D:b32, A:b32, B:b32, C:u32", (5, 7, 36), 7),
    ("bfe.s32 D:s32, A:s32, B:u32, C:u32", (0x80, 4, 4), ALL - 7),
    ("bfe.s32 D:s32, A:s32, B:u32, C:u32", (0x80000000, 40, 4), ALL),
    ("bfi.b32 D:b32, A:b32, B:b32, C:u32, E:u32", (0xFF, 0, 28, 8), 0xF0000000),
    ("bfind.s32 D:u32, A:s32", (ALL,), ALL),
    ("brev.b32 D:b32, A:b32", (6,), 0x60000000),
    ("prmt.b32 D:b32, A:b32, B:b32, C:b32", (0x33221180, 0x77665544, 0x7180), 0x7711FF80),
    *(
        (f"lop3.b32 D:b32, A:b32, B:b32, C:b32, {table}", (0xF0, 0xCC, 0xAA), table)
        for table in range(0, 256, 22)
    ),
    ("set.lt.f32.s32 D:f32, A:s32, B:s32", (ALL, 0), ONE),
    ("setp.ltu.f32 D:pred, A:f32, B:f32", (INFINITY + 1, 0), 1),
    ("setp.ne.f32 D:pred, A:f32, B:f32", (INFINITY + 1, 0), 0),
    ("vadd.u32.u32.u32.add D:u32, A:u32, B:u32, C:u32", (ALL, 2, 3), 4),
    ("vshl.u32.u32.u32.clamp.add D:u32, A:u32, B:u32, C:u32", (3, 4, 1), 49),
    ("add.rp.f32 D:f32, A:f32, B:f32", (ONE, 1), ONE + 1),
    ("sub.rm.f32 D:f32, A:f32, B:f32", (ONE, ONE), 0x80000000),
    ("mul.rz.f32 D:f32, A:f32, B:f32", (INFINITY - 1, 0x40000000), INFINITY - 1),
    ("add.rn.ftz.f32 D:f32, A:f32, B:f32", (1, 1), 0),
    ("mul.ftz.f32 D:f32, A:f32, B:f32", (0x800000, ONE - 1), 0),
    ("mul.rn.f32 D:f32, A:f32, B:f32", (0x800000, ONE - 1), 0x800000),
    ("mul.rn.ftz.f32 D:f32, A:f32, B:f32", (0x800001, ONE - 2), 0x800000),
    ("fma.rn.f32 D:f32, A:f32, B:f32, C:f32", (ONE + 1, ONE + 1, 0xBF800002), 0x28800000),
    ("div.rz.f32 D:f32, A:f32, B:f32", (ONE, 0x40400000), 0x3EAAAAAA),
    ("sqrt.rp.f32 D:f32, A:f32", (0x40000000,), 0x3FB504F4),
    ("min.f32 D:f32, A:f32, B:f32", (0, 0x80000000), 0x80000000),
    ("max.f32 D:f32, A:f32, B:f32", (INFINITY + 1, ONE), ONE),
    ("add.rn.f16x2 D:b32, A:b32, B:b32", (0x3C004000, 0x3C004000), 0x40004400),
    ("cvt.rni.s32.f32 D:s32, A:f32", (0x40200000,), 2),
    ("cvt.rzi.u32.f32 D:u32, A:f32", (0xBF800000,), 0),
    ("cvt.rzi.s32.f32 D:s32, A:f32", (INFINITY,), 0x7FFFFFFF),
    ("cvt.rn.f32.u64 D:f32, A:u64", ((1 << 60) + (1 << 36) + 1,), 0x5D800001),
    ("cvt.rn.bf16.f32 D:b16, A:f32", (0x3F818000,), 0x3F82),
    ("cvt.s8.s32 D:s32, A:s32", (0x180,), ALL - 127),
    ("cvt.sat.u8.s32 D:u32, A:s32", (300,), 255),
]


def compute(form, rows):
    return forms.results(run_kernel(Interpreter(), *forms.kernel(form, rows), 0))


@pytest.mark.parametrize(("form", "operands", "expected"), CASES)
def test_an_instruction_gives_the_value_that_the_isa_defines(form, operands, expected):
    assert compute(form, [operands]) == [expected]


def test_a_warp_computes_what_its_threads_would_alone():
    for form in forms.FORMS:
        if not any(word in form for word in ("sync", "bar.")):
            rows = forms.rows(form)[7::13][:3]
            assert compute(form, rows)[-1:] == compute(form, rows[-1:]), form


@given(st.floats(allow_nan=False, allow_infinity=False).filter(bool))
def test_exact_rounding_to_nearest_is_numpys(value):
    with numpy.errstate(over="ignore"):
        expected = int(numpy.float32(value).view(numpy.uint32))
    assert SINGLE.round(value.as_integer_ratio(), "rn") == expected
    assert DOUBLE.round(value.as_integer_ratio(), "rz") == struct.unpack("<Q", struct.pack("<d", value))[0]


@given(st.fractions(-(10**30), 10**30).filter(bool))
def test_directed_roundings_are_neighbours_on_either_side(value):
    low, high = (SINGLE.round(value.as_integer_ratio(), mode) for mode in ("rm", "rp"))
    assert Fraction(SINGLE.decode(low)) <= value <= Fraction(SINGLE.decode(high))
    assert abs(high - low) <= 1
