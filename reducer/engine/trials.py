"""Tests candidates on a pool, each at most once, and keeps the smallest that was interesting."""

import hashlib
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial

from interestingness.core import text
from interestingness.core.case import Case
from interestingness.core.errors import MachineFailure
from interestingness.judging.bug import Verdict
from reducer.engine.size import sort_key
from reducer.engine.workers import ATTEMPTS, Pool

Test = Callable[[Case], Verdict]
_TICK = 0.1
_CACHE_ENTRIES = 200_000


@dataclass
class _Trial:
    case: Case
    digest: bytes
    listeners: list[Callable[[Verdict], None]]
    started: float = field(default_factory=time.monotonic)
    attempts: int = 1


class Trials:
    """Invariant: `best` has been found interesting, and only `adopt` makes it larger."""

    def __init__(
        self,
        case: Case,
        test: Test,
        pool: Pool,
        on_change: Callable[["Trials"], None] = lambda _: None,
    ) -> None:
        self.test, self.pool = test, pool
        self.best, self.key = case, sort_key(case)
        self.count = 0
        """How many distinct candidates have been tested."""
        self.latency = 0.0
        """A moving average of the seconds that an interesting verdict takes."""
        self._on_change = on_change
        self._flying: dict[Future[Verdict], _Trial] = {}
        self._rejected: dict[bytes, str] = {}

    @property
    def has_room(self) -> bool:
        return len(self._flying) < self.pool.width

    @property
    def is_idle(self) -> bool:
        return not self._flying

    def start(self, case: Case, listener: Callable[[Verdict], None]) -> None:
        """Test `case`; `listener` hears the verdict from within this call or a later `wait`."""
        digest = hashlib.blake2b(text.encode(case.text + repr(case.with_text(""))), digest_size=16).digest()
        if digest in self._rejected:
            listener(Verdict(False, self._rejected[digest]))
        elif twin := next((trial for trial in self._flying.values() if trial.digest == digest), None):
            twin.listeners.append(listener)
        else:
            self._submit(_Trial(case, digest, [listener]))

    def wait(self, timeout: float = _TICK) -> None:
        """Hand out the verdicts that have come, waiting at most `timeout` for the first."""
        done, _ = futures.wait(self._flying, timeout, futures.FIRST_COMPLETED)
        for future in [each for each in self._flying if each in done]:
            self._land(future, self._flying.pop(future))
        self._on_change(self)

    def offer(self, case: Case) -> bool:
        """Take an interesting case if it is the smallest yet."""
        key = sort_key(case)
        if key >= self.key:
            return False
        self.best, self.key = case, key
        return True

    def adopt(self, case: Case) -> None:
        """Take an interesting case whatever its size, and forget the trials under way."""
        self.best, self.key = case, sort_key(case)
        self._flying.clear()
        self._on_change(self)

    def judge_all(self, cases: Iterable[Case]) -> list[Verdict]:
        verdicts: dict[int, Verdict] = {}
        listed = list(cases)
        for index, case in enumerate(listed):
            self.start(case, partial(verdicts.__setitem__, index))
        while len(verdicts) < len(listed):
            self.wait()
        return [verdicts[index] for index in range(len(listed))]

    def _submit(self, trial: _Trial) -> None:
        self._flying[self.pool.submit(partial(self.test, trial.case))] = trial

    def _land(self, future: Future[Verdict], trial: _Trial) -> None:
        try:
            verdict = future.result()
        except (BrokenProcessPool, futures.CancelledError):
            if trial.attempts == 4 * ATTEMPTS:
                raise MachineFailure("the worker processes keep being killed") from None
            trial.attempts += 1
            self._submit(trial)
            return
        self.count += 1
        if verdict.interesting:
            took = time.monotonic() - trial.started
            self.latency += 0.3 * (took - self.latency) if self.latency else took
        else:
            if len(self._rejected) >= _CACHE_ENTRIES:
                self._rejected.clear()
            self._rejected[trial.digest] = verdict.reason
        for listener in trial.listeners:
            listener(verdict)
