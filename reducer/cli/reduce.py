"""`reduce-nvptx FILE`"""

import argparse
import sys
from functools import partial
from pathlib import Path

from interestingness.device.pool import start_gpu
from reducer.engine.budget import Budget
from reducer.options import Options


def run(arguments: argparse.Namespace, options: Options) -> int:
    budget = Budget(arguments.started, options.time_limit)
    with start_gpu(options.jobs, options.device) as wait_for_gpu:
        # These take a while to import, which the first GPU worker can use to start.
        from reducer.cli.check import print_bug
        from reducer.cli.inputs import load_case
        from reducer.cli.progress import show_progress
        from reducer.engine.deadline import run_until
        from reducer.engine.size import size, unit
        from reducer.passes.schedule import schedule_for
        from reducer.pipeline import reduction, store

        case, options = run_until(budget.end, partial(load_case, arguments, options))
        folder = arguments.output or Path(f"{Path(case.name).stem}.reduced")
        with store.locked(folder):
            try:
                with show_progress(arguments.started) as watcher:
                    schedule_for(case)
                    gpu = run_until(budget.end, wait_for_gpu)
                    result = reduction.reduce_locked(case, options, folder, gpu, watcher, budget)
            except reduction.NothingToReduce as nothing:
                print(f"reduce-nvptx: nothing to reduce in {case.name}", file=sys.stderr)
                print_bug(nothing.bug, sys.stderr)
                return 1
            except BaseException as error:
                if (folder / store.CHECKPOINT).exists() and not (folder / store.RESULT).exists():
                    error.add_note(
                        f"The best result so far is in {folder}; the same command goes on from there."
                    )
                elif (folder / store.RESULT).exists():
                    error.add_note(f"The earlier result stays in {folder}.")
                raise
    bug = result.main.bug
    print(f"{bug.kind}, blame {bug.blame}: {bug.summary}")
    for each in filter(None, (result.source, result.ptx)):
        print(f"{folder / each.case.name}: {size(each.case)} {unit(each.case.language)}")
    print(f"{folder / 'report.txt'}", *result.notes, sep="\n")
    ending = "verified" if result.complete else "verified, but stopped at the time limit"
    print(f"{ending}: {result.candidates} candidates in {result.seconds:.1f} s")
    return 0
