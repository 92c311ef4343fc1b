"""libgomp's debugging output is had from the real libgomp, with the stand-in for its driver."""

from contextlib import nullcontext

import pytest

from interestingness.core.errors import MachineFailure
from interestingness.core.outcome import Ending, Outcome, Stopped
from interestingness.core.process import Finished
from interestingness.device.forwarding import run_command, run_offloaded, run_on_driver
from interestingness.device.host_program import log_plugin, read_run
from tests.device.programs import ScriptedMachine, build
from tests.device.test_forwarding import OPENMP, PROGRAM, increment, raising

LOADING = b"GOMP_NVPTX_JIT: '-O4'\nLoading:\n---\n.version 6.0\n\n---\n"


@pytest.fixture(scope="module", params=[(PROGRAM, "-fopenacc"), (OPENMP, "-fopenmp")], ids=["acc", "omp"])
def program(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("program"), "a.c", *request.param)


@pytest.mark.parametrize(
    "machine",
    [
        lambda: ScriptedMachine(increment),
        lambda: ScriptedMachine(raising(Stopped(Ending.ABORT, "", b"last\n"))),
        lambda: ScriptedMachine(raising(Stopped(Ending.FAULT, "CUDA_ERROR_ILLEGAL_ADDRESS"))),
        lambda: ScriptedMachine(refusal=Stopped(Ending.JIT_ERROR, "ptxas error: one\nptxas fatal: two")),
    ],
    ids=["exit", "abort", "fault", "jit-error"],
)
def test_the_debugging_output_tells_what_forwarding_knows(program, folder, machine):
    expected = run_offloaded(machine(), program, 4, folder, 30)
    with log_plugin(folder) as (logging, read_log):
        settings = {**logging, "GOMP_NVPTX_JIT": "-O4", "ACC_DEVICE_TYPE": "nvidia"}
        finished = run_command(lambda: nullcontext(machine()), [program], folder, 30, settings)
        outcome = read_run(finished, read_log())
    assert (outcome, outcome.launches, outcome.errors) == (expected, expected.launches, expected.errors)


@pytest.mark.parametrize(
    ("status", "timed_out", "log", "expected"),
    [
        (-11, False, LOADING, Outcome(Ending.JIT_CRASH, detail="SIGSEGV")),
        (-9, True, LOADING, Outcome(Ending.JIT_HANG)),
        (-11, False, LOADING + b"Linking\nLink complete: 1.0ms\n", Outcome(Ending.FAULT, detail="SIGSEGV")),
        (-9, True, LOADING + b"Linking\nLink complete: 1.0ms\n", Outcome(Ending.HANG)),
    ],
)
def test_a_death_inside_the_jit_is_the_jits(status, timed_out, log, expected):
    assert read_run(Finished(status, b"", b"", timed_out, 1.0), log) == expected


@pytest.mark.parametrize(
    "log",
    [
        b"\nlibgomp: cuCtxCreate error: out of memory\n",
        b"\nlibgomp: nvptx_alloc error: out of memory\n",
        b"\nlibgomp: Link error log \n\n\nlibgomp: cuLinkComplete error: out of memory\n",
        b"Disabling nvptx offloading; cuInit: unknown error\n",
    ],
)
def test_a_failure_of_the_machine_is_no_outcome(log):
    with pytest.raises(MachineFailure):
        read_run(Finished(1, b"", log, False, 1.0), log)


def test_a_run_without_offloading_has_no_launches(folder):
    source = '#include <stdio.h>\nint main (void) { fputs ("mine\\n", stderr); return 3; }'
    outcome = run_on_driver(build(folder, "a b.c", source, "-fopenmp"), 0, 30)
    assert (outcome, outcome.launches, outcome.errors) == (Outcome(Ending.EXIT, 3), 0, b"mine\n")
