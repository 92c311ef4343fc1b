from tests.passes.c.support import check, check_first

TWO = """int f (int a) { return a; }
int g (int a) { return -a; }
int main (void) { int h = 0; h += f (1); h += g (2); __builtin_printf ("%d", h); }"""


def test_each_function_is_kept_alone_with_its_call():
    check(
        "keep_few_functions",
        TWO,
        'int f (int a) { return a; } int main (void) { int h = 0; h += f (1); __builtin_printf ("%d", h); }',
        'int g (int a) { return -a; } int main (void) { int h = 0; h += g (2); __builtin_printf ("%d", h); }',
    )


def test_a_function_takes_its_directives_along():
    text = """#pragma omp declare target
    void f (void) { }
    #pragma omp end declare target
    #pragma acc routine seq
    void g (void) { }"""
    check(
        "delete_functions",
        text,
        "#pragma acc routine seq\nvoid g (void) { }",
        "#pragma omp declare target\nvoid f (void) { }\n#pragma omp end declare target",
        runs=False,
    )


def test_a_call_among_others_becomes_a_constant():
    check_first(
        "delete_functions",
        "int f (void) { return 1; } int g (void) { return 2; } int main (void) { return f () + g (); }",
        "int g (void) { return 2; } int main (void) { return 0 + g (); }",
    )


def test_a_variable_leaves_the_clauses_that_name_it():
    text = """int a[2], b;
    void f (void) {
    #pragma acc parallel copyin(a[0:2]) copyout(b)
    b = a[1]; }"""
    check_first("delete_variables", text, "void f (void) { }", runs=False)


def test_an_unused_variable_leaves_its_clause():
    check(
        "sweep",
        "int a[2], b;\nvoid f (void) {\n#pragma acc parallel copyin(a[0:2]) copy(b)\nb = 1; }",
        "int b;\nvoid f (void) {\n#pragma acc parallel copy(b)\nb = 1; }",
        runs=False,
    )


def test_the_sweep_follows_chains_of_unused_things():
    check(
        "sweep",
        """typedef int T; struct S { T x; }; static struct S s; int log[4];
        int f (int a, int unused) { int b = a, c = 2; c = b; log[0] = c; return a; }
        int main (void) { return f (1, 2); }""",
        "int f (int a) { return a; } int main (void) { return f (1); }",
    )


def test_unused_locals_go_without_the_rest_of_the_sweep():
    check("delete_unused_locals", "void f (int a) { int b; }", "void f (int a) { }")


def test_what_a_macro_names_stays():
    check("sweep", "#define A a\nint a;\nint main (void) { return A; }")


def test_main_goes_only_where_nothing_runs():
    text = "void f (void) { } int main (void) { f (); }"
    check("delete_main", text, "void f (void) { }", runs=False)
    check("delete_main", text)
