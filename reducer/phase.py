"""The source's or the PTX's phase of a reduction: shrink, confirm, and step back if the bug has changed."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from interestingness.bug import Bug
from interestingness.case import Case, Language
from interestingness.lab import Lab
from interestingness.verdict import judge
from reducer.engine.trials import OutOfTime, Trials
from reducer.engine.workers import Pool
from reducer.shrinking import Shrinker
from reducer.watcher import Watcher

_MILESTONE = 0.8
"""A case is remembered, to step back to, each time the size falls to this share of the last one's."""


class Phase:
    """Invariant: the first milestone is the case that the bug was observed on."""

    def __init__(
        self,
        case: Case,
        bug: Bug,
        lab: Lab,
        pool: Pool,
        watcher: Watcher,
        on_change: Callable[[Trials], None],
    ) -> None:
        self.lab, self.watcher, self._on_change = lab, watcher, on_change
        self.trials = Trials(case, partial(judge, bug=bug, lab=lab), pool, on_change=self._note_change)
        self.shrinker = Shrinker(self.trials, bug, lab, watcher)
        self._milestones = [(self.trials.key[0], case)]

    def run(self, deadline: float) -> bool:
        """Leave a confirmed, tidy case in `trials.best`, and say whether it is as small as we can make it."""
        is_complete = self._shrink(deadline)
        if not self._finish():
            self.watcher.note("the bug changed along the way; stepping back to check each candidate in full")
            is_complete = self._shrink(deadline)
            self._finish()
        return is_complete

    def _shrink(self, deadline: float) -> bool:
        self.trials.deadline = deadline
        try:
            self.shrinker.shrink()
        except OutOfTime:
            return False
        finally:
            self.trials.deadline = math.inf
            self.trials.adopt(self.trials.best)
        return True

    def _finish(self) -> bool:
        """Tidy the best case and give it the dear checks.  False if it had to step back."""
        trials, lenient = self.trials, self.trials.test
        self.watcher.stage("tidying")
        if trials.best.language is not Language.PTX:
            self.shrinker.expand_includes(shrinks=False)
        trials.change_test(partial(judge, bug=replace(self.shrinker.bug, strict=True), lab=self.lab))
        untidy = trials.best
        self.shrinker.tidy()
        if trials.best is not untidy or trials.judge_all([untidy])[0].interesting:
            return True
        cases = [case for _, case in self._milestones]
        sound = [case for case, each in zip(cases, trials.judge_all(cases), strict=True) if each.interesting]
        if not sound:
            # The input itself fails the dear checks, so they cannot be asked of its reduction.
            trials.change_test(lenient)
            self.shrinker.tidy()
            return True
        trials.adopt(sound[-1])
        return False

    def _note_change(self, trials: Trials) -> None:
        if trials.key[0] <= _MILESTONE * self._milestones[-1][0] and trials.best != self._milestones[-1][1]:
            self._milestones.append((trials.key[0], trials.best))
        self._on_change(trials)
