from tests.passes.c.support import check, check_first


def test_what_never_ran_goes_but_for_the_check():
    check_first(
        "delete_unreached",
        """int a, b; void f (void) { b = 9; }
        int main (void) { if (a) f (); else b = 1; if (!a) b++; if (b != 2) __builtin_abort (); }""",
        "int b; int main (void) { b = 1; b++; if (b != 2) __builtin_abort (); }",
    )


def test_nothing_is_observed_where_nothing_runs():
    check("delete_unreached", "int a; int main (void) { if (a) a++; }", runs=False)
