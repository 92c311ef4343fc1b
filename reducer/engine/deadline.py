"""Ends a step on time whatever it is doing, by doing it in a process that can be killed."""

import math
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from interestingness.core import scratch
from interestingness.core.errors import MachineFailure
from reducer.engine.budget import OutOfTime
from reducer.engine.workers import leave_signals_to

T = TypeVar("T")
Callback = Callable[..., None]
_RETURNED, _RAISED = "returned", "raised"


def run_until(deadline: float, step: Callable[..., T], *callbacks: Callback) -> T:
    """Give `step(*callbacks)`, or raise `OutOfTime` at `deadline`, which is by `time.monotonic`.

    The callbacks run in the caller's process.  They and the result are all that the step may count on to
    reach the caller, and what they carry must pickle.  Where the deadline is infinite, nothing is forked.
    """
    if math.isinf(deadline):
        return step(*callbacks)
    if time.monotonic() >= deadline:
        raise OutOfTime
    context = multiprocessing.get_context("fork")
    # The session's janitor ends the programs that the step leaves running.
    with scratch.session():
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_perform, args=(step, len(callbacks), theirs, os.getpid()))
        with ours, theirs:
            try:
                child.start()
                theirs.close()
                result: T = _listen(ours, deadline, callbacks)
                return result
            finally:
                if child.pid:
                    child.kill()
                    child.join()


def _listen(pipe: Connection, deadline: float, callbacks: Sequence[Callback]) -> Any:
    while (left := deadline - time.monotonic()) > 0:
        if not pipe.poll(min(left, 3600)):
            continue
        try:
            subject, *values = pipe.recv()
        except (EOFError, OSError):
            raise MachineFailure("a process of ours was killed") from None
        if subject == _RETURNED:
            return values[0]
        if subject == _RAISED:
            error, trace = values
            raise error from RuntimeError(f"in the step's own process:\n{trace}")
        callbacks[subject](*values)
    raise OutOfTime


def _perform(step: Callable[..., object], callbacks: int, pipe: Connection, parent: int) -> None:
    def send(subject: int | str, *values: object) -> None:
        pipe.send((subject, *values))

    leave_signals_to(parent)
    try:
        send(_RETURNED, step(*(partial(send, index) for index in range(callbacks))))
    except Exception as error:
        send(_RAISED, error, traceback.format_exc())
    # The parent kills us; an orderly exit would wait for the step's threads and workers.
    signal.pause()
