"""`reduce-nvptx check FILE`"""

import argparse
import json
import sys
from typing import TextIO

from interestingness.device.pool import start_gpu
from interestingness.judging.bug import Bug
from reducer.options import Options


def run(arguments: argparse.Namespace, options: Options) -> int:
    with start_gpu(min(options.jobs, 4), options.device) as wait_for_gpu:
        # These take a while to import, which the first GPU worker can use to start.
        from reducer.cli.inputs import load_case
        from reducer.pipeline import handover, reduction

        bug = reduction.check(*load_case(arguments, options), wait_for_gpu())
    if arguments.json:
        print(json.dumps(handover.describe(bug), indent=1))
    else:
        print_bug(bug, sys.stdout)
    return 0 if bug.is_reducible else 1


def print_bug(bug: Bug, stream: TextIO) -> None:
    lines = [f"kind: {bug.kind}", f"blame: {bug.blame}", bug.summary, *(f"  {each}" for each in bug.reasons)]
    lines += [f"  Harmless, at {each}." for each in bug.findings if each.severity == "harmless"][:3]
    lines += [f"checked: {'; '.join(bug.checks)}"] * bool(bug.checks)
    print(*lines, sep="\n", file=stream)
