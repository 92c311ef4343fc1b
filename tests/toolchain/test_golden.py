import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.host import golden, guards
from interestingness.core import scratch
from interestingness.core.outcome import Ending
from interestingness.source.checks import find_checks
from tests.toolchain.cases import c, cxx, fortran, main

VALUES = """#include <assert.h>
#include <stdlib.h>
unsigned u = 4000000000u; int n = -5, *null; unsigned char b = 200; float f = 0.1f; double d = 0.1;
long long least = -9223372036854775807 - 1; unsigned long long most = -1ull;
"""
CHECKS = """
if (u != {}) abort ();
if ({} != n) {{ __builtin_printf ("bad"); exit (1); }}
if (null != 0 || (b != {})) return 2;
assert (f == {} && d == {});
if (least != {}) __builtin_abort ();
return most != {};
"""
RIGHT = "4000000000u", "-5", "200", "0.1f", "0.1", "0x8000000000000000", "18446744073709551615u"


def repair(case):
    with scratch.folder() as folder:
        return guards.run_on_host(case, find_toolchain(case), folder, 20, repair=True)


def run_plainly(case):
    with scratch.folder() as folder:
        outcome = guards.run_on_host(case, find_toolchain(case), folder, 20).outcome
    return outcome and outcome.output


@pytest.mark.parametrize("make", [c, cxx])
def test_each_stale_constant_gets_its_value(make):
    stale, right = (
        make(main(CHECKS.format(*values), VALUES).partition("\n")[2], "-fopenmp")
        for values in ("1" * 7, RIGHT)
    )
    result = repair(stale)
    assert (result.case, result.outcome.succeeded, result.details) == (right, True, {})
    assert repair(right).case == right
    assert golden.repair_with(stale, run_plainly) == right


def test_a_constant_that_is_right_keeps_its_spelling():
    case = c(main("unsigned u = -1; if (u != -1 || u != 0xffffffffU) abort ();"))
    assert repair(case).case == case


def test_a_check_inside_an_offloaded_region_is_repaired():
    body = "int x = 3;\n#pragma acc parallel copyin (x)\n{{ if (x * 2 != {}) abort (); }}"
    assert repair(c(main(body.format(1)), "-fopenacc")).case.text == main(body.format(6))


@pytest.mark.parametrize("constant", [0, 1])
def test_a_check_that_sees_several_values_keeps_its_constant_and_fails(constant):
    case = c(main(f'for (int i = 0; i < 3; i++) if (i != {constant}) abort ();\n__builtin_puts ("past");'))
    result = repair(case)
    assert (result.case, result.outcome.ending, result.outcome.output) == (case, Ending.ABORT, b"")
    assert golden.repair_with(case, run_plainly) is None


def test_a_case_that_cannot_be_instrumented_still_runs():
    case = c(main("_Complex float z = 0; if (z != 0) abort ();"))
    assert repair(case).outcome.succeeded


def test_fortran_constants_get_their_kind():
    source = (
        "integer :: i = -7\ninteger(8) :: k = 2_8**40\nreal :: r = 0.1\nreal(8) :: d = 0.1d0\n"
        "if (i /= {}) stop 1\nIF (k .NE. {} .or. &\n  {} /= r) error stop\n"
        "if (d /= {}) then\n  print *, d\n  call abort\nend if\nend\n"
    )
    result = repair(fortran(source.format(1, 1, "1.", 1), "-fopenacc"))
    assert result.case.text == source.format(-7, "1099511627776_8", "0.1", "0.1d0")
    assert result.outcome.succeeded


def test_a_fixed_form_line_never_grows_past_its_end():
    source = "      I = 1234567890\n      IF (I" + " " * 45 + ".NE. 1) STOP 1\n      END\n"
    repaired = repair(fortran(source, "-fopenacc", name="t.f")).case
    assert "1234567890\n     &) STOP 1" in repaired.text
    with scratch.folder() as folder:
        assert guards.run_on_host(repaired, find_toolchain(repaired), folder, 20).outcome.succeeded


def test_fortran_is_repaired_from_a_run_elsewhere():
    source = "i = 5\nif (i * 2 /= {}) stop 1\nend\n"
    assert golden.repair_with(fortran(source.format(1), "-fopenacc"), run_plainly).text == source.format(10)


@pytest.mark.parametrize(
    "source",
    [
        "int f (int x) { if (x != 1) return 1; return 0; } int main (void) { return 0; }",
        main("if (x != 1) return 0;"),
        main("if (x != 1) exit (0);"),
        main("if (x != y) abort ();"),
        main("if (x != 1 + y) abort ();"),
        main("if (x & y != 1) abort ();"),
        main("if (x && y != 1) abort ();"),
        main("if (x != 1 || y ? z : 0) abort ();"),
        main("while (x != 1) abort ();"),
        main('/* if (x != 1) abort (); */ puts ("if (x != 1) abort ();");'),
        "#define CHECK(x) \\\n if (x != 1) abort ();\n",
    ],
)
def test_what_is_no_golden_check_in_c(source):
    assert find_checks(c(source)) == []


@pytest.mark.parametrize(
    "source",
    [
        "if (i /= 1) stop\n",
        "! if (i /= 1) stop 1\n",
        "if (i /= 1 .and. b) stop 1\n",
        "pure subroutine s (i)\nif (i /= 1) error stop\nend\n",
    ],
)
def test_what_is_no_golden_check_in_fortran(source):
    assert find_checks(fortran(source)) == []


def test_a_test_that_should_fail_has_no_golden_checks():
    assert find_checks(c(main("if (x != 1) abort ();"), should_fail=True)) == []


PIECES = [
    "if (",
    ")",
    "(",
    "x",
    " != ",
    " /= ",
    "1",
    "||",
    ".or.",
    "abort ();",
    " stop 1",
    "\n",
    "'",
    "assert (",
    "main () {",
    "return ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from([c, fortran]))
def test_checks_in_any_text_lie_apart_and_within_it(source, make):
    edges = [
        edge
        for check in find_checks(make(source))
        for span in sorted([check.expression, check.constant])
        for edge in span
    ]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(source) for edge in edges)


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_float_is_spelled_exactly(value):
    data = struct.pack("f", value)
    assert struct.pack("f", float(golden._spell_for_c("f", data).removesuffix("f"))) == data
