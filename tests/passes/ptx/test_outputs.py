from reducer.passes.ptx.outputs import keep_wrong_store, store_earlier_value
from tests.passes.ptx.support import interpret, kernel, opcodes, results

TEXT = kernel(
    """ld.u32 %a, [%out]; not.b32 %b, %a; st.u32 [%out], %b;
    add.u32 %a, %a, 1; add.u32 %a, %a, %a; add.u32 %a, %a, 3; st.u32 [%out+4], %a;"""
)


def test_only_the_wrong_store_stays():
    (text,) = results(keep_wrong_store, TEXT, wrong_bytes=lambda: [(0, 5)])
    assert opcodes(text) == ["ld", "ld", "add", "add", "add", "st"]


def test_each_earlier_value_is_stored_in_turn():
    texts = results(store_earlier_value, TEXT, wrong_bytes=lambda: [(0, 4)])
    assert sorted(interpret(text)[0][4] for text in texts) == [8, 16]
