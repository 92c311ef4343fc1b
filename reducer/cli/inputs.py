"""The one test that a command line names."""

import argparse
from dataclasses import replace
from pathlib import Path

from interestingness.case import Case
from interestingness.dejagnu.logs import case_for
from interestingness.errors import UserError
from interestingness.loading import load
from reducer.options import Options


def load_case(arguments: argparse.Namespace, options: Options) -> Case:
    if arguments.log:
        case = case_for(arguments.file, arguments.log)
        return replace(case, flags=(*case.flags, *options.flags))
    if arguments.file.startswith("FAIL: "):
        raise UserError("a FAIL: line needs --log, the DejaGnu .log that it comes from")
    return load(Path(arguments.file), options.flags, options.launch)
