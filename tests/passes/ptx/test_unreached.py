from reducer.passes.ptx.unreached import settle_guards, take_failing_way
from tests.passes.ptx.support import kernel, opcodes, results

BODY = """mov.u32 %a, %tid.x; setp.lt.u32 %p, %a, 1; @%p bra $A;
st.u32 [%out+4], 2; ret; $A: st.u32 [%out], 1;"""


def test_what_never_ran_goes():
    assert opcodes(results(settle_guards, kernel(BODY))[0]) == ["ld", "st"]


def test_threads_that_part_follow_the_failing_one():
    text = kernel(BODY, "k<<<1, 2>>>(u32[2] = 0)")
    assert not results(settle_guards, text)
    (result,) = results(take_failing_way, text, wrong_bytes=lambda: [(0, 4)])
    assert "[%out+4], 2" in result
    assert "bra" not in result
