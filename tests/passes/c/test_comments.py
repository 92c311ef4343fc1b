from tests.passes.c.support import check, results


def test_comments_go_together_and_then_alone():
    check("delete_comments", "/* a */ int a; // b\n", "int a;", "int a; // b", "/* a */ int a;")


def test_a_string_holds_no_comment():
    check("delete_comments", 'char *a = "/* a */";')


def test_tokens_stay_apart():
    assert results("delete_comments", "int/**/a;") == ["int a;"]
