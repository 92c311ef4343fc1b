"""Whole reductions, with models of the JIT's bugs and with the real ptxas."""

import shutil
import signal
import subprocess

import pytest

from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.launch import find_launch
from interestingness.ptx.parser import parse
from reducer.passes.ptx import SCHEDULE
from tests.conftest import EXAMPLES
from tests.harness import shrink
from tests.passes.ptx.support import Peephole, case_of, opcodes, sample

CARRY = (EXAMPLES / "ptx" / "carry.ptx").read_text()


@pytest.mark.parametrize(
    ("text", "model", "most_tests"),
    [
        (CARRY, Peephole(("subc", "sub.u32", "sub.sat"), mask=0), 300),
        (CARRY, Peephole(("shr.u32", "shr.u32", "sub.sat"), 7, 4, needs="bra"), 600),
        (CARRY, Peephole(("set.eq", "set.ge", "max.u16x2"), 7, 0, lane=5), 700),
        (sample("gcc.ptx"), Peephole(("cvt.s32.s16",), 0xFFFF, 0x8000), 150),
    ],
    ids=["chain", "needs a branch", "needs a lane", "through calls"],
)
def test_a_wrong_value_comes_down_to_a_few_instructions(text, model, most_tests):
    reduced, tests = model.reduce(text)
    assert len(opcodes(reduced)) <= 10, reduced
    assert tests <= most_tests
    assert {argument.type for argument in find_launch(reduced).arguments} == {"u32"}


def test_a_tensor_core_kernel_reduces_round_its_unknown_instruction():
    def holds(case):
        return "wmma.mma" in case.text and not unset_reads(parse(case.text))

    best, _ = shrink(case_of(sample("tensor.ptx")), SCHEDULE, holds, runs=False)
    assert set(opcodes(best.text)) <= {"wmma", "mov", "ld"}
    assert "wmma.store" not in best.text


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas")
def test_a_crash_of_ptxas(folder):
    def status(text, level):
        (folder / "k.ptx").write_text(text)
        return subprocess.run(
            ["ptxas", "-arch=sm_90", level, "k.ptx"], cwd=folder, capture_output=True
        ).returncode

    def crashes(case):
        is_valid = not unset_reads(parse(case.text))
        return is_valid and status(case.text, "-O3") == -signal.SIGSEGV and status(case.text, "-O0") == 0

    case = case_of((EXAMPLES / "no-gpu" / "ptxas-segv.ptx").read_text())
    if not crashes(case):
        pytest.skip("this release of ptxas lacks the bug")
    best, _ = shrink(case, SCHEDULE, crashes, 2, runs=False)
    assert len(opcodes(best.text)) <= 5, best.text
