from reducer.passes.ptx.jumps import fuse_jumps, guard_instead, redirect_jumps
from tests.passes.ptx.support import kernel, results, spelt

TEST = "ld.u32 %a, [%out]; setp.eq.u32 %p, %a, 0;"


def test_a_loop_tests_at_its_end():
    (text,) = results(fuse_jumps, kernel(f"$A: {TEST} @%p bra $B; st.u32 [%out], 0; bra $A; $B:"))
    assert spelt(text)[3:] == ["st.u32 [%out], 0;", "@!%p bra $A;"]


def test_a_guard_replaces_a_jump():
    (text,) = results(guard_instead, kernel(f"{TEST} @!%p bra $A; st.u32 [%out], 0; $A:"))
    assert spelt(text)[3:] == ["@%p st.u32 [%out], 0;"]


def test_a_jump_to_a_jump_is_cut_short():
    texts = results(redirect_jumps, kernel(f"$A: {TEST} membar.gl; @%p bra $B; ret; $B: bra $A;"))
    assert spelt(texts[0])[3:] == ["membar.gl;", "@%p bra $A;", "ret;"]
