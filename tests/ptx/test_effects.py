import pytest

from interestingness.ptx import effects
from interestingness.ptx.parser import parse_instruction


@pytest.mark.parametrize(
    ("text", "written", "read", "is_pure"),
    [
        ("@!%p add.u32 %a, %b, %b;", "%a", "%b %p", True),
        ("setp.lt.s32 %p|_, %a, 1;", "%p", "%a", True),
        ("ld.v2.u32 {%a, %b}, [%c+8];", "%a %b", "%c", True),
        ("ld.volatile.u32 %a, [x];", "%a", "x", False),
        ("st.u32 [%a], %b;", "", "%a %b", False),
        ("vadd.u32.u32.u32 %a, %b.b0, %c.h1;", "%a", "%b %c", True),
        ("bar.sync %a, %b;", "", "%a %b", False),
        ("bar.red.or.pred %p, 0, %q;", "%p", "%q", False),
        ("call (r), f, (a);", "r", "f a", False),
        ("call %f, (a), proto;", "", "%f a proto", False),
        ("bra $L;", "", "$L", False),
        ("tex.1d.v2.f32.s32 {%a, %b}, [%t, {%i}];", "%a %b", "%t %i", False),
        ("cp.async.ca.shared.global [%a], [%b], 4;", "", "%a %b", False),
    ],
)
def test_effects(text, written, read, is_pure):
    instruction = parse_instruction(text)
    assert effects.writes(instruction) == tuple(written.split())
    assert effects.reads(instruction) == tuple(read.split())
    assert effects.is_pure(instruction) == is_pure
    assert effects.is_known(instruction) == (instruction.opcode not in ("tex", "cp"))


def test_rewiring_keeps_selectors_signs_and_offsets():
    instruction = parse_instruction("@!%p op.x {%a, _}, [%a+4], -%b.h0;")
    assert str(effects.rewire(instruction, str.upper)) == "@!%P op.x {%a, _}, [%A+4], -%B.h0;"
