from reducer.passes.ptx.buffers import clear_arguments, shorten_buffers
from tests.passes.ptx.support import kernel, results

TEXT = kernel("st.u32 [%out+8], 1;", "k<<<1, 1>>>(u32[100] = 0x55)")


def test_a_buffer_ends_with_its_last_use():
    assert "(u32[3] = 85)" in results(shorten_buffers, TEXT)[0]


def test_no_buffer_is_shortened_unless_the_interpreter_judges():
    assert not results(shorten_buffers, TEXT.replace("st.u32", "future.u32"))


def test_a_buffer_is_cleared():
    assert "(u32[100] = 0)" in results(clear_arguments, TEXT)[0]
