#!/usr/bin/env python3
"""Times `reduce-nvptx batch` on generated programs that diverge on this GPU, among passing and broken files.

Words after `--` go to `batch`, for example `-- --time-limit 8m`.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from gen_source import program

from interestingness.core import scratch
from interestingness.device.pool import open_gpu
from interestingness.inputs.loading import load
from interestingness.judging.evidence import Evidence
from reducer.options import Options
from reducer.pipeline.reduction import equip

EXAMPLES = Path(__file__).parent.parent / "examples" / "jit"
STYLES = ("c",) * 8 + ("acc", "omp")
FLAGS = {"c": "", "acc": " -fopenacc", "omp": " -fopenmp"}
BROKEN = {
    "empty.c": "",
    "syntax.c": "int main (void) { return }\n",
    "binary.c": "\0\1\2",
    "words.ptx": "hello\n",
}
PASSING = 10


def try_seed(seed, functions, gpu):
    """The program's name, its text, and whether JIT -O0 and -O4 differ on it."""
    style = STYLES[seed % len(STYLES)]
    header = f'/* {{ dg-do run }} */\n/* {{ dg-options "-O2{FLAGS[style]}" }} */\n'
    name, text = f"{style}-{seed}.c", header + program(seed, style, functions)
    with scratch.folder() as folder:
        (folder / name).write_text(text)
        case = load(folder / name)
        with Evidence(case, equip(case, Options(), gpu)) as evidence:
            if not evidence.is_runnable:
                return name, text, False
            right, other = evidence.run(0), evidence.run(4)
    if seed % 3 == 0 and right.succeeded:
        text = header + program(seed, style, functions, int(right.output))
    return name, text, right != other


def generate(folder, arguments):
    cores = len(os.sched_getaffinity(0))
    found = {True: [], False: []}
    with scratch.session(), open_gpu(cores) as gpu, ThreadPoolExecutor(cores) as threads:
        if gpu is None:
            sys.exit("this trial needs a GPU")
        for start in itertools.count(arguments.seed, cores):
            attempt = partial(try_seed, functions=arguments.functions, gpu=gpu)
            for name, text, diverges in threads.map(attempt, range(start, start + cores)):
                found[diverges].append((name, text))
            if len(found[True]) >= arguments.count:
                break
            if len(found[False]) > 50 * arguments.count:
                sys.exit(f"only {len(found[True])} programs diverge on {gpu.name}, driver {gpu.driver}")
    folder.mkdir(parents=True)
    for name, text in (*found[True][: arguments.count], *found[False][:PASSING], *BROKEN.items()):
        (folder / name).write_text(text)
    if arguments.examples:
        shutil.copytree(EXAMPLES, folder / "examples")
    print(f"{gpu.name}, driver {gpu.driver}, {cores} cores", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the programs and the results")
    parser.add_argument("--count", type=int, default=40, help="of divergent programs")
    parser.add_argument("--seed", type=int, default=1000, help="the first to try")
    parser.add_argument("--functions", type=int, default=8, help="in each program")
    parser.add_argument(
        "--examples", action=argparse.BooleanOptionalAction, default=True, help="add examples/jit"
    )
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:split])
    tests, results = arguments.folder / "tests", arguments.folder / "results"
    if not tests.exists():
        generate(tests, arguments)
    entry = "import sys; from reducer.cli.main import main; sys.exit(main())"
    started = time.monotonic()
    status = subprocess.call(
        [sys.executable, "-c", entry, "batch", tests, "-o", results, *words[split + 1 :]]
    )
    print(f"\nexit status {status} after {time.monotonic() - started:.0f} s")
    cases = json.loads((results / "summary.json").read_text())["cases"]
    for case in sorted((case for case in cases if case["group"]), key=lambda case: case["group"]):
        name, levels = Path(case["label"]).name, "".join(map(str, case["failing"]))
        print(
            f"{case['group']:2} {name:12} {case['size']:4} {case['seconds']:4.0f} s -O{levels}",
            *case["operations"],
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
