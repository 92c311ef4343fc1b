from tests.passes.c.support import check, check_first


def test_line_markers_and_unused_macros_go():
    check_first("delete_lines", '# 1 "a.c"\n#define A 1\n#define B 2\nint a = B;', "#define B 2\nint a = B;")


def test_one_branch_of_a_conditional_is_kept():
    check("resolve_conditionals", "#if A\nint a;\n#else\nint b;\n#endif\n", "", "int a;", "int b;")


def test_simple_macros_are_expanded():
    check(
        "expand_macros",
        "#define N 4\n#define TWICE(x) (x + x)\nint a = TWICE (N);",
        "#define TWICE(x) (x + x)\nint a = TWICE (4);",
        "#define N 4\nint a = (N + N);",
    )


def test_a_macro_that_is_tested_stays():
    check("expand_macros", "#define N 4\n#ifdef N\nint a = N;\n#endif\n")
