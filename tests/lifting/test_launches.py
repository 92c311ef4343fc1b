from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from interestingness.core.outcome import Ending, Stopped
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import find_launch
from interestingness.ptx.parser import parse
from reducer.lifting import kernels
from reducer.lifting.endings import ABORTED
from tests.lifting.faulty import DIVERGENCE, assert_assembles, diverges, evidence_for, run_alone, words

ARRAYS = """
unsigned short in[40], out[40];
int main (void)
{
  unsigned short key = 3;
  for (int i = 0; i < 40; i++) in[i] = i < FROM ? 0 : 6;
  FIRST
  for (int i = 0; i < 40; i++) out[i] = 1;
  SECOND
  for (int i = 0; i < 40; i++) out[i] = in[i] ^ key;
  return out[39];
}
"""
ACC = '_Pragma ("acc parallel loop gang vector copyin(in) copyout(out) num_gangs(2) vector_length(32)")'
OMP = '_Pragma ("omp target teams distribute parallel for map(to: in) map(from: out) num_teams(2) {}")'

NESTED = """
struct box { long size; unsigned short *data; };
int main (void)
{
  unsigned short data[2] = { 6, 3 };
  struct box box = { 1, data };
#pragma acc data copyin(box)
#pragma acc parallel copy(box.data[0:2])
  box.data[0] ^= box.data[box.size];
  return data[0];
}
"""
VARIABLES = """
unsigned short x[2];
#pragma omp declare target (x)
__attribute__ ((noinline)) static void mix (void) { x[0] ^= x[1]; }
int main (void)
{
  x[0] = 6;
#pragma omp target update to(x)
#pragma omp target
  x[1] = 3;
#pragma omp target
  mix ();
#pragma omp target update from(x)
  return x[0];
}
"""
FORTRAN = """
program main
  integer(2), allocatable :: a(:)
  allocate (a(2))
  a = [6_2, 3_2]
  !$acc parallel copy(a)
  a(1) = ieor(a(1), a(2))
  !$acc end parallel
  if (a(1) /= 5) stop 1
end
"""
SECTION = """
program main
  integer(2), allocatable :: a(:), b(:)
  allocate (a(900), b(900))
  a = 3
  a(700) = 6
  b = 3
  !$acc parallel copy(a(700:701)) copyin(b(800:801))
  a(700) = ieor(a(700), b(800))
  !$acc end parallel
  if (a(700) /= 5) stop 1
end
"""
MEMBER = """
struct box { unsigned short *data, x[2], *last; };
int main (void)
{
  unsigned short data[2] = { 3 };
  struct box box = { data, { 6, 3 } };
#pragma omp target map(box, box.data[0:2])
  box.x[0] ^= box.data[0], box.last = box.data + 1;
  return box.x[0];
}
"""
GANGS = """
struct { unsigned short *data; } box;
int main (void)
{
  unsigned short data[4] = { 0, 0, 6, 0 }, key = 3;
  box.data = data;
#pragma acc data copyin(box)
#pragma acc parallel loop gang num_gangs(4) copy(box.data[0:4])
  for (int i = 0; i < 4; i++)
    box.data[i] ^= key;
  return data[2];
}
"""
ABORTING = """
int main (void)
{
  unsigned short x[2] = { 6, 3 };
#pragma omp target map(to: x)
  { x[0] ^= x[1]; asm ("" ::: "memory"); if (x[0] != 5) __builtin_abort (); }
}
"""


def arrays(directive, start=0):
    return ARRAYS.replace("FIRST", directive).replace("SECOND", directive).replace("FROM", str(start))


def lift(source, flag, name="a.c"):
    with evidence_for(source, "-O1", flag, name=name) as evidence:
        assert "xor.b16" in evidence.own_modules[0]
        return list(kernels(evidence, DIVERGENCE))


def halves(outcome):
    data = b"".join(outcome.buffers)
    return [int.from_bytes(data[at : at + 2], "little") for at in range(0, len(data), 2)]


def test_an_openacc_launch_is_replayed_with_few_threads_first(folder):
    cases = lift(arrays(ACC, start=36), "-fopenacc")
    shapes = [
        (find_launch(case.text).grid[0], find_launch(case.text).block, diverges(case)) for case in cases
    ]
    assert shapes == [(1, (32, 1, 1), False), (2, (32, 1, 1), True)]
    computed = halves(run_alone(cases[1], 0)[0])
    assert (computed.count(3), computed.count(5)) == (36 + 1, 4)
    assert_assembles(cases[1], folder)


