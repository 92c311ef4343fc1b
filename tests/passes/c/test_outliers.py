from tests.passes.c.support import check, check_first

TEXT = f"""int f (int a) {{ {"a = a * 3;" * 8} return a; }}
int g (int a) {{ {"a = a * 3;" * 4} a = __builtin_ffs (a); {"a = a * 3;" * 4} return a + 1; }}"""


def test_the_most_unusual_statement_is_tried_alone():
    check_first("keep_unusual_statement", TEXT, "int g (int a) { return __builtin_ffs (a); }", runs=False)


def test_a_wrong_value_says_nothing_about_what_is_unusual():
    check("keep_unusual_statement", TEXT)
