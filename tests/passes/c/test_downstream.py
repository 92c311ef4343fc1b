from tests.passes.c.support import check, check_first


def test_each_value_is_returned_in_turn_with_only_what_it_needs():
    check(
        "cut_downstream",
        """int f (int a, int b) { a = -a; if (a) b = b * b; return a ^ b; }
        int main (void) { return f (1, 2); }""",
        "int f (int a) { return -a; } int main (void) { return f (1); }",
        "int f (int a, int b) { a = -a; if (a) b = b * b; return b; } int main (void) { return f (1, 2); }",
    )


def test_a_checksum_becomes_a_check_of_one_value():
    check_first(
        "cut_downstream",
        "int g; int main (void) { int a, h; a = -g; h = a * 33; if (h != 7) __builtin_abort (); }",
        "int g; int main (void) { int a; a = -g; if (a != 7) __builtin_abort (); }",
    )


def test_a_global_is_printed_in_the_place_of_a_hash():
    check_first(
        "check_globals",
        'int a, h; int main (void) { a = 1; h = a * 33; __builtin_printf ("%d", h); }',
        'int a; int main (void) { a = 1; __builtin_printf ("%d", a); }',
    )