def test_workers_get_their_addresses_without_libgomps_table(folder):
    directive = ACC.replace("gang vector", "worker vector").replace("num_gangs(2)", "num_workers(2)")
    last = lift(arrays(directive), "-fopenacc")[-1]
    assert "__oacc_bcast" in last.text and "%word" not in last.text
    assert halves(run_alone(last, 0)[0]).count(5) == 40 and diverges(last)
    assert_assembles(last, folder)


def test_an_openmp_region_loses_libgomp(folder):
    first = lift(arrays(OMP.format("")), "-fopenmp")[0]
    assert str(find_launch(first.text)).startswith("k<<<1, 1>>>(u32[]")
    assert not [each.name for each in parse(first.text).functions if "omp_" in each.name.lower()[:5]]
    assert halves(run_alone(first, 0)[0]).count(5) == 40 and diverges(first)
    assert_assembles(first, folder)


def test_a_region_that_needs_libgomp_keeps_it(folder):
    cases = lift(arrays(OMP.format("thread_limit(2) schedule(dynamic)")), "-fopenmp")
    captured = next(case for case in cases if find_launch(case.text).grid == (2, 1, 1))
    assert "gomp_nvptx_main" in captured.text
    assert halves(run_alone(captured, 0)[0]).count(5) == 40 and diverges(captured)
    assert_assembles(captured, folder)


@pytest.mark.parametrize(
    ("source", "flag", "name"),
    [
        (NESTED, "-fopenacc", "a.c"),
        (FORTRAN, "-fopenacc", "a.f90"),
        (VARIABLES, "-fopenmp", "a.c"),
        (SECTION, "-fopenacc", "a.f90"),
        (MEMBER, "-fopenmp", "a.c"),
    ],
    ids=["attached-pointer", "descriptor", "device-variable", "array-section", "beside-a-pointer"],
)
def test_data_is_found_wherever_it_lies_and_no_address_is_compared(folder, source, flag, name):
    first = lift(source, flag, name)[0]
    before = [word for argument in find_launch(first.text).arguments for word in words(argument.data)]
    after = words(b"".join(run_alone(first, 0)[0].buffers))
    assert [pair for pair in zip(before, after, strict=True) if len(set(pair)) > 1] == [(0x30006, 0x30005)]
    assert diverges(first)
    assert_assembles(first, folder)


def test_a_later_gang_runs_alone_where_pointers_must_be_cleared(folder):
    (case,) = (each for each in lift(GANGS, "-fopenacc") if diverges(each))
    assert words(find_launch(case.text).arguments[-1].data) == [2, 4]
    assert_assembles(case, folder)


def test_an_abort_on_the_device_becomes_a_store_and_is_also_kept():
    cases = lift(ABORTING, "-fopenmp")
    assert words(run_alone(cases[0], 4)[0].buffers[-1]) == [ABORTED] and diverges(cases[0])
    assert run_alone(cases[-1], 4)[0].ending == "abort"


def test_a_routine_is_called_without_its_region(folder):
    source = """
#pragma omp declare target
__attribute__ ((noinline)) void mix (unsigned short *x) { volatile int y[2] = { 1, 2 }; x[0] ^= x[1]; }
#pragma omp end declare target
int main (void)
{
  unsigned short x[2] = { 6, 3 };
#pragma omp target map(x)
  mix (x);
  return x[0];
}"""
    first = lift(source, "-fopenmp")[0]
    assert str(find_launch(first.text)) == "k<<<1, 1>>>(u32[1] = 0x30006)"
    assert list(parse(first.text).definitions) == ["k"] and diverges(first)
    assert_assembles(first, folder)


class HangingMachine(Interpreter):
    """Above level 0, the second launch never ends."""

    def load(self, image, level):
        self.left = 1 if level else 9
        return super().load(image, level)

    def launch(self, *arguments):
        if not self.left:
            raise Stopped(Ending.HANG)
        self.left -= 1
        return super().launch(*arguments)


@pytest.mark.parametrize("passing", [(0,), ()])
def test_the_launch_that_hangs_is_lifted(passing):
    gpu = SimpleNamespace(open=lambda limits: nullcontext(HangingMachine()))
    with evidence_for(arrays(ACC), "-O1", "-fopenacc", gpu=gpu) as evidence:
        cases = list(kernels(evidence, replace(DIVERGENCE, passing=passing)))
    assert cases and all("xor.b16" in case.text for case in cases)


def test_every_kernel_is_offered_when_the_bug_does_not_show():
    with evidence_for(arrays(ACC), "-O1", "-fopenacc") as evidence:
        cases = list(kernels(evidence, replace(DIVERGENCE, failing=(0,))))
    assert {"xor.b16" in case.text for case in cases} == {False, True}
