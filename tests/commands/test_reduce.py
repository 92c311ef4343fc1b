"""Whole reductions: real compilers, and the interpreter with injected faults where a GPU is needed."""

import os
import pty
import re
import signal
import subprocess
import time

import pytest

from tests.commands.running import COMMAND, KERNEL, NEGATION, check, measure, reduce, write
from tests.conftest import EXAMPLES
from tests.doubles import BuggyJit, UnsetLoopJit
from tests.toolchain.cases import MAJOR, needs_nrv_crash


@pytest.mark.parametrize(
    ("name", "kind", "signature", "most"),
    [
        pytest.param(
            "ice.c",
            "ice",
            "internal compiler error: in execute, at tree-nrv.cc:179",
            32,
            marks=needs_nrv_crash,
        ),
        ("bad-ptx.c", "invalid-ptx", "Unknown symbol '%frame'", 30),
        ("ptxas-segv.ptx", "jit-crash", "dies of SIGSEGV", 5),
    ],
)
def test_failures_that_need_no_gpu(folder, name, kind, signature, most):
    original = (EXAMPLES / "no-gpu" / name).read_bytes()
    result = reduce(folder, EXAMPLES / "no-gpu" / name)
    assert (result["format"], result["kind"], result["signature"], result["complete"]) == (
        1,
        kind,
        signature,
        True,
    )
    reduced = folder / "out" / f"reduced.{name.split('.')[1]}"
    assert measure(reduced) <= most
    assert check(folder, reduced)["signature"] == signature
    assert (EXAMPLES / "no-gpu" / name).read_bytes() == original


def test_a_golden_value_is_written_back_and_the_ptx_stands_alone(folder, stand_in):
    stand_in(BuggyJit)
    result = reduce(folder, EXAMPLES / "jit/crash.c")
    assert (result["kind"], result["blame"], result["signature"]) == ("jit-divergence", "jit", "abort")
    assert measure(folder / "out/reduced.c") <= 50
    assert measure(folder / "out/reduced.ptx") <= 10
    subprocess.run(["gcc", "-Wall", "-Werror", "out/reduced.c"], cwd=folder, check=True)
    subprocess.run(["./a.out"], cwd=folder, check=True)
    assert "neg.s16" in check(folder, "out/reduced.ptx")["operations"]


def test_a_dormant_bug_does_not_take_over(folder, stand_in):
    stand_in(BuggyJit)
    # With the addition gone, the 16-bit negation would go wrong, and is the shorter way to a failure.
    live = """
    min.u32 %z, %y, 9; neg.s32 %z, %z; max.s32 %z, %z, 1; mul.lo.u32 %z, %z, %z; add.u32 %x, %x, 1;
    cvt.u16.u32"""
    kernel = KERNEL.replace("\ncvt.u16.u32", live).replace("%x, %y;", "%x, %y, %z;", 1)
    result = reduce(folder, write(folder, "k.ptx", kernel.replace("%y, %y, 7", "%y, %z, 7")))
    assert result["operations"] == ["max.s32", "min.u32", "neg.s32"]


@pytest.mark.skipif(MAJOR > 14, reason="later releases keep the injected fault without making the read")
def test_a_harmless_read_of_an_unset_variable_stays_and_is_pointed_out(folder, stand_in):
    stand_in(UnsetLoopJit)
    ballast = "".join(
        f"unsigned __attribute__ ((noipa))\nmix{n} (unsigned x)\n{{\n"
        + "".join(f"  x = x * {3 + 2 * n} + (x >> {step + 1});\n" for step in range(26))
        + "  return x;\n}\n"
        for n in range(10)
    )
    source = f"""/* {{ dg-options "-O2" }} */
{ballast}
int __attribute__ ((noipa))
add_successors (int *values, int n)
{{
  int last, sum = 0, seen = 0;
  for (int i = 0; i < n; i++)
    {{
      if (seen && last == 3)
        sum += values[i];
      last = values[i];
      seen = values[i] > 0;
    }}
  return sum;
}}
int values[] = {{ 3, 3, 4, 4 }};
unsigned sink;
int
main (void)
{{
  sink = {" + ".join(f"mix{n} ({n})" for n in range(10))};
  if (add_successors (values, 4) != 7)
    __builtin_abort ();
  return 0;
}}
"""
    assert source.count("\n") >= 300
    result = reduce(folder, write(folder, "t.c", source), "--", "-minit-regs=0")
    assert (result["kind"], result["blame"]) == ("jit-divergence", "jit")
    # With GCC 14 the loop stays in a function of its own.
    assert measure(folder / "out/reduced.c") <= (74 if MAJOR <= 12 else 105)
    assert "-minit-regs=0" in (folder / "out/reduced.c").read_text()
    assert re.search(
        r"unset register %\w+ is read, but", " ".join((folder / "out/report.txt").read_text().split())
    )


def test_kept_lines_and_the_users_own_condition_hold(folder, stand_in):
    stand_in(BuggyJit)
    (folder / "my test.sh").write_text('#!/bin/sh\ngrep -q "mul.lo" "$1" && cmp -s "$1" k.ptx\n')
    (folder / "my test.sh").chmod(0o755)
    reduce(folder, write(folder, "k.ptx", KERNEL), "--test", "my test.sh", "--keep", r"\+4")
    reduced = (folder / "out/reduced.ptx").read_text()
    assert "mul.lo" in reduced
    assert "ld.global.u32 %y, [%data+4];" in reduced


def test_the_users_condition_alone_is_a_kind(folder):
    result = reduce(folder, write(folder, "k.ptx", KERNEL.partition("\n")[2]), "--test", "grep -q mul.lo")
    assert result["kind"] == "custom"
    assert measure(folder / "out/reduced.ptx") == 1


def test_at_the_time_limit_the_best_is_verified(folder, stand_in):
    stand_in(BuggyJit)
    result = reduce(folder, write(folder, "t.c", NEGATION), "--time-limit", "0.01s")
    assert not result["complete"]
    assert check(folder, "out/reduced.c")["kind"] == "jit-divergence"


def test_ctrl_c_keeps_the_best_and_the_same_command_goes_on(folder):
    original = EXAMPLES / "no-gpu/ptxas-segv.ptx"
    words = [original, "-o", "out", "-j1"]
    with subprocess.Popen([*COMMAND, *words], cwd=folder, stderr=subprocess.PIPE, text=True) as child:
        while not (folder / "out/reduced.ptx").exists():
            assert child.poll() is None
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert "the same command goes on" in child.stderr.read()
    assert child.returncode == 130
    assert not (folder / "out/result.json").exists()
    assert check(folder, "out/reduced.ptx")["kind"] == "jit-crash"
    assert reduce(folder, original)["complete"]
    assert not (folder / "out/earlier-1").exists()


def test_a_terminal_gets_a_live_line(folder, stand_in):
    stand_in(BuggyJit)
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    command = [*COMMAND, write(folder, "k.ptx", KERNEL)]
    with (
        subprocess.Popen(command, cwd=folder, stderr=theirs, env=environment) as child,
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += screen.read(4096)
    assert child.returncode == 0
    assert re.search(
        rb"\x1b\[2K.*\[00:\d\d\.\d\] reducing the PTX, \d+ instructions, \d+ candidates, \d+/s", shown
    )
    assert (folder / "k.reduced/result.json").exists()
