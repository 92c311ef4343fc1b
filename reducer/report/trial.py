"""What the experiments share: their answers, their time, and that none of them can lose the report."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from interestingness.core.limits import Limits

T = TypeVar("T")
U = TypeVar("U")

_log = logging.getLogger(__name__)
_SLACK = 4
"""A variant may be slower than the test that the limits follow, without hanging."""


class Answer(StrEnum):
    FAILS = "fails"
    PASSES = "passes"
    FAILS_OTHERWISE = "fails otherwise"
    UNUSABLE = "cannot build or run"
    NOT_TRIED = "not tried"


def loosen(limits: Limits, timeout: float) -> Limits:
    build, host, jit, run = (
        min(_SLACK * seconds, timeout) for seconds in (limits.build, limits.host, limits.jit, limits.run)
    )
    return replace(
        limits, build=build, host=host, jit=jit, run=run, steps=limits.steps and _SLACK * limits.steps
    )


def attempt(experiment: Callable[[], T]) -> T | None:
    try:
        return experiment()
    # The result is verified already; whatever goes wrong here costs one line of the report.
    except Exception:
        _log.debug("an experiment failed", exc_info=True)
        return None


class Bench:
    """Runs experiments side by side.  It starts none after `seconds`, and waits for none after `end`."""

    def __init__(self, jobs: int, seconds: float, end: float = math.inf) -> None:
        self._jobs, self._end = jobs, end
        self._closing_time = min(time.monotonic() + seconds, end)

    @property
    def is_open(self) -> bool:
        return time.monotonic() < self._closing_time

    def map(self, experiment: Callable[[T], U], items: Iterable[T]) -> list[U | None]:
        """None for one that failed, or for which there was no time."""

        def perform(item: T) -> U | None:
            return attempt(lambda: experiment(item)) if self.is_open else None

        threads = ThreadPoolExecutor(self._jobs)
        try:
            started = [threads.submit(perform, item) for item in items]
            done, _ = wait(started, None if math.isinf(self._end) else self._end - time.monotonic())
            return [each.result() if each in done else None for each in started]
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
