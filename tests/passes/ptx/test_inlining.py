from reducer.passes.ptx.inlining import inline_calls
from tests.passes.ptx.support import interpret, opcodes, results, sample


def test_all_calls_are_inlined_in_turn():
    text = original = sample("gcc.ptx")
    while texts := results(inline_calls, text):
        assert all(len(opcodes(each)) < len(opcodes(text)) for each in texts)
        text = texts[0]
    assert ".func" not in text
    assert interpret(text) == interpret(original)
