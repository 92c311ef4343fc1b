#!/usr/bin/env python3
"""Measures warm verdicts a second on distinct small programs, and the fixed costs of the commands."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from interestingness.core import process, scratch
from interestingness.core.case import Case, Language
from interestingness.core.confinement import confined
from interestingness.device.pool import open_gpu
from interestingness.device.remote import Gpu
from interestingness.inputs.loading import load
from interestingness.judging.verdict import judge, triage
from reducer.engine.trials import Trials
from reducer.engine.workers import Workers
from reducer.options import Options
from reducer.pipeline.reduction import equip

EXAMPLES = Path(__file__).absolute().parent.parent / "examples"
JOBS = len(os.sched_getaffinity(0))

KERNEL = """\
// launch: k<<<1, 1>>>(u32[] = {32768})
.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 data)
{
.reg .b64 %data; .reg .b32 %x; .reg .b16 %h;
ld.param.u64 %data, [data];
ld.global.u32 %x, [%data];
add.u32 %x, %x, NUMBER;
cvt.u16.u32 %h, %x;
neg.s16 %h, %h;
cvt.s32.s16 %x, %h;
st.global.u32 [%data], %x;
}
"""
OPENACC = """\
int main (void)
{
  int x = 32768;
#pragma acc parallel copy (x)
  x = (short) -(x + NUMBER);
  if (x != -32768)
    __builtin_abort ();
}
"""


def measure_rate(name: str, template: Case, count: int, gpu: Gpu, pool: Workers) -> None:
    """One program in ten shows the 16-bit negation bug and so goes through every guard, as in a reduction."""

    def make(number: int) -> Case:
        return template.with_text(template.text.replace("NUMBER", str(number)))

    lab = equip(template, Options(), gpu)
    bug = triage(make(1 << 16), lab)
    if not bug.is_reducible:
        print(f"{name}: this JIT lacks the bug that the measurement uses")
        return
    trials = Trials(template, partial(judge, bug=bug, lab=lab), pool)
    for label, offset in (("warming up", 0), ("measured", count)):
        numbers = [(n << 16) + bool(n % 10) for n in range(offset + 1, offset + count + 1)]
        started = time.monotonic()
        interesting = sum(each.interesting for each in trials.judge_all(map(make, numbers)))
        rate = count / (time.monotonic() - started)
        print(
            f"{name}, {label}: {rate:.0f} verdicts/s ({count} distinct, {interesting} interesting)",
            flush=True,
        )


def measure(action: Callable[..., object], *arguments: object) -> float:
    started = time.monotonic()
    action(*arguments)
    return time.monotonic() - started


def measure_commands(folder: Path) -> None:
    command = [sys.executable, "-m", "reducer"]
    seconds = statistics.median(measure(subprocess.check_output, [*command, "--help"]) for _ in range(15))
    print(f"--help: {seconds:.3f} s")
    case, script = load(EXAMPLES / "no-gpu" / "bad-ptx.c"), folder / "test.sh"
    script.write_bytes(subprocess.check_output([*command, "script", EXAMPLES / "no-gpu" / "bad-ptx.c"]))

    def call_script(number: int) -> None:
        (folder / case.name).write_text(f"{case.text}int extra{number};\n")
        subprocess.run(["/bin/sh", script], cwd=folder, check=True)

    lab = equip(case, Options(), None)
    bug = triage(case, lab)
    # In turn, since a host's speed drifts by more than the difference.
    direct, added = [], []
    for number in range(61):
        direct.append(measure(judge, case.with_text(f"{case.text}int more{number};\n"), bug, lab))
        added.append(measure(call_script, number) - direct[-1])
    print(f"a verdict on bad-ptx.c: {statistics.median(direct):.3f} s")
    print(f"its script adds: {statistics.median(added):.3f} s")


def measure_confinement(folder: Path) -> None:
    def run_confined() -> None:
        with scratch.folder() as own, confined.start(["/bin/true"], own, {}) as running:
            running.wait(10)

    added = [measure(run_confined) - measure(process.run, ["/bin/true"], folder, 10) for _ in range(301)]
    print(f"confinement adds to a run: {1000 * statistics.median(added):.1f} ms")


def main() -> None:
    with scratch.session() as folder:
        with open_gpu(JOBS) as gpu, Workers(JOBS) as pool:
            if gpu:
                measure_rate("kernels", Case("k.ptx", KERNEL, Language.PTX), 3000, gpu, pool)
                measure_rate(
                    "OpenACC", Case("a.c", OPENACC, Language.C, ("-O2", "-fopenacc")), 160, gpu, pool
                )
        measure_confinement(folder)
        if "--gpu-only" not in sys.argv:
            measure_commands(folder)


if __name__ == "__main__":
    main()
