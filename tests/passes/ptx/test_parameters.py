from reducer.passes.ptx.parameters import delete_parameters, delete_results
from tests.passes.ptx.support import interpret, kernel, opcodes, results

CALLEE = ".func (.param .u32 r) f(.param .u32 x) { st.param.u32 [r], 1; ret; }"
TEXT = kernel(
    "{ .param .u32 y; .param .u32 z; st.param.u32 [y], 1; call (z), f, (y); } st.u32 [%out], 1;",
    before=CALLEE,
)


def test_an_argument_goes_with_its_parameter():
    (text,) = results(delete_parameters, TEXT)
    assert "call (z), f;" in text
    assert "[y]" not in text
    assert interpret(text) == interpret(TEXT)


def test_the_launch_follows_the_kernel():
    text = kernel("", "k<<<1, 1>>>(u32[1] = 0, u32 = 5)").replace("out)", "out, .param .u32 n)")
    assert "k<<<1, 1>>>(u32[1] = 0)\n" in results(delete_parameters, text)[0]


def test_a_result_that_nobody_reads_goes():
    (text,) = results(delete_results, TEXT)
    assert opcodes(text)[0] == "ret"
    assert "call f, (y);" in text
