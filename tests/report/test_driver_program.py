"""The C file, and the verification that runs it, against a driver that fails on request."""

import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure, VerificationFailed
from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.remote import Gpu
from interestingness.judging.bug import Bug
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.lab import Lab
from reducer.report.driver_program import write_driver_program
from reducer.report.stock import verify_with_stock_tools
from reducer.result import Reproducer
from tests.report.support import NEGATION_PTX, as_result, run_script

LAB = Lab(gpu=Gpu(Path(), "a GPU", "1.0", "1.0", "sm_90"))
FINE = Outcome(Ending.EXIT)
REFUSAL = Outcome(Ending.JIT_ERROR, detail="ptxas module.ptx, line 3; error   : Unknown symbol '%r12'")


def make(actual, kind=Kind.JIT_DIVERGENCE, text=NEGATION_PTX, **fields):
    fields = {"passing": (0,), "failing": (4,), "expected": FINE, "limits": Limits(run=0), **fields}
    bug = Bug(kind, Blame.JIT, 'odd */ "words" \\ ??/\n$(here)', actual=actual, **fields)
    return Reproducer(Case("reduced.ptx", text, Language.PTX), bug)


@pytest.mark.parametrize(
    ("fault", "reproducer", "printed"),
    [
        ("fault", make(Outcome(Ending.FAULT)), "-O4: the kernel fails: CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("hang", make(Outcome(Ending.HANG)), "-O4: the kernel hangs"),
        ("print", make(FINE), "first difference: byte 0 of the output"),
        (
            "crash",
            make(Outcome(Ending.JIT_CRASH, detail="SIGSEGV"), Kind.JIT_CRASH),
            "-O4: the JIT crashes: Seg",
        ),
        ("refusal", make(REFUSAL, Kind.INVALID_PTX, passing=()), "Unknown symbol '%r7'"),
        ("print", make(FINE, Kind.WRONG_CODE, passing=()), "first difference: byte 0 of the output"),
    ],
)
def test_each_failure_is_shown_and_its_absence_too(fake_driver, fault, reproducer, printed):
    fake_driver(fault)
    status, output = run_script(as_result(reproducer), LAB)
    assert (status, printed in output) == (0, True), output
    fake_driver("none")
    assert run_script(as_result(reproducer), LAB)[0] == 1


def test_another_failure_is_not_the_bug(fake_driver):
    fake_driver("fault")
    assert run_script(as_result(make(FINE)), LAB)[0] == 1
    fake_driver("refusal")
    other = make(replace(REFUSAL, detail="error   : Label expected"), Kind.INVALID_PTX, passing=())
    assert run_script(as_result(other), LAB)[0] == 1


def test_wrong_code_is_held_against_the_expected_buffers(fake_driver):
    fake_driver("none")
    expected = Outcome(Ending.EXIT, buffers=(b"\0\x80\0\0", bytes(4) + b"\5\0\0\0"))
    status, output = run_script(as_result(make(FINE, Kind.WRONG_CODE, passing=(), expected=expected)), LAB)
    assert status == 0 and "argument 1, element 1: expected 0x5, actual 0x0" in output


@pytest.mark.parametrize(
    "arguments",
    ["", "f64[] = {1.5, -2}, u8 = {1, 2, 3}, b128[1] = 7, u8[100000] = 9", "u64[1] = 0xffffffffffffffff"],
)
def test_it_builds_without_a_warning(folder, arguments):
    text = f'// launch: k<<<(2, 3), 4, 64>>>({arguments})\n// caf\udce9 "??/" \\\n.version 8.0\n'
    (folder / "a.c").write_bytes(write_driver_program(make(FINE, text=text)).encode())
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "a.c", "-ldl"], cwd=folder, check=True)
    assert (folder / "a.c").stat().st_size < 12000


def test_verification_gives_its_check_or_fails(fake_driver):
    result = as_result(make(Outcome(Ending.FAULT)))
    fake_driver("fault")
    assert verify_with_stock_tools(result, LAB) == (
        "run.sh reproduced the bug from reduced.ptx with stock tools, in an empty folder",
    )
    fake_driver("none")
    with pytest.raises(VerificationFailed, match="JIT -O4: runs to its end"):
        verify_with_stock_tools(result, LAB)
    assert verify_with_stock_tools(result, Lab(gpu=replace(LAB.gpu, is_real=False))) == ()


def test_a_full_gpu_is_retried_and_is_never_a_verdict(fake_driver, monkeypatch):
    result = as_result(make(Outcome(Ending.FAULT)))
    monkeypatch.setattr("reducer.report.stock._PAUSES", (1,))
    monkeypatch.setattr(
        "reducer.report.stock.time",
        SimpleNamespace(sleep=lambda pause: fake_driver("fault" if pause else "full")),
    )
    assert len(verify_with_stock_tools(result, LAB)) == 1
    monkeypatch.setattr("reducer.report.stock._PAUSES", (0,))
    with pytest.raises(MachineFailure, match="OUT_OF_MEMORY"):
        verify_with_stock_tools(result, LAB)


def test_a_flaky_bug_is_given_more_runs(fake_driver):
    fake_driver("none")
    status, output = run_script(as_result(make(FINE, failure_rate=0.5)), LAB)
    assert (status, output.count("The bug did not show.")) == (1, 12)


def test_without_a_gpu_it_is_only_built():
    checks = verify_with_stock_tools(as_result(make(FINE, Kind.WRONG_CODE, passing=(), failing=())), Lab())
    assert checks == ("reproduce.c builds with stock tools; there was no GPU to run it on",)
