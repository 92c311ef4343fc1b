"""Whole commands on a real GPU.  The bugs are those of driver 580 on sm_90."""

import pytest

from tests.commands.running import KERNEL, check, measure, reduce, write
from tests.conftest import EXAMPLES

pytestmark = pytest.mark.gpu


@pytest.fixture
def buggy(folder):
    if check(folder, write(folder, "probe.ptx", KERNEL))["kind"] == "none":
        pytest.skip("this JIT lacks the 16-bit negation bug")


@pytest.mark.usefixtures("buggy")
def test_a_hang_is_reduced(folder):
    result = reduce(folder, EXAMPLES / "hangs/spin.c", "-j8")
    assert (result["kind"], result["blame"], result["signature"]) == ("jit-divergence", "jit", "hang")
    assert measure(folder / "out/reduced.c") <= 50


@pytest.mark.usefixtures("buggy")
def test_the_gpu_guards_what_the_interpreter_cannot_judge(folder):
    text = KERNEL.replace("sm_70", "sm_80").replace("neg.s16", "cp.async.wait_all;\nneg.s16")
    assert "a run with poisoned registers" in check(folder, write(folder, "k.ptx", text))["checks"]
    reduce(folder, "k.ptx", "--keep", "cp.async", "-j4")
    assert measure(folder / "out/reduced.ptx") <= 7
    unset = text.replace("ld.global.u32 %y, [%data+4];", "")
    assert check(folder, write(folder, "unset.ptx", unset))["blame"] == "test"


@pytest.mark.usefixtures("buggy")
def test_a_crash_of_the_drivers_jit_is_reduced(folder):
    result = reduce(folder, EXAMPLES / "no-gpu/ptxas-segv.ptx", "-j4")
    assert "the driver's JIT dies of SIGSEGV" in result["summary"]
    assert measure(folder / "out/reduced.ptx") <= 5


def test_fusing_that_the_source_forbids_is_gccs_fault(folder):
    assert check(folder, EXAMPLES / "not-bugs/contraction.c")["blame"] == "gcc"


def test_a_stack_that_overflows_only_here_is_no_bug(folder):
    text = """int __attribute__ ((noipa)) depth (int n)
{
  volatile int pad[16];
  pad[n % 16] = n;
  return n ? depth (n - 1) + (pad[n % 16] > 0) : 0;
}
int main (void) { return depth (200) != 200; }
"""
    assert check(folder, write(folder, "t.c", text))["summary"].endswith("it passes on the GPU")
