"""The two checks for unset memory, on programs that use some and on their valid twins."""

import shutil

import pytest

from interestingness.compilers.choice import find_compiler
from interestingness.compilers.host import unset
from interestingness.core.case import Case, Language

# Both sides of the check come from the same bytes, so the test passes whatever they are.
HEAP = """
#include <stdlib.h>
int main (void)
{
  short *in = malloc (64 * sizeof *in);
  int out[64], wrong = 0;
  for (int i = 0; i < SET; i++)
    in[i] = i;
#pragma acc parallel loop copyin(in[0:64]) copyout(out)
  for (int i = 0; i < 64; i++)
    out[i] = in[i] / 2;
  for (int i = 0; i < 64; i++)
    wrong += out[i] != in[i] / 2;
  return wrong != 0;
}
"""
STACK = """
struct Pair { char tag; long value[64]; };
static bool same (Pair a, Pair b) { return a.value[63] == b.value[63]; }
int main ()
{
  Pair p;
  for (int i = 0; i < SET; i++)
    p.value[i] = i;
  return !same (p, p);
}
"""
FORTRAN = """
program p
  integer :: a(64), i
  real, allocatable :: b(:)
  logical :: seen(64)
  allocate (b(64))
  seen = .false.
  do i = 1, SET
    a(i) = i
    b(i) = i
  end do
  if (count(a > b) > 64 .or. any(seen)) stop 1
end
"""
CLOCK = """
#include <stdio.h>
#include <time.h>
int main (int n, char **v)
{
  struct timespec now;
  clock_gettime (CLOCK_MONOTONIC, &now);
  printf ("%ld\\n", now.tv_nsec);
  return n > 1;
}
"""
PROGRAMS = {
    "heap": Case("t.c", HEAP, Language.C, ("-fopenacc",)),
    "stack": Case("t.cc", STACK, Language.CXX, ("-fopenacc",)),
    "fortran": Case("t.f90", FORTRAN, Language.FORTRAN, ("-fopenacc",)),
}
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")


@pytest.mark.parametrize(
    "check", [unset.compare_fills, pytest.param(unset.run_memcheck, marks=needs_valgrind)]
)
@pytest.mark.parametrize("name", PROGRAMS)
def test_one_unset_element_is_found(check, name):
    case = PROGRAMS[name]
    compiler = find_compiler(case, None)
    assert check(case.with_text(case.text.replace("SET", "63")), compiler, 60) is True
    assert check(case.with_text(case.text.replace("SET", "64")), compiler, 60) is False


def test_a_printed_time_is_no_unset_memory():
    case = PROGRAMS["heap"].with_text(CLOCK)
    assert unset.compare_fills(case, find_compiler(case, None), 60) is False


@pytest.mark.parametrize("check", [unset.compare_fills, unset.run_memcheck])
def test_a_run_that_does_not_end_is_no_answer(check):
    case = PROGRAMS["heap"].with_text("int main (void) { for (;;); }\n")
    assert check(case, find_compiler(case, None), 0.2) is None
