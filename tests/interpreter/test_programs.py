"""What real compilers emit."""

import shutil

import pytest

from interestingness.compilers.build import Status
from interestingness.compilers.gcc.find import find_toolchain
from interestingness.core import process, text
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.execution import run_kernel, run_main
from interestingness.device.forwarding import run_offloaded
from interestingness.inputs.loading import load
from interestingness.interpreter.findings import Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import find_launch, parse_launch
from tests.conftest import EXAMPLES


def interpret(path, folder, flags=()):
    case, machine = load(path, flags), Interpreter()
    toolchain = find_toolchain(case)
    if toolchain.accepts("-minit-regs=0"):
        case = toolchain.with_device_flags(case, ["-minit-regs=0"])
    build = toolchain.build(case, folder, 60)
    assert build.status is Status.BUILT, build.log
    if build.executable:
        outcome = run_offloaded(machine, build.executable, 0, folder, 60)
    else:
        outcome = run_main(machine, build.image, 0)
    return outcome, [each.kind for each in machine.findings if each.severity is not Severity.HARMLESS]


def interpret_source(source, folder, *flags):
    text.write(folder / "test.c", source)
    (folder / "build").mkdir()
    return interpret(folder / "test.c", folder / "build", flags)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("jit/crash.c", b""),
        ("jit/level2.c", b""),
        ("jit/minmax.c", b"4138871831\n"),
        ("jit/large.c", b"32174589\n"),
        ("offload/acc.c", b""),
        ("offload/acc.f90", b""),
        ("offload/omp.c", b"1905197778\n"),
    ],
)
def test_an_example_gives_the_hosts_result(name, output, folder):
    outcome, faults = interpret(EXAMPLES / name, folder)
    assert (outcome.succeeded, outcome.output, faults) == (True, output, [])


@pytest.mark.parametrize(
    ("name", "kind", "line"),
    [("approx", "approximation", 12), ("contraction", "fusing", 15), ("uninitialised", "unset-register", 20)],
)
def test_a_kernel_that_is_no_bug_is_told_why(name, kind, line):
    kernel, machine = text.read(EXAMPLES / "not-bugs" / f"{name}.ptx"), Interpreter()
    run_kernel(machine, kernel, find_launch(kernel), 0)
    assert [(each.kind, each.line) for each in machine.findings] == [(kind, line)]


SUM = """int main (void) {
  int a[256], sum = 0;
  for (int i = 0; i < 256; i++) a[i] = i;
  #pragma %s
  for (int i = 0; i < 256; i++) sum += a[i];
  return sum != 32640;
}"""


@pytest.mark.parametrize(
    ("flag", "directive"),
    [
        ("-fopenacc", "acc parallel loop gang worker vector num_gangs(2) num_workers(2) copy(sum)"),
        ("-fopenacc", "acc parallel loop vector copy(sum)"),
        ("-fopenmp", "omp target teams distribute parallel for simd num_teams(2) thread_limit(3) map(sum)"),
    ],
)
@pytest.mark.parametrize("clause", [" reduction(+:sum)", ""])
def test_a_loop_races_once_it_has_lost_its_reduction(flag, directive, clause, folder):
    outcome, faults = interpret_source(SUM % (directive + clause), folder, flag, "-O1")
    assert faults == ([] if clause else ["race"])
    assert outcome.succeeded or not clause


def test_bit_fields_and_padding_are_no_unset_values(folder):
    source = """#include <string.h>
    #define LETTERS "seventeen letters"
    struct s { char c; int a : 3, b : 9; long l; } g;
    __attribute__ ((noipa)) void copy (struct s *v) { g = *v; }
    __attribute__ ((noipa)) void make (int n) { struct s v; v.c = 1; v.a = n; v.b = -n; v.l = 2; copy (&v); }
    __attribute__ ((noipa)) int measure (const char *p) { return strlen (p) + strcmp (p, LETTERS); }
    int main (void) { make (3); return g.a + g.b + measure (LETTERS) - 17; }"""
    outcome, faults = interpret_source(source, folder, "-O1")
    assert (outcome.succeeded, faults) == (True, [])


def test_a_reduction_of_bytes_and_a_padded_structure_come_back_without_a_finding(folder):
    source = """struct s { char c; int i; };
    __attribute__ ((noipa)) void copy (struct s *to, struct s *from) { *to = *from; }
    int main (void) {
      char sum = 1; struct s out, in[1];
      #pragma omp target parallel for reduction(*:sum) num_threads(3) map(sum) map(from:out) map(alloc:in)
      for (int i = 0; i < 4; i++) { sum *= i + 1; if (!i) { in->c = 1; in->i = 2; copy (&out, in); } }
      return sum + out.c + out.i != 27;
    }"""
    outcome, faults = interpret_source(
        source, folder, "-fopenmp", "-O1", "-foffload-options=nvptx-none=-latomic"
    )
    assert (outcome.succeeded, faults) == (True, [])


def test_an_array_that_was_not_copied_in_is_unset(folder):
    source = """int main (void) {
      int a[4] = {0}, b[4];
      #pragma acc parallel loop create(a) copyout(b)
      for (int i = 0; i < 4; i++) b[i] = a[i];
      return b[1];
    }"""
    assert interpret_source(source, folder, "-fopenacc", "-O1")[1] == ["unset-memory"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_kernel_from_nvcc(folder):
    source = """struct Scale { float by; int plus; };
    __device__ __noinline__ int fib (int n) { return n < 2 ? n : fib (n - 1) + fib (n - 2); }
    extern "C" __global__ void k (int *out, Scale scale) {
      extern __shared__ int parts[];
      int values[4], t = threadIdx.x;
      for (int i = 0; i < 4; i++) values[(i + t) % 4] = fib (i + 3);
      int v = values[(t + 3) % 4] * scale.by + scale.plus;
      for (int step = 16; step; step /= 2) v += __shfl_down_sync (~0u, v, step);
      if (t % 32 == 0) parts[t / 32] = v;
      __syncthreads ();
      if (t == 0) atomicAdd (out, parts[0] + parts[1]);
    }"""
    text.write(folder / "k.cu", source)
    process.run(["nvcc", "-ptx", "k.cu"], folder, 60)
    machine, launch = Interpreter(), parse_launch("k<<<3, 64, 8>>>(u32[1] = 0, u32 = {0x40000000, 1})")
    outcome = run_kernel(machine, text.read(folder / "k.ptx"), launch, 0)
    assert (int.from_bytes(outcome.buffers[0], "little"), machine.findings) == (3 * 64 * (8 * 2 + 1), [])


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_an_assertion_that_fails_is_an_abort_as_on_a_gpu(folder):
    source = """#include <assert.h>
    extern "C" __global__ void k (int *out, int n) { assert (n < 4); *out = n; }"""
    text.write(folder / "k.cu", source)
    process.run(["nvcc", "-ptx", "k.cu"], folder, 60)

    def run(n):
        launch = parse_launch(f"k<<<1, 1>>>(u32[1] = 0, u32 = {n})")
        return run_kernel(Interpreter(), text.read(folder / "k.ptx"), launch, 0)

    assert run(3) == Outcome(Ending.EXIT, buffers=(b"\3\0\0\0",))
    assert run(4) == Outcome(Ending.ABORT)
