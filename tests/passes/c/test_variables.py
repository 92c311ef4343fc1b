from tests.passes.c.support import check


def test_a_value_is_inlined_as_it_is_and_then_converted():
    check(
        "inline_variables",
        "int f (int a) { short b = a + 1; return b * 2; }",
        "int f (int a) { return (a + 1) * 2; }",
        "int f (int a) { return (short) (a + 1) * 2; }",
    )


def test_nothing_moves_over_a_change_of_its_operands():
    check("inline_variables", "int f (int a) { int b = a; a++; return a * b; }")


def test_a_global_that_is_never_written_becomes_its_value():
    check("inline_constants", "int a = 3; int f (void) { return a; }", "int f (void) { return 3; }")


def test_a_copy_is_merged_with_its_source():
    check(
        "merge_variables",
        "int f (int a) { int b = a; b++; return b; }",
        "int f (int a) { a++; return a; }",
    )


def test_a_structure_becomes_a_compound_literal():
    check(
        "inline_records",
        "struct S { int x; }; struct S f (void) { struct S s = { 1 }; return s; }",
        "struct S { int x; }; struct S f (void) { return (struct S) { 1 }; }",
    )
