"""`reduce-nvptx script FILE`, and the server that such a script starts.

The script holds the original test, since outside reducers overwrite theirs.  Its first call starts a server
with warm workers, which ends when no call has come for a while.
"""

import argparse
import contextlib
import json
import os
import shlex
import socket
import sys
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from interestingness.core import scratch, text
from interestingness.core.case import Case
from interestingness.core.errors import MachineFailure, UserError
from interestingness.device.pool import open_gpu
from interestingness.judging.bug import Bug
from interestingness.judging.verdict import judge, triage
from reducer import client
from reducer.cli.check import print_bug
from reducer.cli.inputs import load_case
from reducer.engine.trials import Trials
from reducer.engine.workers import Workers, retry
from reducer.options import Options
from reducer.pipeline import reduction, service, store

_IDLE_SECONDS = 10
_MARK = "# The original test and options: "
_SCRIPT = """\
#!/bin/sh
# An interestingness test for cvise, creduce or shrinkray: {kind}.
# It exits 0 if the file (its argument, or else the input's name) still shows the same, valid bug.
# It writes the right golden values into such a file.  Shrink Ray drops that change, so run it once on
# Shrink Ray's result.
file={name}
case $0 in /*) script=$0 ;; *) script=$PWD/$0 ;; esac
exec {client} "${{1:-$file}}" \\
  {server} "$script"
{mark}{payload}
"""


def run(arguments: argparse.Namespace, options: Options) -> int:
    case, options = load_case(arguments, options)
    with open_gpu(min(options.jobs, 4), options.device) as gpu:
        bug = reduction.check(case, options, gpu)
    if not bug.is_reducible:
        print_bug(bug, sys.stderr)
        return 1
    fields = {"format": store.FORMAT, "case": asdict(case), "options": asdict(options), "folder": os.getcwd()}
    payload = json.dumps(fields)
    address = f"reduce-nvptx-{store.digest(payload.encode())[:32]}"
    script = _SCRIPT.format(
        kind=bug.kind,
        name=shlex.quote(case.name),
        client=shlex.join(service.client_command(address)),
        server=shlex.join([sys.executable, "-m", __name__, address]),
        mark=_MARK,
        payload=payload,
    )
    sys.stdout.buffer.write(text.encode(script))
    return 0


def serve(address: str, script: Path) -> None:
    with contextlib.ExitStack() as stack:
        try:
            listener = stack.enter_context(service.listen(address))
        except OSError:
            return  # Another call's server was quicker.
        try:
            _serve(listener, script)
        except (UserError, MachineFailure, OSError) as error:
            while request := service.accept(listener, 1):
                service.reply(request[0], client.BROKEN, str(error))


def _serve(listener: socket.socket, script: Path) -> None:
    fields = json.loads(text.read(script).partition("\n" + _MARK)[2])
    if fields["format"] > store.FORMAT:
        raise UserError(f"{script} was written by a later release")
    case, options = store.case_from_json(fields["case"]), Options(**store.freeze(fields["options"]))
    with contextlib.suppress(OSError):
        os.chdir(fields["folder"])
    # The caller's TMPDIR may be one candidate's folder, which is about to go.
    os.environ.pop("TMPDIR", None)
    with scratch.session(), open_gpu(options.jobs, options.device) as gpu, Workers(options.jobs) as pool:
        lab = reduction.equip(case, options, gpu)
        bug = retry(partial(triage, case, lab))
        if not bug.is_reducible:
            raise UserError(f"the original test no longer shows a bug: {bug.summary}")
        trials = Trials(case, partial(judge, bug=without_checkpoints(bug), lab=lab), pool)
        last_call = time.monotonic()
        while time.monotonic() < last_call + _IDLE_SECONDS:
            if service.serve(listener, trials, replace(case, output_pattern=None), _write_back, 0.5):
                last_call = time.monotonic()


def without_checkpoints(bug: Bug) -> Bug:
    """An outside reducer cannot step back, so each verdict gets the slow checks, or else patient limits."""
    if bug.interpretable:
        return replace(bug, strict=True)
    return replace(bug, limits=replace(bug.limits, expects_hangs=False))


def _write_back(path: Path, read: Case, tested: Case) -> None:
    with contextlib.suppress(OSError):
        if tested.text != read.text == text.read(path):
            text.write(path, tested.text)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
