from reducer.passes.ptx.operands import drop_suffixes, forward_operands, propagate_copies, replace_operands
from tests.passes.ptx.support import kernel, results, spelt

TEXT = kernel("ld.u32 %a, [%out]; not.b32 %b, %a; add.u32 %c, %a, %b; st.volatile.u32 [%out+4], %c;")


def test_chains_of_copies_go_at_once():
    body = (
        ".reg .b64 %to; cvta.to.global.u64 %to, %out; mov.u32 %a, 5; mov.u32 %b, %a; st.global.u32 [%to], %b;"
    )
    assert spelt(results(propagate_copies, kernel(body))[0])[1:] == ["st.global.u32 [%out], 5;"]


def test_an_operand_is_forwarded():
    assert ["ld.u32 %a, [%out];", "st.volatile.u32 [%out+4], %a;"] in [
        spelt(text)[1:] for text in results(forward_operands, TEXT)
    ]


def test_operands_get_plainer():
    lines = {line for text in results(replace_operands, TEXT) for line in spelt(text)}
    assert {"add.u32 %c, %a, 0;", "add.u32 %c, %a, %a;", "st.volatile.u32 [%out], %c;"} <= lines


def test_hints_go():
    assert spelt(results(drop_suffixes, TEXT)[0])[-1] == "st.u32 [%out+4], %c;"
