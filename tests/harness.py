"""Runs the real engine in this process, with a predicate in the place of a verdict."""

from concurrent.futures import Future
from functools import partial

from interestingness.core.case import Case
from interestingness.judging.bug import Verdict
from reducer.engine.edit import Subject
from reducer.engine.search import search
from reducer.engine.trials import Trials


class InlinePool:
    """With a width above one, the engine speculates just as it would on that many cores."""

    def __init__(self, width=1):
        self.width = width

    def submit(self, task):
        future = Future()
        future.set_result(task())
        return future


def trials_for(case, predicate, width=1):
    """`trials.rounds` counts the times that the engine waited for verdicts."""

    def test(candidate):
        answer = predicate(candidate)
        return Verdict(bool(answer), case=answer if isinstance(answer, Case) else candidate)

    def count_round(trials):
        trials.rounds += trials.count > trials.counted
        trials.counted = trials.count

    trials = Trials(case, test, InlinePool(width), on_change=count_round)
    trials.rounds = trials.counted = 0
    return trials


def shrink(case, schedule, predicate, width=1, describe=None, **subject_fields):
    """Give the smallest case and the number of tests.  `predicate` may answer with a repaired case."""
    trials = trials_for(case, predicate, width)
    search(trials, schedule, describe or partial(Subject, **subject_fields))
    return trials.best, trials.count
