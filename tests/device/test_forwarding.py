import struct
import subprocess
import time
from contextlib import nullcontext

import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure
from interestingness.core.outcome import Ending, Outcome, Stopped
from interestingness.device import standin
from interestingness.device.forwarding import NotForwarded, run_command, run_offloaded
from interestingness.device.occupancy import best_dimensions
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.syntax import split_image
from tests.device.programs import ScriptedMachine, build

PROGRAM = r"""
#include <openacc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define MODE(name) (getenv ("MODE") && !strcmp (getenv ("MODE"), name))
int x = 20;
int main (void)
{
  if (MODE ("idle")) return 0;
  printf ("before\n");
  if (MODE ("fork") && fork ()) return wait (0), 0;
  if (MODE ("async") || MODE ("poll"))
    {
#pragma acc parallel copy(x) async(1)
      x++;
      if (MODE ("poll")) acc_async_test (1);
#pragma acc wait
    }
  else
#pragma acc parallel copy(x) num_gangs(3) num_workers(1) vector_length(32)
    x++;
  if (MODE ("again"))
    {
      acc_shutdown (acc_device_nvidia);
      acc_init (acc_device_nvidia);
#pragma acc parallel copy(x)
      x++;
    }
  if (MODE ("bad-pointer")) acc_copyin ((void *) 64, 64);
  if (MODE ("large"))
    {
      size_t size = 5000000;
      char *data = memset (malloc (size), 7, size);
      acc_copyin (data, size);
      memset (data, 0, size);
      acc_copyout (data, size);
      x = data[0] + data[size - 1];
    }
  printf ("%d\n", x);
  if (MODE ("abort")) abort ();
  if (MODE ("segv")) raise (SIGSEGV);
  while (MODE ("spin"));
  return MODE ("status") ? 3 : 0;
}
"""
OPENMP = r"""
int main (void)
{
  int x = 20;
#pragma omp target teams map(x) num_teams(2) thread_limit(3)
  x++;
  __builtin_printf ("%d\n", x);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program"), "a.c", PROGRAM, "-O1", "-fopenacc")


def increment(machine, arguments):
    address = machine.first_mapping(arguments)
    machine.write(address, struct.pack("<i", struct.unpack("<i", machine.read(address, 4))[0] + 1))
    return b"device\n"


def raising(error):
    def kernel(machine, arguments):
        raise error

    return kernel


def run(program, folder, mode="", machine=None, timeout=30):
    return run_offloaded(machine or ScriptedMachine(increment), program, 2, folder, timeout, {"MODE": mode})


def test_a_program_reaches_the_machine(program, folder):
    machine = ScriptedMachine(increment)
    outcome = run(program, folder, machine=machine)
    assert outcome == Outcome(Ending.EXIT, output=b"before\ndevice\n21\n")
    assert (outcome.launches, outcome.errors) == (1, b"")
    ((image, level),) = machine.images
    assert level == 2 and ".entry main$_omp_fn$" in split_image(image)[0]
    assert machine.launches[0][1:3] == ((3, 1, 1), (32, 1, 1))
    assert not machine.memory


def test_openmp_passes_its_arguments_in_one_block(folder):
    machine = ScriptedMachine(increment)
    outcome = run(build(folder, "a.c", OPENMP, "-O1", "-fopenmp"), folder, machine=machine)
    assert outcome.output == b"device\n21\n"
    ((_, grid, block, (_, _, stack_size)),) = machine.launches
    assert (grid, block, stack_size) == ((2, 1, 1), (32, 3, 1), struct.pack("<Q", 128 << 10))


@pytest.mark.parametrize(
    ("mode", "expected", "launches"),
    [
        ("idle", Outcome(Ending.EXIT), 0),
        ("status", Outcome(Ending.EXIT, 3, output=b"before\ndevice\n21\n"), 1),
        ("async", Outcome(Ending.EXIT, output=b"before\ndevice\n21\n"), 1),
        ("again", Outcome(Ending.EXIT, output=b"before\ndevice\ndevice\n22\n"), 2),
        ("large", Outcome(Ending.EXIT, output=b"before\ndevice\n14\n"), 1),
        ("abort", Outcome(Ending.ABORT, output=b"before\ndevice\n"), 1),
        ("segv", Outcome(Ending.FAULT, detail="SIGSEGV", output=b"before\ndevice\n"), 1),
        ("bad-pointer", Outcome(Ending.FAULT, detail="SIGSEGV", output=b"before\ndevice\n"), 1),
    ],
)
def test_the_hosts_ways_of_ending(program, folder, mode, expected, launches):
    outcome = run(program, folder, mode)
    assert (outcome, outcome.launches) == (expected, launches)


def test_a_spinning_host_is_a_hang(program, folder):
    assert run(program, folder, "spin", timeout=0.3).ending is Ending.HANG


def test_the_machines_time_is_not_the_hosts(program, folder):
    def slow(machine, arguments):
        time.sleep(1.2)
        return increment(machine, arguments)

    outcome = run(program, folder, machine=ScriptedMachine(slow), timeout=1)
    assert outcome.succeeded and outcome.seconds >= 1.2


@pytest.mark.parametrize(
    ("stop", "output", "message"),
    [
        (Stopped(Ending.ABORT, "", b"last\n"), b"before\nlast\n", b"perhaps abort was called"),
        (Stopped(Ending.FAULT, "CUDA_ERROR_MISALIGNED_ADDRESS"), b"before\n", b"misaligned address"),
        (Stopped(Ending.HANG), b"", b""),
    ],
)
def test_a_stopped_kernel_ends_the_run(program, folder, stop, output, message):
    outcome = run(program, folder, machine=ScriptedMachine(raising(stop)))
    assert outcome == Outcome(stop.ending, detail=stop.detail, output=output)
    assert outcome.launches == 1 and message in outcome.errors


@pytest.mark.parametrize("ending", [Ending.JIT_ERROR, Ending.JIT_CRASH, Ending.JIT_HANG])
def test_a_stopped_jit_ends_the_run(program, folder, ending):
    outcome = run(program, folder, machine=ScriptedMachine(refusal=Stopped(ending, "why")))
    assert (outcome.ending, outcome.detail, outcome.launches) == (ending, "why", 0)


@pytest.mark.parametrize("error", [MachineFailure("out of memory"), ConnectionResetError()])
def test_a_failure_of_the_machine_is_no_outcome(program, folder, error):
    with pytest.raises(type(error)):
        run(program, folder, machine=ScriptedMachine(raising(error)))


@pytest.mark.parametrize("mode", ["poll", "fork"])
def test_what_only_the_real_driver_can_answer(program, folder, mode):
    with pytest.raises(NotForwarded):
        run(program, folder, mode)


def test_an_asynchronous_hang_may_be_ours(program, folder):
    with pytest.raises(NotForwarded):
        run(program, folder, "async", ScriptedMachine(raising(Stopped(Ending.HANG))))


@pytest.mark.parametrize(
    "body",
    [
        'dlopen ("libcuda.so.1", RTLD_LAZY);',
        "acc_get_property (0, acc_device_nvidia, acc_property_memory);",
        'char name[] = "xibcuda.so.1"; name[0] = 108; dlopen (name, RTLD_LAZY);',
    ],
)
def test_programs_that_look_at_the_driver_are_refused(folder, body):
    source = f"#include <dlfcn.h>\n#include <openacc.h>\nint main (void) {{ {body} }}"
    with pytest.raises(NotForwarded):
        run(build(folder, "a.c", source, "-fopenacc"), folder)


def test_a_command_gives_each_program_a_machine_and_its_own_level(program, folder):
    machines = []

    def open_machine():
        machines.append(ScriptedMachine(increment))
        return nullcontext(machines[-1])

    script = 'GOMP_NVPTX_JIT=-O0 "$0" && "$0"'
    finished = run_command(open_machine, ["sh", "-c", script, program], folder, 30)
    assert finished.succeeded and finished.output == b"before\ndevice\n21\n" * 2
    assert [machine.images[0][1] for machine in machines] == [0, 4]


@pytest.mark.parametrize("cache", ["a file", "with:colon"])
def test_the_stand_in_is_built_in_the_folder_if_the_cache_is_no_use(program, folder, monkeypatch, cache):
    (folder / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / cache))
    assert run(program, folder).launches == 1
    assert [path.parent.parent for path in folder.rglob("libcuda.so.1")] == [folder]


def test_the_stand_in_is_built_once(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "my cache"))
    first = standin.environment_for(5, {"LD_LIBRARY_PATH": "/theirs"}, folder, set())
    monkeypatch.setattr(subprocess, "Popen", None)
    assert standin.environment_for(5, {"LD_LIBRARY_PATH": "/theirs"}, folder, set()) == first
    (library,) = (path for path in folder.rglob("*") if path.is_file())
    assert first["LD_LIBRARY_PATH"] == f"{library.parent}:/theirs"


def test_the_stand_in_has_the_calls_that_a_later_libgomp_wants(folder):
    (folder / "libgomp-plugin-nvptx.so.1").write_bytes(b"\0cuInit\0cuOfTheFuture_v2\0")
    source = """#include <dlfcn.h>
    int main (void)
    {
      char name[] = "xibcuda.so.1";
      name[0] = 108;
      return ((int (*) (void)) dlsym (dlopen (name, RTLD_LAZY), "cuOfTheFuture_v2")) ();
    }"""
    program = build(folder, "a.c", source, "-fopenacc")
    with pytest.raises(NotForwarded, match="it calls cuOfTheFuture"):
        run_offloaded(ScriptedMachine(), program, 0, folder, 30, {"LD_LIBRARY_PATH": str(folder)})


@pytest.mark.parametrize(
    ("registers", "limit", "expected"),
    [(32, 0, (264, 1024)), (40, 0, (264, 768)), (64, 0, (132, 1024)), (32, 32, (4224, 32))],
)
def test_occupancy(registers, limit, expected):
    assert best_dimensions(ScriptedMachine(registers=registers), 1, "k", limit) == expected


def test_stock_nvptx_none_run_can_be_served(folder):
    source = r"""int main (int n, char **v)
    { __builtin_printf ("%s\n", v[1]); if (n > 2) __builtin_abort (); return 3; }"""
    case = Case("a.c", source, Language.C)
    (folder / "image").write_text(find_toolchain(case).build(case, folder, 60).image)
    script = "nvptx-none-run -O0 image one; echo $?; nvptx-none-run image two three; echo $?"
    finished = run_command(lambda: nullcontext(Interpreter()), ["sh", "-c", script], folder, 30)
    assert finished.output == b"one\n3\ntwo\n127\n", finished.errors
