"""The one test that a command line names."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from interestingness.core.case import Case
from interestingness.core.errors import UserError
from interestingness.inputs import loading, logs
from interestingness.inputs.probes import Harness
from reducer.options import Options


def load_case(arguments: argparse.Namespace, options: Options) -> tuple[Case, Options]:
    """A test from a log is built by the compiler that it failed with, unless `--cc` names another.

    What the test asks for and does not get is said on standard error.
    """
    if arguments.log:
        failure = logs.failure_for(arguments.file, arguments.log)
        variant = failure.variants[0]
        reading = logs.read(failure, variant, options.flags, options.cc)
        options = replace(options, cc=variant.make_harness(options.cc).choose_compiler(reading.case))
    elif arguments.file.startswith("FAIL: "):
        raise UserError("a FAIL: line needs --log, the DejaGnu .log that it comes from")
    else:
        reading = loading.read(Path(arguments.file), options.flags, options.launch, Harness(options.cc))
    for note in reading.list_all_notes():
        print(f"reduce-nvptx: {reading.case.name}: {note}", file=sys.stderr)
    return reading.case, options
