#!/usr/bin/env python3
"""Runs a folder of GCC's self-checking tests, such as gcc.c-torture/execute, through the interpreter.

With a GPU, only tests that pass on it at JIT -O0 count; without one, every test that builds is taken to pass.
A test is `flagged` if it passes but the interpreter finds undefined behaviour in its PTX, or that it prints
an address; some tests do.  Exits with 1 if any test is `wrong`.
"""

import argparse
import collections
import contextlib
import functools
import multiprocessing
import random
import sys
import time
from pathlib import Path

from interestingness.compilers.build import Status
from interestingness.compilers.choice import find_compiler
from interestingness.core import scratch
from interestingness.core.case import Language
from interestingness.core.errors import UserError
from interestingness.core.limits import Limits
from interestingness.core.machine import Machine
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.execution import run_main
from interestingness.device.forwarding import NotForwarded, run_offloaded
from interestingness.device.pool import open_gpu
from interestingness.device.remote import Gpu
from interestingness.inputs.loading import find_language, load
from interestingness.interpreter.addresses import find_dependence
from interestingness.interpreter.findings import CannotJudge, Severity
from interestingness.interpreter.machine import BUDGET, Interpreter

SECONDS = 20.0
VERDICTS = ("agree", "cannot judge", "flagged", "wrong")


def judge(path: Path, options: argparse.Namespace, gpu: Gpu | None, deadline: float) -> tuple[Path, str, str]:
    if time.time() > deadline:
        return path, "out of time", ""
    with scratch.folder() as folder:
        try:
            case = load(path, ["-w", *options.flags.split()])
            build = find_compiler(case, options.cc).build(case, folder, SECONDS)
        except UserError:
            return path, "not built", ""
        if build.status is not Status.BUILT or case.action != "run" or case.should_fail:
            return path, "not built", ""

        def run(machine: Machine) -> Outcome:
            if build.executable:
                return run_offloaded(machine, build.executable, 0, folder, SECONDS, case.environment)
            return run_main(machine, build.image, 0)

        try:
            real = None
            if gpu:
                with gpu.open(Limits(run=SECONDS)) as machine:
                    real = run(machine)
                if not real.succeeded:
                    return path, "fails on the GPU", ""
            interpreter = Interpreter(options.budget)
            outcome = run(interpreter)
        except (CannotJudge, NotForwarded) as error:
            return path, "cannot judge", str(error)
    if not outcome.launches:
        return path, "launch nothing", ""
    faults = [f"{each.kind}: {each}" for each in interpreter.findings if each.severity is Severity.UNDEFINED]
    has_latitude = any(each.severity is Severity.LATITUDE for each in interpreter.findings)
    if outcome.ending is Ending.JIT_ERROR:
        return path, "cannot judge", outcome.detail
    if real and real != outcome and outcome.succeeded and not faults:
        faults = list(map(str, filter(None, [find_dependence(run, outcome, interpreter.steps)])))
    if not outcome.succeeded or (real and real != outcome and not (has_latitude or faults)):
        return path, "wrong", "; ".join([str(outcome), *faults])
    return (path, "flagged", faults[0]) if faults else (path, "agree", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--sample", type=int, help="run only so many, chosen at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--time-limit", type=float, default=float("inf"), help="start no test after so many seconds"
    )
    parser.add_argument("--cc", help="a stand-alone nvptx compiler")
    parser.add_argument("--flags", default="-O2", help="as in --flags=-O0 (default: -O2)")
    parser.add_argument("--budget", type=int, default=BUDGET, help="the interpreter's steps for one test")
    options = parser.parse_args()
    paths = sorted(
        each for each in options.folder.glob("*") if find_language(each.name) not in (None, Language.PTX)
    )
    if not paths:
        parser.error(f"there are no tests in {options.folder}")
    random.Random(options.seed).shuffle(paths)
    counts: collections.Counter[str] = collections.Counter()
    with contextlib.ExitStack() as stack:
        gpu = stack.enter_context(open_gpu(options.jobs))
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(options.jobs))
        work = functools.partial(judge, options=options, gpu=gpu, deadline=time.time() + options.time_limit)
        for path, verdict, reason in pool.imap_unordered(work, paths[: options.sample]):
            counts[verdict] += 1
            if reason:
                print(f"{verdict}: {path.name}: {reason}", flush=True)
    judged = sum(counts[verdict] for verdict in VERDICTS)
    print(f"Of {judged} tests that {'pass on ' + gpu.name if gpu else 'build'}:")
    for verdict in VERDICTS:
        print(f"  {counts[verdict]:5} {verdict}")
    left_out = [f"{count} {verdict}" for verdict, count in counts.items() if verdict not in VERDICTS]
    print("Left out:", ", ".join(left_out) or "none")
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
