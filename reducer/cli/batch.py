"""`reduce-nvptx batch`: the summary goes to standard output, and a plain dated log to standard error."""

import argparse
import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from interestingness.compilers.choice import find_compiler
from interestingness.core.case import Case, Language
from interestingness.core.errors import MissingTool
from reducer.batch import jobs, local, summary
from reducer.batch.entry import Status
from reducer.batch.schedule import LIMIT_REACHED, Batch
from reducer.batch.state import State
from reducer.batch.task import Runner
from reducer.engine.budget import OutOfTime, find_grace
from reducer.options import Options
from reducer.pipeline import store

DEFAULT_FOLDER = "batch.reduced"
_ALARM_SHARE = 0.85
"""Of the grace: after the last reductions should have ended, and with time left for the summary."""


def run(arguments: argparse.Namespace, options: Options) -> int:
    state = State(Path(arguments.output or DEFAULT_FOLDER).resolve())
    batch = None
    with contextlib.ExitStack() as lock:
        try:
            with _ringing(arguments.started, options.time_limit):
                listed = jobs.collect(arguments.paths, arguments.baseline, state.folder)
                lock.enter_context(store.locked(state.folder))
                with _open_runner(arguments.scheduler, options) as runner:
                    state.prepare()
                    batch = Batch(listed, state, options, arguments.case_time_limit, _log, arguments.started)
                    batch.run(runner)
        except _Alarm:
            if batch is None:
                raise OutOfTime from None
            _log(LIMIT_REACHED)
        except BaseException:
            # Before triage has ended, the last run's summary tells more than ours could.
            if batch and batch.has_summary:
                with contextlib.suppress(OSError):
                    batch.summarise()
            raise
        batch.summarise()
    entries = list(batch.entries.values())
    if arguments.json:
        print(summary.as_json(entries, batch.seconds), end="")
    else:
        print(summary.as_text(state, entries, batch.seconds), end="")
    statuses = {entry.status for entry in entries}
    return 3 if Status.LOST in statuses else 0 if Status.REDUCED in statuses else 1


class _Alarm(KeyboardInterrupt):
    pass


@contextlib.contextmanager
def _ringing(started: float, limit: float | None) -> Iterator[None]:
    """A batch can be interrupted at any moment, so it is, should it reach the end of its grace."""

    def ring(*_: object) -> None:
        raise _Alarm

    if limit is not None:
        signal.signal(signal.SIGALRM, ring)
        left = started + limit + _ALARM_SHARE * find_grace(limit) - time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, max(left, 0.001))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _open_runner(scheduler: str | None, options: Options) -> contextlib.AbstractContextManager[Runner]:
    if scheduler is None:
        # A mistyped compiler is one error, not one for each test.
        for cc in filter(None, (options.cc, options.against)):
            find_compiler(Case("probe.c", "", Language.C, action="compile"), cc)
        return local.open_runner(options.jobs, options.device)
    try:
        from reducer.batch import cluster
    except ModuleNotFoundError as error:
        raise MissingTool(
            "--scheduler needs Dask; install it with: pip install 'reduce-nvptx[cluster]'"
        ) from error
    return cluster.open_runner(scheduler, _log)


def _log(message: str) -> None:
    try:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), summary.printable(message), file=sys.stderr, flush=True)
    except BrokenPipeError:
        raise
    except OSError:
        # A log on a full disk, or a closed terminal, is no reason to stop.
        pass
