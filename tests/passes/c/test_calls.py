from tests.passes.c.support import check, results, spaced


def program(turns, ending, pragma=""):
    return f"""int f (int a) {{ return -a; }}
    int main (void) {{ int h = 0;
    {pragma}
    for (int i = 1; i <= {turns}; i++) h += f (i * i);
    {ending} }}"""


def calling(*bodies):
    return [f"int f (int a) {{ return -a; }} int main (void) {{ {body} }}" for body in bodies]


def test_a_test_that_aborts_checks_each_call():
    check(
        "isolate_calls",
        program(2, "if (h != -5) __builtin_abort ();"),
        *calling("if (f (1) != -1) __builtin_abort ();", "if (f (4) != -4) __builtin_abort ();"),
    )


def test_a_test_that_prints_prints_the_call():
    text = program(1, '__builtin_printf ("%d", h);')
    check("isolate_calls", text, *calling('__builtin_printf ("%d\\n", f (1));'))


def test_an_offloaded_call_stays_offloaded():
    check(
        "isolate_calls",
        program(1, "if (h != -1) return 3;", "#pragma acc parallel loop reduction(+: h)"),
        *calling("int b;\n#pragma acc parallel copyout(b)\nb = f (1); if (b != -1) return 3;"),
    )


def test_many_calls_are_tried_in_groups_that_pass_on_the_host():
    found = results("isolate_calls", program(32, "if (h != -11440) __builtin_abort ();"))
    (expected,) = calling("if (0u + f (1) + f (4) != 0xfffffffbu) __builtin_abort ();")
    assert spaced(found[2]) == spaced(expected)
    assert len(found) == 16 + 32


def test_floating_values_are_spelt_exactly():
    check(
        "isolate_calls",
        "float f (float a) { return a / 3; }"
        "int main (void) { float b = 1; if (f (b) > 1) __builtin_abort (); }",
        "float f (float a) { return a / 3; }"
        "int main (void) { if (f (1.0f) != 0.333333343f) __builtin_abort (); }",
    )


def test_where_nothing_runs_zeros_will_do():
    text = program(2, "return h;", "#pragma omp target parallel for")
    check("call_with_zeros", text, *calling("\n#pragma omp target\nf (0);"), runs=False)
