import pytest

from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.parser import parse
from tests.conftest import EXAMPLES

START = ".reg .b32 %r<3>; .reg .pred %p, %q; .reg .v2 .b32 %v; setp.eq.u32 %p, %tid.x, 0;"
USE = "st.u32 [8], %r1;"


@pytest.mark.parametrize(
    ("body", "unset"),
    [
        (USE, "%r1"),
        (f"mov.u32 %r1, 1; {USE}", ""),
        (f"ret; {USE}", ""),
        (f"@%p bra $A; mov.u32 %r1, 1; $A: {USE}", "%r1"),
        (f"@%p bra $A; mov.u32 %r1, 1; bra $B; $A: mov.u32 %r1, 2; $B: {USE}", ""),
        (f"$A: {USE} mov.u32 %r1, 1; @%p bra $A;", "%r1"),
        (f"@%p mov.u32 %r1, 1; {USE}", "%r1"),
        (f"@%p mov.u32 %r1, 1; @%p {USE}", ""),
        (f"@%p mov.u32 %r1, 1; @!%p {USE}", "%r1"),
        (f"@%p mov.u32 %r1, 1; @!%p mov.u32 %r1, 2; {USE}", ""),
        (f"@%p mov.u32 %r1, 1; not.pred %p, %p; @%p {USE}", "%r1"),
        (f"@%p mov.u32 %r1, 1; not.pred %p, %p; @!%p mov.u32 %r1, 2; {USE}", "%r1"),
        ("@%q ret;", "%q"),
        (f"{{ .reg .b32 %r1; mov.u32 %r1, 1; }} {USE}", "%r1"),
        (f"mov.u32 %r1, 1; {{ .reg .b32 %r1; {USE} }}", "%r1"),
        (f"{{ bra $A; $A: }} mov.u32 %r1, 1; $A: {USE}", ""),
        (f"$T: .branchtargets $A, $B; brx.idx 0, $T; $A: mov.u32 %r1, 1; $B: {USE}", "%r1"),
        ("addc.u32 %r1, 1, 2;", "CC.CF"),
        ("add.cc.u32 %r0, 1, 2; addc.u32 %r1, 1, 2;", ""),
        ("{ .param .u32 a; call f, (a); }", "a"),
        (
            "{ .param .u32 a; .param .u32 b; st.param.u32 [a], 1; call (b), f, (a); ld.param.u32 %r1, [b]; }",
            "",
        ),
        ("mov.u32 %v.x, 1; mov.u32 %v.y, 1; st.v2.u32 [8], %v;", ""),
        (f"future.op %r1, 1; {USE}", ""),
        ("ld.param.u32 %r1, [n];", ""),
        ("wgmma.mma_async {%r1}, 0, 0, 1;", "%r1"),
        ("tcgen05.dealloc.b32 %r1, 32;", "%r1"),
    ],
)
def test_unset_reads(body, unset):
    module = parse(f".func f() {{ ret; }} .entry k(.param .u32 n) {{ {START} {body} }}")
    assert unset_reads(module) == {f"k:{name}" for name in unset.split()}


def test_a_result_must_be_set():
    assert unset_reads(parse(".func (.reg .b32 %out) f() { ret; }")) == {"f:%out"}


def test_only_one_example_reads_an_unset_register():
    found = {path.name: unset_reads(parse(path.read_text())) for path in EXAMPLES.glob("*/*.ptx")}
    assert {name: reads for name, reads in found.items() if reads} == {"uninitialised.ptx": {"k:%v"}}
