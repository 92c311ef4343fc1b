from tests.passes.c.support import check, check_first


def test_an_operand_gets_the_parentheses_that_it_needs():
    check(
        "hoist_operands",
        "int a, b; int f (void) { return 2 * -(a + b); }",
        *(f"int a, b; int f (void) {{ return {each}; }}" for each in ("-(a + b)", "2 * (a + b)")),
        "int a; int f (void) { return 2 * -a; }",
        "int b; int f (void) { return 2 * -b; }",
    )


def test_a_cast_to_a_typedef_is_no_subtraction():
    check_first(
        "hoist_operands",
        "typedef short T; int a; int f (void) { return (T) -a; }",
        "int a; int f (void) { return -a; }",
    )


def test_a_pointer_does_not_stand_for_a_number():
    check("hoist_operands", "int *p; int f (void) { return *p; }")


def test_a_negated_condition_is_read_whole():
    check(
        "hoist_operands",
        "void f (int a) { if (!a) f (a); }",
        "void f (int a) { if (a) f (a); }",
    )


def test_the_frame_of_a_check_stays():
    text = "int a; int main (void) { if (a != 12345) __builtin_abort (); }"
    check("hoist_operands", text)
    check("shorten_literals", text)


def test_an_expression_becomes_a_constant():
    check_first("make_constants", "int f (int a) { return a * a; }", "int f (void) { return 1; }")


def test_idle_casts_and_parentheses_go_at_once():
    check(
        "drop_punctuation",
        "long f (int a, long b) { b = (long) a; return ((a + b)) * (a) + (a * b); }",
        "long f (int a, long b) { b = a; return (a + b) * a + a * b; }",
    )


def test_a_compound_assignment_becomes_a_plain_one():
    check(
        "simplify_assignments",
        "int f (int a) { int b = 1; b += a; return b; }",
        "int f (int a) { int b; b = a; return b; }",
    )
