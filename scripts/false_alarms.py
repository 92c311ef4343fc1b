#!/usr/bin/env python3
"""Gives `check`'s verdict on a random sample of libgomp's offloading tests that pass with stock tools.

Every verdict but `none` is a false alarm.  Ctrl-C gives the counts so far.
"""

import argparse
import contextlib
import os
import random
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial
from pathlib import Path

from interestingness.core import scratch
from interestingness.core.case import Model
from interestingness.core.errors import UserError
from interestingness.device.forwarding import run_on_driver
from interestingness.device.pool import open_gpu
from interestingness.device.remote import Gpu
from interestingness.inputs.loading import find_language, load
from interestingness.judging.comparison import passes
from interestingness.judging.evidence import Evidence
from reducer.engine.workers import Workers
from reducer.options import Options
from reducer.pipeline.reduction import check, equip

_TIMEOUT = 10
_LEFT_OUT = "left out: it does not offload and pass with stock tools"


def examine(path: Path, gpu: Gpu) -> str:
    options = Options()
    try:
        case = load(path)
        if case.model is Model.PLAIN or case.action != "run":
            return _LEFT_OUT
        with Evidence(case, equip(case, options, gpu)) as evidence:
            if not (evidence.build.executable and evidence.build.own):
                return _LEFT_OUT
            stock = run_on_driver(evidence.build.executable, 4, _TIMEOUT, evidence.environment)
    except UserError:
        return _LEFT_OUT
    if not (stock.launches and passes(case, stock)):
        return _LEFT_OUT
    try:
        bug = check(case, options, gpu)
    except Exception as error:
        return repr(error)
    return "none" if bug.kind == "none" else f"{bug.kind}, {bug.blame}: {bug.summary}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testsuite", type=Path, help="libgomp/testsuite in GCC's sources")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.testsuite.glob("libgomp.*/**/*") if find_language(path.name))
    paths = [path for path in paths if "oacc" in str(path) or b"omp target" in path.read_bytes().lower()]
    random.Random(arguments.seed).shuffle(paths)
    jobs, started, verdicts = len(os.sched_getaffinity(0)), time.monotonic(), Counter[str]()
    flying = {}
    with (
        contextlib.suppress(KeyboardInterrupt),
        scratch.session(),
        open_gpu(jobs) as gpu,
        Workers(jobs) as pool,
    ):
        assert gpu, "this needs a GPU"
        while True:
            while paths and len(flying) < min(jobs, arguments.count - verdicts.total() + verdicts[_LEFT_OUT]):
                path = paths.pop()
                flying[pool.submit(partial(examine, path, gpu))] = f"{path.parent.name}/{path.name}"
            if not flying:
                break
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                verdict = future.result()
                verdicts[verdict] += 1
                print(f"{time.monotonic() - started:.0f} s: {flying.pop(future)}: {verdict}", flush=True)
    if flying:
        print("unfinished:", *flying.values())
    alarms = verdicts.total() - verdicts["none"] - verdicts[_LEFT_OUT]
    seconds = time.monotonic() - started
    print(
        f"none: {verdicts['none']}, false alarms: {alarms}, left out: {verdicts[_LEFT_OUT]}, {seconds:.0f} s"
    )


if __name__ == "__main__":
    main()
