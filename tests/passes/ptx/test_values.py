import pytest

from reducer.passes.ptx.values import use_constants, use_loads, use_parameters
from tests.passes.ptx.support import interpret, kernel, results

TEXT = kernel("add.u64 %out, %out, 4; ld.u32 %a, [%out]; not.b32 %b, %a; neg.s32 %c, %b; st.u32 [%out], %c;")


@pytest.mark.parametrize("source", [use_constants, use_parameters, use_loads])
def test_values_stay_and_addresses_are_left_alone(source):
    texts = results(source, TEXT)
    assert "neg" not in texts[0]
    assert any("neg" in text and "not" not in text for text in texts)
    assert all(interpret(text)[0] == interpret(TEXT)[0] and "add.u64" in text for text in texts)
