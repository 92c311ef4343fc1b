"""Undefined behaviour and latitude within one thread."""

import pytest

from interestingness.core.outcome import Ending
from interestingness.device.execution import run_kernel
from interestingness.interpreter.addresses import find_dependence
from interestingness.interpreter.findings import CannotJudge, Severity
from tests.interpreter.support import launch_of, run

STORE = " st.u32 [%out], %r0;"
LOCAL = ".local .align 8 .b8 a[6]; "
SQUARE = "mov.f32 %f0, 0f3F800800; mul.f32 %f1, %f0, %f0; "


@pytest.mark.parametrize(
    ("body", "kind", "line"),
    [
        ("add.u32 %r0, %r1, 1;" + STORE, "unset-register", "add.u32"),
        ("addc.u32 %r0, %t, 1;" + STORE, "unset-register", "addc.u32"),
        ("and.b32 %r0, %r1, 1;" + STORE, "unset-register", "and.b32"),
        ("@%p0 bra end; st.u32 [%out], 1; end: ret;", "unset-register", "@%p0"),
        ("@%p0 st.u32 [%out], 1;", "unset-register", "@%p0"),
        ("mov.u32 %r0, 1; @%p0 bra end; mov.u32 %r0, 2; end:" + STORE, "unset-register", "@%p0"),
        ("and.b64 %d0, %d1, 4; add.u64 %d0, %d0, %out; ld.u32 %r0, [%d0];", "unset-register", "and.b64"),
        (LOCAL + "st.local.u16 [a], 1; ld.local.u32 %r0, [a];" + STORE, "unset-memory", "ld.local"),
        (".shared .u32 s; ld.shared.u32 %r0, [s];" + STORE, "unset-memory", "ld.shared"),
        (LOCAL + "st.local.u16 [a+4], 1; ld.local.u32 %r0, [a+4];" + STORE, "out-of-bounds", "ld.local"),
        ("div.u32 %r0, 1, %t;", "division-by-zero", "div.u32"),
        (SQUARE + "add.f32 %r0, %f1, -1.0;" + STORE, "fusing", "mul.f32"),
        (SQUARE + "neg.f32 %f1, %f1; add.f32 %r0, 1.0, %f1;" + STORE, "fusing", "mul.f32"),
        (
            "mov.b32 %r1, 0x3C09; mul.f16x2 %r1, %r1, %r1; mov.b32 %r2, 0xBC12; "
            "add.f16x2 %r0, %r1, %r2;" + STORE,
            "fusing",
            "mul.f16x2",
        ),
        ("ex2.approx.f32 %r0, 0.3;" + STORE, "approximation", "ex2"),
        ("div.rn.f32 %r0, 0.0, 0.0;" + STORE, "nan-payload", "div.rn"),
        ("mov.u32 %r0, %clock;" + STORE, "clock", "mov.u32 %r0"),
    ],
)
def test_a_doubt_that_reaches_a_result_is_reported_where_it_arose(body, kind, line):
    result = run(body)
    assert result.faults == [kind]
    assert result.line_of(result.machine.findings[0]).startswith(line)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "setp.eq.u32 %p0, %r1, 0; mov.pred %p1, 0; and.pred %p0, %p0, %p1; selp.u32 %r0, 1, 2, %p0;",
            2,
        ),
        ("mad.lo.u32 %r0, %r1, %t, 7;", 7),
        ("selp.u32 %r0, 5, 5, %p0;", 5),
        ("and.b32 %r0, %r1, 0xff00; or.b32 %r0, %r0, 3; add.u32 %r0, %r0, 1; and.b32 %r0, %r0, 255;", 4),
        ("or.b32 %r1, %r1, 1; set.ne.u32.u32 %r0, %r1, 0;", 0xFFFFFFFF),
        ("shr.u32 %r1, %r1, 24; set.gt.u32.s32 %r0, %r1, 255;", 0),
        ("mov.u32 %r0, 9; @%p0 bra end; setp.eq.u32 %p1, %t, 0; @%p1 bra end; mov.u32 %r0, 1; end:", 9),
        (
            LOCAL
            + "st.local.u32 [a], %r1; st.local.u8 [a], 6; ld.local.u32 %r0, [a]; and.b32 %r0, %r0, 255;",
            6,
        ),
    ],
)
def test_an_unset_read_that_cannot_matter_is_harmless(body, expected):
    result = run(body + STORE)
    assert result.words[0] == expected
    assert [each.severity for each in result.machine.findings] == [Severity.HARMLESS]
    assert any(name in result.machine.findings[0].message for name in ("%r1", "%p0"))


