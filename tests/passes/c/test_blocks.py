from tests.passes.c.support import check


def test_either_branch_takes_the_place_of_an_if():
    check(
        "hoist_branches",
        "int a, b; int main (void) { if (!a) { b = 1; b++; } else b = 2; return b; }",
        "int b; int main (void) { b = 1; b++; return b; }",
        "int b; int main (void) { b = 2; return b; }",
    )


def test_a_case_loses_its_break():
    check(
        "hoist_branches",
        "int b; int main (void) { switch (b) { case 1: b = 2; break; } return b; }",
        "int b; int main (void) { b = 2; return b; }",
    )


def test_braces_stay_where_a_name_or_an_else_needs_them():
    check("drop_braces", "int f (int a) { { int a = 1; f (a); } return a; }")
    check("drop_braces", "void f (int a) { if (a) { if (a > 1) f (0); } else f (1); }")


def test_a_pragma_stays_above_what_the_braces_held():
    check(
        "drop_braces",
        "void f (void) {\n#pragma omp target\n{ f (); } }",
        "void f (void) {\n#pragma omp target\nf (); }",
    )
