from reducer.passes.ptx.branches import decide_guards, unroll_loops
from tests.passes.ptx.support import kernel, opcodes, results

TEST = "ld.u32 %a, [%out]; setp.eq.u32 %p, %a, 0;"


def test_a_branch_goes_each_way():
    texts = results(decide_guards, kernel(f"{TEST} @%p bra $A; trap; $A: st.u32 [%out], 1;"))
    assert [opcodes(text) for text in texts] == [["ld", "st"], ["trap"]]


def test_no_loop_is_made_endless():
    assert not any(
        "bra" in text for text in results(decide_guards, kernel(f"$A: {TEST} st.u32 [%out], 0; @!%p bra $A;"))
    )


def test_one_iteration_stays():
    (text,) = results(unroll_loops, kernel(f"$A: {TEST} @%p bra $B; st.u32 [%out], 0; bra $A; $B:"))
    assert "bra $A" not in text
