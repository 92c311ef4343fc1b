"""Forwarding against stock libgomp on the real driver.  Run with -s to see the timings."""

import itertools
import re
import time

import pytest

from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending
from interestingness.core.process import run
from interestingness.core.scratch import session
from interestingness.device.forwarding import run_command, run_offloaded, run_on_driver
from interestingness.device.pool import open_gpu
from tests.conftest import EXAMPLES
from tests.device.programs import build

pytestmark = pytest.mark.gpu

ENDINGS = r"""
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
int main (void)
{
  int mode = atoi (getenv ("MODE")), x = 1;
  printf ("before\n");
  fprintf (stderr, "mine\n");
#pragma acc parallel copy(x)
  {
    printf ("device %d\n", x++);
    if (mode == 1) abort ();
    if (mode == 2) x = *(volatile int *) (long) (mode * 8);
    if (mode == 3) x = *(volatile int *) ((char *) &x + mode - 2);
  }
  printf ("after %d\n", x);
  if (mode == 4) abort ();
  if (mode == 5)
    {
      acc_shutdown (acc_device_nvidia);
      acc_init (acc_device_nvidia);
#pragma acc parallel copy(x) async(1)
      x++;
#pragma acc wait
    }
  return x;
}
"""
DEFAULTS = r"""
int main (void)
{
  int a[999];
#pragma acc parallel loop gang worker vector copyout(a)
  for (int i = 0; i < 999; i++) a[i] = i;
#pragma acc parallel loop gang vector copy(a)
  for (int i = 0; i < 999; i++) a[i] = __builtin_sin (a[i] / 7.0) * 1000;
#pragma acc parallel loop gang vector copy(a) vector_length(128)
  for (int i = 0; i < 999; i++) a[i] += i;
}
"""


@pytest.fixture(scope="module")
def gpu():
    with session(), open_gpu(2) as opened:
        yield opened


def forwarded(gpu, executable, level, folder, environment=()):
    with gpu.open(Limits()) as machine:
        return run_offloaded(machine, executable, level, folder, 30, environment)


@pytest.mark.parametrize("name", ["acc.c", "acc.f90", "omp.c", "mix.cc"])
def test_the_examples_end_as_on_the_real_driver(gpu, folder, name):
    executable = build(folder, name, (EXAMPLES / "offload" / name).read_text())
    for level in (0, 4):
        times = [time.monotonic()]
        outcomes = []
        for _ in range(3):
            outcomes.append(forwarded(gpu, executable, level, folder))
            times.append(time.monotonic())
        stock = run_on_driver(executable, level, 30)
        times.append(time.monotonic())
        spans = [f"{end - start:.3f}" for start, end in itertools.pairwise(times)]
        print(name, f"-O{level}", stock, "forwarded thrice, then stock:", spans, repr(outcomes[-1]))
        assert outcomes == [stock] * 3
        assert [outcome.launches for outcome in outcomes] == [stock.launches] * 3 == [1] * 3
        assert stock.errors[:400] == outcomes[0].errors[:400]


@pytest.mark.parametrize(
    ("mode", "ending"),
    list(enumerate([Ending.EXIT, Ending.ABORT, Ending.FAULT, Ending.FAULT, Ending.ABORT, Ending.EXIT])),
)
def test_every_ending_is_the_real_drivers(gpu, folder, mode, ending):
    executable = build(folder, "a.c", ENDINGS, "-O1", "-fopenacc")
    ours = forwarded(gpu, executable, 4, folder, {"MODE": str(mode)})
    stock = run_on_driver(executable, 4, 30, {"MODE": str(mode)})
    assert (ours, ours.launches, ours.ending) == (stock, stock.launches, ending), f"{ours!r}\n{stock!r}"
    assert ours.errors.splitlines()[:3] == stock.errors.splitlines()[:3], f"{ours!r}\n{stock!r}"


@pytest.mark.parametrize("level", [0, 4])
def test_default_dimensions_are_the_real_drivers(gpu, folder, level):
    executable = build(folder, "a.c", DEFAULTS, "-O1", "-fopenacc", "-lm", "-foffload-options=-lm")
    settings = {"GOMP_DEBUG": "1", "GOMP_NVPTX_JIT": f"-O{level}"}
    ours = run_command(lambda: gpu.open(Limits()), [executable], folder, 30, settings)
    stock = run([executable], folder, 60, environment=settings, memory=None)
    found = [re.findall(rb"grid = .*|launch gangs.*", each.errors) for each in (ours, stock)]
    assert found[0] == found[1] and len(found[0]) == 6, f"{found}\n{ours.errors[-500:]!r}"
