"""What the releases of GCC do differently.  Each test runs with this machine's default."""

import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.device.forwarding import NotForwarded, run_offloaded
from interestingness.interpreter.machine import Interpreter
from tests.commands.running import call, check, reduce, write
from tests.device.programs import ScriptedMachine, build
from tests.doubles import BuggyJit, SoundJit
from tests.toolchain.cases import ACC, MAJOR, c


def since(major):
    return pytest.mark.skipif(major > MAJOR, reason=f"needs GCC {major} or newer")


NEGATE = """\
/* { dg-options "-O2 -fopenacc" } */
int a = 0x8000;
int main (void) { int b;
#pragma acc parallel copyout(b)
  b = (short) -a;
  if (b != -32768) __builtin_abort (); }
"""
INDIRECT = """\
int f (void) { return 5; }
#pragma omp declare target to (f) indirect
int main (void)
{
  int (*p) (void) = f, r;
#pragma omp target map (to: p) map (from: r)
  r = p ();
  return r != 5;
}
"""
VLA = """\
#pragma acc routine seq
__attribute__ ((noipa)) void g (int *p) { p[0] = 1; }
int main (void) { int b = 0, n = 3;
#pragma acc serial copy(b) copyin(n)
  for (int i = 1; i < n; i++) { int v[i]; g (v); b += v[0]; }
  return b != 2; }
"""
SHARED_MEMORY = """\
#pragma omp requires unified_shared_memory
int main (void) { int *p = __builtin_calloc (1, 4);
#pragma omp target
  *p += 1;
  return *p != 1; }
"""
ALIAS = """\
int twice (int x) { return 2 * x; }
int half (int x) { return x / 2; }
int dbl (int) __attribute__ ((alias ("twice")));
int main (void)
{
  int r;
#pragma omp target map(from: r)
  r = dbl (half (8));
  return r != 8;
}
"""
NEEDS_LIBATOMIC = """\
int main (void)
{
  _Complex double z = 0;
#pragma omp target teams distribute parallel for reduction(+: z) map(tofrom: z)
  for (int i = 0; i < 8; i++)
    z += i;
  return z != 28;
}
"""


def test_an_offloading_program_reaches_the_workers_and_is_reduced(folder, stand_in):
    stand_in(BuggyJit)
    result = reduce(folder, write(folder, "t.c", NEGATE))
    assert (result["kind"], result["blame"]) == ("jit-divergence", "jit")
    assert result["sizes"]["ptx"]["instructions"] <= 6


@pytest.mark.parametrize(
    "source", [pytest.param(INDIRECT, marks=since(14)), pytest.param(VLA, marks=since(15))]
)
def test_newer_features_run_on_the_interpreter(folder, source):
    case = c(source, "-O2", "-fopenacc" if "acc" in source else "-fopenmp")
    for way in ("stock", "shortcut"):
        (folder / way).mkdir()
        machine, built = Interpreter(), find_toolchain(case).build(case, folder / way, 60)
        outcome = run_offloaded(machine, built.executable, 0, folder, 60)
        assert (outcome.succeeded, outcome.launches) == (True, 1), outcome.errors
        assert not [finding for finding in machine.findings if finding.severity != "harmless"]


@since(15)
def test_a_program_that_shares_the_hosts_memory_needs_the_real_driver(folder):
    with pytest.raises(NotForwarded, match="share the host's memory"):
        run_offloaded(ScriptedMachine(), build(folder, "t.c", SHARED_MEMORY, "-fopenmp"), 0, folder, 60)


@since(15)
def test_the_stack_size_that_libgomp_sets_reaches_the_machine(folder):
    machine, environment = ScriptedMachine(), {"GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE": "3333"}
    run_offloaded(machine, build(folder, "t.c", NEGATE), 0, folder, 60, environment)
    assert machine.stack == 3333


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("-mno-optimize", True),
        ("-misa=sm_53", True),
        ("-march=native", False),
        ("-m64", False),
        ("-mno-such-flag", False),
        ("-march=sm_70", True),
        pytest.param("-mfake-exceptions", True, marks=since(15)),
    ],
)
def test_the_compilers_say_which_flags_are_nvptxs(flag, expected):
    assert find_toolchain(c(ACC, "-fopenacc")).is_device_flag(flag) == expected


def test_a_program_that_ends_early_shows_its_status_and_last_words(folder, stand_in):
    stand_in(SoundJit)
    text = '#include <stdio.h>\nint main (void) { fputs ("usage: t FILE\\n", stderr); return 7; }\n'
    (reason,) = check(folder, write(folder, "t.c", text), "--", "-fopenacc")["reasons"]
    assert "untested" in reason and "exit 7, after saying 'usage: t FILE'" in reason


def test_an_expected_failure_passes_though_its_output_is_known_to_differ(folder, stand_in):
    stand_in(SoundJit)
    text = """\
! { dg-output "STOP 35" { xfail openacc_nvidia_accel_selected } }
! { dg-output "never printed" }
! { dg-shouldfail "" }
!$acc parallel
stop 35
!$acc end parallel
end
"""
    assert "it passes" in check(folder, write(folder, "t.f90", text))["summary"]


def test_what_only_the_offload_compiler_refuses_is_reduced(folder):
    result = reduce(folder, write(folder, "t.c", ALIAS), "--", "-O0", "-mptx=6.0")
    assert (result["kind"], result["blame"]) == ("rejects-valid", "gcc")
    assert result["sizes"]["source"]["tokens"] < result["sizes"]["original"]["tokens"]
    assert "Keywords: rejects-valid" in " ".join((folder / "out/report.txt").read_text().split())
    assert call(folder, "check", "out/reduced.c").stdout.startswith("kind: rejects-valid")


@pytest.mark.parametrize(
    ("source", "flag"),
    [(NEGATE, "-foffload-options=-mno-such-flag"), (ALIAS.replace("half (8)", "undeclared"), "-O0")],
)
def test_a_bad_flag_or_a_bad_source_is_not_rejects_valid(folder, source, flag):
    finished = call(folder, "check", write(folder, "t.c", source), "--", flag)
    assert finished.returncode == 2 and "does not compile" in finished.stderr


def test_a_library_that_the_device_was_not_given_is_no_bug(folder, stand_in):
    stand_in(SoundJit)
    result = check(folder, write(folder, "t.c", NEEDS_LIBATOMIC))
    # Later releases link that library unasked.
    assert result["kind"] == "none" and ("=-latomic" in result["summary"] or "passes" in result["summary"])
