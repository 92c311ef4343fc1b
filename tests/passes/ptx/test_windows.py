from reducer.passes.ptx.windows import fix_input, keep_cone, keep_part_of_path, keep_part_of_slice
from tests.passes.ptx.support import interpret, kernel, opcodes, results, sample, spelt

CHAIN = kernel(
    """ld.u32 %a, [%out]; sub.cc.u32 %b, %a, 9; subc.u32 %c, %a, 1; popc.b32 %d, %a; st.u32 [%out+4], %d;
    mul.lo.u32 %c, %c, %a; st.u32 [%out], %c; ret;"""
)


def first_byte():
    return [(0, 0)]


def test_every_window_computes_what_its_steps_did():
    texts = results(keep_part_of_slice, CHAIN, wrong_bytes=first_byte)
    last_words = {int.from_bytes(interpret(text)[0][-4:], "little") for text in texts}
    assert last_words == {5, 35}
    assert not any("popc" in text for text in texts)
    assert all("sub.cc" in text for text in texts if "subc" in text)


def test_without_wrong_bytes_the_whole_path_counts():
    assert not results(keep_part_of_slice, CHAIN)
    assert any("popc" in text for text in results(keep_part_of_path, CHAIN))


def test_known_operations_pick_the_windows():
    texts = results(keep_part_of_slice, CHAIN, wrong_bytes=first_byte, operations=("mul.lo.u32",))
    assert texts
    assert all("mul.lo.u32" in text for text in texts)


def test_a_slice_leads_through_calls_and_memory():
    text = sample("gcc.ptx")
    windows = results(keep_part_of_slice, text, wrong_bytes=first_byte)
    assert any("neg.s16" in each for each in windows)
    assert any(interpret(each)[0][-4:] == interpret(text)[0] for each in windows)
    assert not any("call" in opcodes(each) for each in windows)


def test_a_constant_stays_one_unless_it_depends_on_the_way_taken():
    body = "ld.u32 %a, [%out]; mov.u32 %b, 77; {} xor.b32 %c, %a, %b; st.u32 [%out], %c;"
    choice = "setp.eq.u32 %p, %a, 7; @%p bra $A; mov.u32 %b, 1; $A:"
    for between, is_constant in (("", True), (choice, False)):
        first = results(keep_part_of_slice, kernel(body.format(between)), wrong_bytes=first_byte)[0]
        assert any(each.endswith(", 77;") for each in spelt(first)) == is_constant


def test_cones_skip_what_lies_between():
    assert any("subc" in text and "mul" in text and "popc" not in text for text in results(keep_cone, CHAIN))


def test_an_input_becomes_a_constant():
    assert any("popc.b32 %r2, 7;" in spelt(text) for text in results(fix_input, CHAIN))
