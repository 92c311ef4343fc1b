"""The source's or the PTX's phase of a reduction: shrink, tidy, examine, and step back if the bug changed."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from interestingness.core.case import Case, Language
from interestingness.core.errors import VerificationFailed
from interestingness.dejagnu.directives import strip_directives
from interestingness.judging import unset_memory
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.verdict import judge
from reducer.engine.budget import Budget, OutOfTime
from reducer.engine.deadline import Callback, run_until
from reducer.engine.size import size
from reducer.engine.trials import Trials
from reducer.engine.workers import Pool, retry
from reducer.pipeline.examiner import Examiner, FailedMemcheck
from reducer.pipeline.shrinking import Shrinker, has_only_standard_includes
from reducer.pipeline.watcher import Watcher
from reducer.result import Reproducer

T = TypeVar("T")

_MILESTONE = 0.8
"""A case is remembered, to step back to, each time the size falls to this share of the last one's."""


class Phase:
    """Invariants: `best` has been found interesting, and the first milestone is the case that we began with.

    Each step may run in a process of its own and be cut short, so all that lasts is kept here.
    """

    def __init__(
        self,
        case: Case,
        examiner: Examiner,
        cost: float,
        pool: Pool,
        budget: Budget,
        watcher: Watcher,
        on_change: Callable[["Phase", int], None],
    ) -> None:
        """`on_change` is told how many more candidates have been tested."""
        self.best, self.size = case, size(case)
        self.cost = cost
        """The seconds that the last examination took."""
        self.has_begun = False
        self.is_complete = False
        """Whether `best` is as small as we can make it."""
        self.notes: list[str] = []
        self._examiner, self._bug = examiner, examiner.bug
        self._pool, self._budget, self._watcher, self._on_change = pool, budget, watcher, on_change
        self._milestones = [(self.size, case)]
        self._needs_memcheck = False
        """Whether the search must run Valgrind too, and not only the examination."""
        self._unexpanded: Case | None = None
        """The best case as it last was with its standard headers included."""

    def begin(self, stored: Case | None) -> bool:
        """Go on from a checkpoint's case if that is still interesting, and say whether it is."""

        def choose_start(shrinker: Shrinker) -> bool:
            if stored is not None and shrinker.attempt(stored):
                return True
            # The fields say what the comments did.
            shrinker.trials.adopt(strip_directives(self.best))
            shrinker.drop_expectations()
            return False

        is_resumed = self._work(self._budget.end_examining(), choose_start)
        self.has_begun = True
        self._on_change(self, 0)
        return is_resumed

    def run(self, share: float) -> Reproducer:
        """Search for this share of the time left, and give the final bytes with the bug that they show."""
        if not self.is_complete:
            self._shrink(share)
        try:
            return self._examine_best()
        except VerificationFailed as failure:
            return self._step_back(failure, share)

    def _shrink(self, share: float) -> None:
        tidy_by = self._budget.end_tidying(self.cost)
        try:
            self._work(self._budget.end_search(self.cost, share), Shrinker.shrink)
            self.is_complete = True
        except OutOfTime:
            if self._unexpanded and size(self._unexpanded) < self.size:
                self._adopt(self._unexpanded)
        self._remember()
        self._watcher.stage("tidying")
        try:
            self._work(tidy_by, _tidy)
        except OutOfTime:
            self.is_complete = False

    def _examine_best(self) -> Reproducer:
        (examined,) = self._examine([self.best])
        if isinstance(examined, VerificationFailed):
            raise examined
        return examined

    def _examine(self, cases: list[Case]) -> list[Reproducer | VerificationFailed]:
        self._watcher.stage("verifying")
        started = time.monotonic()
        examined = run_until(self._budget.end_examining(), partial(self._examiner.examine, cases))
        self.cost = time.monotonic() - started
        return examined

    def _step_back(self, failure: VerificationFailed, share: float) -> Reproducer:
        """Shrink the last sound milestone again, with the slow checks for every candidate."""
        found = self._find_sound_milestone()
        if found is None:
            if self._allow_unset_memory():
                return self.run(share)
            self._excuse_from_slow_checks(failure)
            return self._examine_best()
        case, examined = found
        self._watcher.note("the bug changed along the way; stepping back to check each candidate in full")
        self._bug = replace(self._bug, strict=self._examiner.is_strict)
        self._needs_memcheck |= isinstance(failure, FailedMemcheck)
        self._unexpanded, self.is_complete = None, False
        self._adopt(case)
        self._shrink(share)
        if self.best == case:
            return examined
        try:
            with contextlib.suppress(OutOfTime):
                return self._examine_best()
            self.is_complete = False
        except VerificationFailed as second:
            self.notes.append(f"A smaller case failed the last checks, so this one was kept: {second}")
            self._adopt(case)
        return examined

    def _find_sound_milestone(self) -> tuple[Case, Reproducer] | None:
        """The latest that passes the examination.  Those after it are forgotten."""
        waiting = [at for at, (_, case) in enumerate(self._milestones) if case != self.best][::-1]
        at_once = max(self._pool.width // 2, 1)
        for first in range(0, len(waiting), at_once):
            places = waiting[first : first + at_once]
            cases = [self._milestones[at][1] for at in places]
            for at, case, examined in zip(places, cases, self._examine(cases), strict=True):
                if isinstance(examined, Reproducer):
                    del self._milestones[at + 1 :]
                    return case, examined
        return None

    def _allow_unset_memory(self) -> bool:
        """Triage has no time for memcheck, so only now may it turn out that the input fails it."""
        first, lab, bug = self._milestones[0][1], self._examiner.lab, replace(self._bug, strict=True)

        def allow() -> Bug:
            with Evidence(first, lab, bug.limits) as evidence:
                return unset_memory.allow_for_input(evidence, bug, memcheck=True)

        allowed = run_until(self._budget.end_examining(), partial(retry, allow))
        if allowed.complaints == bug.complaints:
            return False
        self._bug = replace(self._bug, complaints=allowed.complaints)
        self._examiner = replace(self._examiner, bug=self._bug)
        self.notes.append("On the host the input uses memory that is not set, so the result may too.")
        return True

    def _excuse_from_slow_checks(self, failure: VerificationFailed) -> None:
        """They cannot be asked of a reduction if its input fails them.  If not, `failure` stands."""
        if not self._examiner.is_strict:
            raise failure
        test = partial(judge, self._milestones[0][1], replace(self._bug, strict=True), self._examiner.lab)
        verdict = run_until(self._budget.end_examining(), partial(retry, test))
        if verdict.interesting:
            raise failure
        self._examiner = replace(self._examiner, is_strict=False)
        self.notes.append(
            f"The slowest checks do not guard this reduction, since its input fails them: {verdict.reason}."
        )

    def _work(self, deadline: float, work: Callable[[Shrinker], T]) -> T:
        lab = self._examiner.lab

        def step(on_stage: Callback, on_note: Callback, on_change: Callback) -> T:
            told_best, told_count = self.best, 0

            def tell(trials: Trials) -> None:
                nonlocal told_best, told_count
                on_change(None if trials.best is told_best else trials.best, trials.count - told_count)
                told_best, told_count = trials.best, trials.count

            test = partial(judge, bug=self._bug, lab=lab, memcheck=self._needs_memcheck)
            trials = Trials(self.best, test, self._pool, tell)
            result = work(Shrinker(trials, self._bug, lab, on_stage, on_note))
            tell(trials)
            return result

        return run_until(deadline, step, self._watcher.stage, self.notes.append, self._hear)

    def _hear(self, best: Case | None, tested: int) -> None:
        if best:
            self.best, self.size = best, size(best)
            if has_only_standard_includes(best):
                self._unexpanded = best
            if self.size <= _MILESTONE * self._milestones[-1][0]:
                self._remember()
        self._on_change(self, tested)

    def _adopt(self, case: Case) -> None:
        self._hear(case, 0)

    def _remember(self) -> None:
        if self.best != self._milestones[-1][1]:
            self._milestones.append((self.size, self.best))


def _tidy(shrinker: Shrinker) -> None:
    if shrinker.trials.best.language is not Language.PTX:
        shrinker.expand_includes(shrinks=False)
    shrinker.tidy()