@pytest.mark.parametrize(
    "body",
    [
        SQUARE + "add.rn.f32 %r0, %f1, -1.0;",
        SQUARE + "mov.b32 %r0, %f1;",
        SQUARE + "add.f32 %f2, %f1, -1.0; set.lt.u32.f32 %r0, %f2, 0.01;",
        "mul.f32 %f1, 1.5, 2.0; add.f32 %r0, %f1, 0.1;",
        "sin.approx.f32 %f0, 0.5; set.gt.u32.f32 %r0, %f0, 0.4;",
        "div.rn.f32 %f0, 0.0, 0.0; set.nan.u32.f32 %r0, %f0, %f0;",
        LOCAL + "st.local.u8 [a+4], 1; ld.local.u32 %r0, [a+4]; and.b32 %r0, %r0, 255;",
    ],
)
def test_a_choice_that_changes_no_result_is_no_finding(body):
    assert run(body + STORE).machine.findings == []


@pytest.mark.parametrize(
    ("body", "kind", "detail"),
    [
        ("ld.u32 %r0, [%out+2];", "misaligned", "CUDA_ERROR_MISALIGNED_ADDRESS"),
        ("ld.v2.u32 {%r0, %r1}, [%out+4];", "misaligned", "CUDA_ERROR_MISALIGNED_ADDRESS"),
        ("ld.u32 %r0, [%out+8];", "out-of-bounds", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("st.u32 [%out+-4], 1;", "out-of-bounds", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (LOCAL + "st.local.u32 [a+4], 1;", "out-of-bounds", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("ld.shared.u32 %r0, [%out];", "out-of-bounds", "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (
            LOCAL + "cvta.local.u64 %d0, a; st.local.u8 [%d0], 1;",
            "out-of-bounds",
            "CUDA_ERROR_ILLEGAL_ADDRESS",
        ),
        (
            LOCAL + "cvta.local.u64 %d0, a; st.global.u8 [%d0], 1;",
            "out-of-bounds",
            "CUDA_ERROR_ILLEGAL_ADDRESS",
        ),
        ("call %out;", "bad-call", "CUDA_ERROR_INVALID_PC"),
    ],
)
def test_a_bad_access_is_a_fault(body, kind, detail):
    result = run(body)
    assert (result.outcome.ending, result.outcome.detail, result.faults) == (Ending.FAULT, detail, [kind])


@pytest.mark.parametrize(
    "body",
    [
        "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; bra again;",
        "again: ld.volatile.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra again;",
        "mov.u32 %r0, 0; again: xor.b32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 2; @%p0 bra again;",
    ],
)
def test_a_loop_that_cannot_end_is_a_hang(body):
    result = run(body)
    assert (result.outcome.ending, result.faults) == (Ending.HANG, ["endless-loop"])


def test_a_long_loop_is_run_or_not_judged():
    body = "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 3; setp.lt.u32 %p0, %r0, 60000; @%p0 bra again;" + STORE
    assert run(body).words[0] == 60000
    with pytest.raises(CannotJudge, match="too long"):
        run(body, budget=20_000)


def test_an_unknown_instruction_matters_only_when_it_is_reached():
    body = "setp.eq.u32 %p0, %t, 0; @%p0 bra end; frobnicate.b32 %r0; end: ret;"
    assert run(body).outcome.succeeded
    with pytest.raises(CannotJudge, match="frobnicate"):
        run(body, threads=2)


@pytest.mark.parametrize(
    "body", ["mov.u32 %x, 1;", "mov.u32 %r0, %r8;", "bra nowhere;", "call missing;", "{"]
)
def test_invalid_ptx_is_refused(body):
    assert run(body).outcome.ending is Ending.JIT_ERROR


@pytest.mark.parametrize(
    ("body", "depends"),
    [
        ("st.u64 [%out], %out;", True),
        ("shr.u64 %d0, %out, 32; st.u32 [%out], %d0;", True),
        ("cvt.u32.u64 %r0, %out; and.b32 %r0, %r0, 0xfff;" + STORE, True),
        (".shared .u32 s; mov.u32 %r0, s;" + STORE, True),
        (LOCAL + "mov.u32 %r0, a;" + STORE, True),
        ("sub.u64 %d0, %mine, %out; st.u64 [%out], %d0;", False),
    ],
)
def test_a_result_that_depends_on_an_address_is_found(body, depends):
    first = run(body)
    finding = find_dependence(
        lambda machine: run_kernel(machine, first.text, launch_of(), 0), first.outcome, first.machine.steps
    )
    assert (finding and finding.kind) == ("address" if depends else None)
