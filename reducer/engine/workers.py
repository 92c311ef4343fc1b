"""Processes that reach verdicts side by side."""

import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Protocol, Self, TypeVar

from interestingness.core import scratch
from interestingness.core.errors import MachineFailure

T = TypeVar("T")
ATTEMPTS = 5


class Pool(Protocol):
    width: int

    def submit(self, task: Callable[[], T]) -> Future[T]: ...


class Workers:
    """Forked, so that they start at once and share what is already parsed.  They never open CUDA."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, task: Callable[[], T]) -> Future[T]:
        """If a worker dies, every task under way fails with BrokenProcessPool; submit those again."""
        try:
            return self._start().submit(retry, task)
        except BrokenProcessPool:
            self.close()
            return self._start().submit(retry, task)

    def close(self) -> None:
        """End the workers at once.  The scratch folder's janitor ends what they had started."""
        if self._executor:
            for worker in list((self._executor._processes or {}).values()):
                worker.kill()
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> ProcessPoolExecutor:
        if self._executor is None:
            context = multiprocessing.get_context("fork")
            self._executor = ProcessPoolExecutor(self.width, context, _settle, (os.getpid(),))
        return self._executor


def retry(task: Callable[[], T]) -> T:
    """Run `task` again after a failure of the machine, which often passes."""
    for attempt in range(ATTEMPTS - 1):
        try:
            return task()
        except (MachineFailure, MemoryError, OSError):
            time.sleep(0.05 * 3**attempt)
    return task()


def leave_signals_to(parent: int) -> None:
    """Call in a forked child, which then ends with its parent."""
    scratch.die_with(parent)
    # Only the parent answers Ctrl-C.  A handler, unlike SIG_IGN, is not passed on to the programs we start.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _settle(parent: int) -> None:
    leave_signals_to(parent)
    # Otherwise a third of the interpreter's time goes in collecting garbage.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
