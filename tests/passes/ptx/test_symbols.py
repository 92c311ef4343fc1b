from reducer.passes.ptx.symbols import delete_symbols, delete_unused_symbols, keep_one_function
from tests.passes.ptx.support import HEADER, interpret, kernel, results, sample


def test_unused_symbols_go_with_their_marks():
    before = """// BEGIN GLOBAL FUNCTION DECL: f\n.func f;\n.global .u32 used, unused;
    .global .u64 table = g; .func f { call g; } .func g { call f; }"""
    text = results(delete_unused_symbols, kernel("st.global.u32 [used], 1;", before=before))[0]
    assert not any(word in text for word in ("BEGIN", ".func", "unused", "table"))
    assert ".global .u32 used;" in text


def test_a_function_goes_with_its_calls():
    texts = [
        text for text in results(delete_symbols, sample("gcc.ptx")) if "never" not in text and "sum" in text
    ]
    assert texts
    assert interpret(texts[-1]) == interpret(sample("gcc.ptx"))


def test_one_function_is_kept_with_what_it_calls():
    texts = results(keep_one_function, HEADER + ".func a { ret; }\n.func b { call a; }\n.func c { trap; }\n")
    assert HEADER + ".func c { trap; }\n" in texts
    assert HEADER + ".func a { ret; }\n.func b { call a; }\n" in texts


def test_a_mark_inside_a_function_is_deleted_once():
    text = kernel("", before=".func f {\n// BEGIN FUNCTION DEF: f\nret; }")
    assert results(delete_unused_symbols, text) == [kernel("").replace("64\n\n", "64\n", 1)]
