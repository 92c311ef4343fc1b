"""Self-checks as people spell them.  Each has the stale constant 11 where the value is 42."""

import random
import re

import pytest

from interestingness.compilers.host import golden
from interestingness.source.checks import find_checks
from tests.toolchain.cases import c, cxx, fortran, main
from tests.toolchain.test_golden import repair, run_plainly

IN_C = """#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define GOLD 11u
#define CHECK(c) do { if (!(c)) { printf ("%s\\n", #c); exit (1); } } while (0)
#define CHECK_EQ(a, b) if ((a) != (b)) errors++
#define CHECK_NEAR(a, b, e) \\
  if (fabs ((a) - (b)) > (e)) abort ()
#define SAME(a, b) ((a) == (b))
typedef unsigned u32;
enum { LISTED = 11 };
static const u32 expected = 11;
int x, errors;
double d;
static void fail (void) { puts ("FAIL"); abort (); }
static void expect (int got, int want) { if (got != want) fail (); }
static int near (double a, double b) { return fabs (a - b) < 0.5; }
static int test (void) { if (x != 11) return 1; return 0; }
static void count (void) { if (x != 11) ++errors; }
int main (void)
{
  int ok = 1, seen = 0;
  x = 42, d = 42;
  if (x != GOLD || x != expected || x != LISTED || x != (u32) -11 || x != (u32) (11)) abort ();
  if (!(x == 11)) fail ();
  if (x == 11) ; else goto bad;
  assert (x == 11);
  CHECK (x == 11);
  CHECK_EQ (x, 11);
  CHECK_NEAR (d, 11.0, 0.5);
  expect (x, 11);
  if (!near (d, 11.0) || !near (11.0, d) || !SAME (x, 11)) abort ();
  if (fabs (d - 11.0) > 1e-6 || !(fabs ((11.0 - d) / d) < 1e-6)) exit (EXIT_FAILURE);
  if (x != 11) { puts ("wrong"); errors++; }
  errors += x != 11;
  count ();
  ok &= x == 11;
  if (x == 11) seen = 1;
  if (test () || !ok || !seen || errors != 0) return 1;
  if (x == 11) return x == 11 ? 0 : 1;
bad:
  return 1;
}
"""
IN_FORTRAN = """module m
  integer, parameter :: gold = 11
  integer :: errors = 0
contains
  subroutine check (holds)
    logical :: holds
    if (holds) return
    error stop 'failed'
  end subroutine
  subroutine expect (got, want)
    integer :: got, want
    if (got /= want) errors = errors + 1
  end subroutine
  logical function near (a, b)
    real :: a, b
    near = abs (a - b) < 0.5
  end function
end module
program p
  use m
  implicit none (type, external)
  integer :: x, expected = 11
  real :: r
  logical :: ok
  x = 42; r = 42
  if (x /= gold .or. x /= expected .or. x /= int (11, 8)) stop 1
  if (.not. (x == 11)) error stop 'bad'
  if (x .eq. 11) then
    continue
  else
    stop 4
  end if
  call check (x == 11)
  call expect (x, 11)
  if (.not. (near (r, 11.0) .and. near (11.0, r))) stop 5
  if (abs (r - 11.0) > 1e-3) error stop
  if (x /= 11) errors = errors + 1
  ok = x == 11
  ok = ok .and. abs (11.0 - r) / r < 1e-3
  if (errors /= 0 .or. .not. ok) stop 2
  if (x == 11) stop
  stop 3
end program
"""


@pytest.mark.parametrize("make", [c, cxx])
def test_every_spelling_in_c_is_repaired_where_it_is_used(make):
    head, cut, body = IN_C.partition("static void fail")
    for stale in ("GOLD", "expected", "LISTED", "(u32) -11", "(u32) (11)", "11"):
        body = body.replace(stale, "42")
    result = repair(make(IN_C, "-fopenmp"))
    assert result.case.text == head + cut + body
    assert result.outcome.succeeded
    assert golden.repair_with(make(IN_C, "-fopenmp"), run_plainly) == result.case
    assert run_plainly(result.case) == b""


def test_every_spelling_in_fortran_is_repaired_where_it_is_used():
    head, cut, body = IN_FORTRAN.partition("x = 42;")
    for stale in ("gold", "expected", "int (11, 8)", "11"):
        body = body.replace(stale, "42")
    result = repair(fortran(IN_FORTRAN, "-fopenacc"))
    assert result.case.text == head + cut + body
    assert result.outcome.succeeded


