from tests.passes.c.support import check


def test_neighbours_share_their_type():
    check("join_declarations", "int a = 1; int *b; long c;", "int a = 1, *b; long c;")


def test_fields_do_too_unless_they_have_a_width():
    check("join_declarations", "struct S { int x; int y; int z : 1; };", "struct S { int x, y; int z : 1; };")


def test_a_local_joins_the_globals():
    check(
        "join_declarations",
        "int a; int main (void) { int b = 1; return a + b; }",
        "int a, b = 1; int main (void) { return a + b; }",
    )


def test_the_first_assignment_becomes_the_initialiser():
    check(
        "join_initialisers",
        "int f (int a) { int b, c = a; b = -c; return b; }",
        "int f (int a) { int c = a, b = -c; return b; }",
    )


def test_a_counter_is_declared_in_its_loop():
    check(
        "join_initialisers",
        "void f (int a) { int i; for (i = a; i; i--) f (i); }",
        "void f (int a) { for (int i = a; i; i--) f (i); }",
    )
