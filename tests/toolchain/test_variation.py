import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.host import guards
from interestingness.compilers.host.variation import _order_arguments
from tests.toolchain.cases import STANDALONE, c, main, needs_standalone

FUSING = main('__builtin_printf ("%a", x * x + y);', "volatile float x = 1.000244140625f, y = -1;")
SUM = (
    "float f = 0; \nint n = 0;\n#pragma acc parallel loop reduction (+: {})\nfor (int i = 0; i < 9; i++) n++;"
)
ORDER = main('__builtin_printf ("%d %d", next (), next ());', "int n; int next (void) { return n++; }")


def varies(case, folder, cc=None):
    return guards.varies(case, find_toolchain(case, cc), folder, 20)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (c(main("return x + 1 == x;", "volatile long double x = 0x1p60;")), "long double"),
        (c(main('__builtin_printf ("%p", (void *) &x);', "int x;")), "addresses"),
        (c(main("x = __builtin_sin (x);", "volatile double x;")), "calls sin"),
        (c(main("return rand () & 1;", "int rand (void);")), "calls rand"),
        (c(FUSING, "-O1"), "fused"),
        (c(main(SUM.format("n, f")), "-fopenacc"), "in parallel"),
        (c(FUSING, "-Ofast"), "-Ofast"),
    ],
)
def test_a_dependence_on_the_target_is_named(case, reason, folder):
    assert reason in varies(case, folder)


@pytest.mark.parametrize(
    "case",
    [
        c(FUSING, "-O1", "-ffp-contract=off"),
        c(ORDER + "/* long double */"),
        c(main("", "extern long double fabsl (long double);")),
        c(main(SUM.format("n")), "-fopenacc"),
    ],
)
def test_a_portable_program_does_not_vary(case, folder):
    assert varies(case, folder, "gcc") is None


@needs_standalone
def test_the_order_of_arguments_matters_only_where_it_shows(folder):
    assert "order" in varies(c(ORDER), folder, STANDALONE)
    assert varies(c(ORDER.replace("n++", "n")), folder, STANDALONE) is None


def test_only_calls_with_effects_in_their_arguments_are_reordered():
    assert _order_arguments("int x = f (a, b) + g (h ());\n") == "int x = f (a, b) + g (h ());\n"
    assert _order_arguments("int x = f (a++, b);").count("__auto_type") == 2