def test_a_tolerance_is_repaired_in_fixed_form_and_from_a_run_elsewhere():
    source = "      I = 42\nC     STOP 1\n      IF (IABS (I -\n     &  {}) .GT. 2) CALL EXIT (1)\n      END\n"
    case = fortran(source.format(11), "-fopenacc", name="t.f")
    assert repair(case).case.text == golden.repair_with(case, run_plainly).text == source.format(42)


@pytest.mark.parametrize(
    "case",
    [
        c(main("for (double d = 1; d < 1.3; d += .1) if (__builtin_fabs (d - 1.1) > .5) abort ();")),
        c(main("int x = 3, n = 0; if (x == 1) n++; if (x != 2) n++; if (n != 1) abort ();")),
        c(main("if (f (2) != 1 || f (1)) abort ();", "int f (int x) { if (x != 1) return 1; return 0; }")),
        c(main("int x = 3, k = 1; k += 2; if (x == 2) abort (); if (x + 0 != k) abort ();")),
        fortran("r = 1.2\nif (abs (r - 1.0) > 0.5) stop 1\nif (r == 2) stop 2\nend\n", "-fopenacc"),
    ],
)
def test_a_passing_test_is_left_as_it_is(case):
    result = repair(case)
    assert (result.case, result.outcome.succeeded) == (case, True)


@pytest.mark.parametrize(
    "case",
    [
        c(main("int a = 1, b = 2, errors = 0; a++, b++; if (a != b) errors++; return errors != 0;")),
        c(main("if (1 != 2) abort ();")),
        c(main("long x = 1; same (x << 40, 5);", "void same (int a, long b) { if (a != b) abort (); }")),
        c(
            main(
                "double d = 1; if (!NEAR (d - 1, 5.0)) abort ();",
                "#define NEAR(a, b) (__builtin_fabs ((a) - (b)) < 0.1 * (b))",
            )
        ),
        c(
            main(
                "int errors = 0; for (int i = 0; i < 3; i++) if (i > 1) errors++; if (errors != 0) abort ();"
            )
        ),
        c(main('char s[] = "a"; if (__builtin_memcmp (s, "b", 1) != 0) abort ();')),
        fortran("if (count ([1, 2] /= [1, 3]) /= 0) call exit (1)\nend\n", "-fopenacc"),
        c(main("double d = 1; d++; if (!(__builtin_fabs (d - 1.0) < 0)) abort ();")),
        fortran("i = 1\nj = 2\nn = 0\nif (i /= j) n = n + 1\nif (n /= 0) stop 1\nend\n", "-fopenacc"),
        fortran("r = 2\nif (abs (r - 1.0) >= 0) stop 1\nend\n", "-fopenacc"),
    ],
)
def test_a_failure_that_no_constant_mends_stays_a_failure(case):
    assert not repair(case).outcome.succeeded


def test_a_helper_that_prints_its_argument_prints_the_real_value():
    helper = 'void expect (int a, int b) { __builtin_printf ("%d", a); if (a != b) abort (); }'
    result = repair(c(main("int x = 41; expect (++x, 11);", helper)))
    assert (result.outcome.succeeded, result.outcome.output) == (True, b"42")


@pytest.mark.parametrize(
    "source",
    [
        "main (argc, argv) int argc; char **argv; { return x != 11; }",
        'namespace n { extern "C" { void f () { if (x != 11) std::abort (); } } }',
        "#define CHECK(c) if (!(c)) return 1\nint main () { CHECK (x == 11); }",
        "int main () { int n = 0; n = f (); if (n != 11) abort (); }",
        'int main () { /* } */ puts ("}"); x == 11 ? (void) 0 : __assert_fail (); }',
    ],
)
def test_checks_are_found_in_any_layout(source):
    case = cxx(source) if "namespace" in source else c(source)
    assert [source[slice(*check.constant)] for check in find_checks(case)] == ["11"]


@pytest.mark.parametrize(
    ("make", "source"), [(c, IN_C), (cxx, IN_C), (fortran, IN_FORTRAN)], ids=["c", "c++", "fortran"]
)
def test_a_mangled_candidate_has_only_checks_that_lie_within_it(make, source):
    chance = random.Random(1)
    for _ in range(60):
        text = "".join(token for token in re.findall(r"\w+|\W", source) if chance.random() > 0.02)
        for check in find_checks(make(text)):
            assert text[slice(*check.expression)].strip()
            assert text[slice(*check.constant)].strip()
