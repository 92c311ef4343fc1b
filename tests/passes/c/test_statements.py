from tests.passes.c.support import check, check_first, results, spaced


def test_what_fed_a_statement_goes_with_it():
    check(
        "delete_statements",
        "int g; void f (int a) { int b; b = a + 1; g = b; }",
        "void f (void) { }",
        "int g; void f (void) { int b = 0; g = b; }",
        "void f (void) { }",
        runs=False,
    )


def test_a_pragma_belongs_to_its_statement():
    text = "void g (int);\nvoid f (void) {\n#pragma omp parallel\ng (1);\ng (2); }"
    assert spaced("void g (int); void f (void) { g (2); }") in map(spaced, results("delete_statements", text))


def test_no_function_loses_its_result():
    check("delete_statements", "int f (int a) { if (a) return 1; else return 2; }")


def test_a_return_that_cannot_be_reached_may_go():
    text = "int f (void) { return 1; return 2; }"
    check("delete_statements", text, "int f (void) { return 2; }", "int f (void) { return 1; }")


def test_the_last_abort_goes_only_by_its_own_pass():
    text = "int a; int main (void) { if (a) __builtin_abort (); }"
    check("delete_statements", text)
    check("delete_checks", text, "int main (void) { }")


def test_code_that_was_dead_before_stays():
    check_first(
        "delete_statements",
        "void g (void); int f (int a) { int b = a; g (); return 1; }",
        "int f (int a) { int b = a; return 1; }",
    )


def test_a_label_takes_its_jumps_along():
    text = "void g (void); void f (int a) { if (a) goto end; g (); end: g (); }"
    assert not [each for each in results("delete_statements", text) if "goto" in each and "end:" not in each]
