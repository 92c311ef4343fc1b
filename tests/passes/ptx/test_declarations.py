from reducer.passes.ptx.declarations import delete_declarations
from tests.passes.ptx.support import kernel, results


def test_all_that_is_unused_goes_at_once():
    body = "$A:\n.local .b8 stack[8];\n{\nmov.u32 %b, 1;\n}\n{ .reg .b32 %a; mov.u32 %a, %b; }\nbra $B;\n$B:"
    text = results(delete_declarations, kernel(body))[0]
    assert ".reg .b32 %b; .reg .b64 %out;" in text
    assert "[out];\nmov.u32 %b, 1;\n{ .reg .b32 %a; mov.u32 %a, %b; }\nbra $B;\n$B:" in text
