"""The one test that a command line names."""

import argparse
from dataclasses import replace
from pathlib import Path

from interestingness.case import Case
from interestingness.dejagnu import logs
from interestingness.errors import UserError
from interestingness.loading import load
from reducer.options import Options


def load_case(arguments: argparse.Namespace, options: Options) -> tuple[Case, Options]:
    """A test from a log is built by the compiler that it failed with, unless `--cc` names another."""
    if arguments.log:
        case = logs.case_for(arguments.file, arguments.log, options.flags)
        logged = logs.failure_for(arguments.file, arguments.log).variants[0].compiler
        return case, replace(options, cc=options.cc or logs.choose_compiler(logged, case))
    if arguments.file.startswith("FAIL: "):
        raise UserError("a FAIL: line needs --log, the DejaGnu .log that it comes from")
    return load(Path(arguments.file), options.flags, options.launch), options
