from tests.passes.c.support import check_first, results


def test_an_expression_becomes_the_value_seen_in_its_type():
    check_first(
        "use_values_seen",
        "unsigned long a = 3; int b; int main (void) { return b < a * a; }",
        "int b; int main (void) { return b < 9ul; }",
    )


def test_a_value_that_changes_late_is_no_constant():
    text = "int main (void) { int s = 0; for (int i = 0; i < 1000; i++) s |= i / 999; return s; }"
    assert results("use_values_seen", text) == ["int main (void) { return 1; }"]
