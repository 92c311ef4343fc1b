from reducer.passes.ptx.instructions import delete_dead_code, delete_effects, delete_instructions
from tests.passes.ptx.support import kernel, opcodes, results

TEXT = kernel("ld.u32 %a, [%out]; not.b32 %b, %a; future.op.x %c, [%out, {%a}], 1 << 2; st.u32 [%out], %a;")


def test_an_unknown_instruction_is_never_dead():
    (text,) = results(delete_dead_code, TEXT)
    assert opcodes(text) == ["ld", "ld", "future", "st"]


def test_an_unknown_instruction_is_kept_or_deleted_whole():
    texts = results(delete_instructions, TEXT) + results(delete_effects, TEXT)
    assert {text.count("future.op.x %c, [%out, {%a}], 1 << 2;") for text in texts} == {0, 1}
    assert all(("future" in text) == ("1 << 2" in text) for text in texts)
