from tests.passes.c.support import check, check_first, results, spaced


def test_the_values_at_a_point_become_arguments():
    check(
        "cut_upstream",
        """int f (int a) { int b; b = a << 15; b = -b; return b + a; }
        int main (void) { return f (1); }""",
        "int f (int b, int a) { return b + a; } int main (void) { return f (-32768, 1); }",
        "int f (int b, int a) { b = -b; return b + a; } int main (void) { return f (0x8000, 1); }",
    )


def test_each_turn_of_a_loop_is_a_point():
    text = """int f (int a) { for (int i = 0; i < 2; i++) a *= 3; return a; }
    int main (void) { return f (1); }"""
    turns = [
        f"int f (int a) {{ {{ a *= 3; }} return a; }} int main (void) {{ return f ({a}); }}" for a in (1, 3)
    ]
    assert list(map(spaced, results("cut_upstream", text)[1:3])) == list(map(spaced, turns))


def test_in_main_they_become_globals():
    check_first(
        "cut_upstream",
        "int main (void) { short a = 2; a *= a; return -a; }",
        "short a = 4; int main (void) { return -a; }",
    )


def test_an_expression_becomes_an_argument():
    check_first(
        "hide_values",
        "int f (int a) { a = a * a + a * 7; return -a; } int main (void) { return f (2); }",
        "int f (int b, int a) { a = b; return -a; } int main (void) { return f (18, 2); }",
    )
