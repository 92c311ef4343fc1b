from tests.passes.c.support import check, check_first


def test_constant_arguments_become_globals_before_they_are_folded():
    check(
        "inline_functions",
        "int f (int a) { return -a; } int main (void) { return 2 * f (3); }",
        "int a = 3; int main (void) { return 2 * -a; }",
        "int a = 3; int main (void) { a = -a; return 2 * a; }",
        "int main (void) { return 2 * -3; }",
    )


def test_a_body_is_inlined_beneath_the_pragma_of_its_call():
    check(
        "inline_functions",
        "int f (int a) { a++; return a; }\nvoid g (int b) {\n#pragma omp target\nb = f (b); }",
        "void g (int b) {\n#pragma omp target\n{ int a = b; a++; b = a; } }",
    )


def test_a_constant_argument_takes_the_place_of_its_parameter():
    check_first(
        "delete_parameters",
        "int f (int, int); int f (int a, int b) { return a - b; } int g (int c) { return f (3, c); }",
        "int f (int); int f (int b) { return 3 - b; } int g (int c) { return f (c); }",
    )


def test_an_unused_result_goes():
    check(
        "delete_results",
        "int a; int f (void) { return a++; } int main (void) { f (); return a; }",
        "int a; void f (void) { a++; } int main (void) { f (); return a; }",
    )


def test_empty_lists_lose_their_void():
    check("empty_parameter_lists", "int main (int argc, char **argv) { }", "int main (void) { }")
    check("empty_parameter_lists", "int main (void) { }", "int main () { }")


def test_an_old_style_definition_gets_a_prototype():
    check(
        "write_prototypes",
        "int f (a, b, c) char *b, c; { return a + *b + c; }",
        "int f (int a, char *b, char c) { return a + *b + c; }",
    )
