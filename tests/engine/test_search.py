import os
import re
import signal
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure
from interestingness.judging.bug import Verdict
from reducer.engine.edit import Change, Subject
from reducer.engine.search import search
from reducer.engine.trials import Trials
from reducer.engine.workers import Workers
from reducer.passes.chunks import chunks
from tests.harness import shrink, trials_for


def words(count):
    return Case("t.c", "".join(f"w{number} " for number in range(count)), Language.C)


def delete_chunks(subject):
    for chunk in chunks(list(re.finditer(r"\w+ ", subject.text))):
        yield (Change(chunk[0].start(), chunk[-1].end()),)


def delete_words(subject):
    return [(Change(*word.span()),) for word in re.finditer(r"\w+ ", subject.text)]


@given(st.sets(st.integers(0, 59), min_size=1, max_size=6), st.sampled_from([1, 2, 16]))
def test_just_what_is_needed_stays(needed, width):
    names = [f"w{number}" for number in sorted(needed)]
    best, _ = shrink(words(60), ((delete_chunks,),), lambda case: set(names) <= set(case.text.split()), width)
    assert best.text.split() == names


@given(st.integers(0, 1000), st.sampled_from([1, 4, 16]))
def test_it_ends_where_no_single_edit_succeeds_and_tests_no_failure_twice(salt, width):
    rejected = []

    def predicate(case):
        holds = sum(map(ord, case.text * salt + case.text[::3])) % 3 != 0
        rejected.extend([case.text] * (not holds))
        return holds

    best, _ = shrink(words(20), ((delete_chunks,), (delete_words,)), predicate, width)
    assert len(rejected) == len(set(rejected))
    assert not any(predicate(best.with_text(best.text.replace(f"{word} ", ""))) for word in best.text.split())


def test_independent_successes_are_merged_rather_than_redone():
    trials = trials_for(words(160), lambda case: "w7 " in case.text, width=16)
    search(trials, ((delete_words,),), Subject)
    assert trials.best.text == "w7 "
    assert trials.rounds < 50


def test_edits_that_exclude_each_other_leave_one():
    best, _ = shrink(words(30), ((delete_words,),), lambda case: case.text.strip(), width=16)
    assert len(best.text.split()) == 1


def test_a_repair_that_undoes_the_gain_does_not_go_round_for_ever():
    start = Case("t.c", "x != 12345", Language.C)
    best, tests = shrink(start, ((lambda _: [(Change(5, 10, "0"),)],),), lambda _: start, width=4)
    assert (best, tests) == (start, 1)


def fail_once(mark, how, case):
    if not mark.exists():
        mark.touch()
        if how == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        raise MachineFailure("out of memory")
    return Verdict(True, case=case)


@pytest.mark.parametrize("how", ["die", "fail"])
def test_a_failure_of_the_machine_is_retried_and_is_no_verdict(folder, how):
    with Workers(2) as pool:
        trials = Trials(words(3), partial(fail_once, folder / "mark", how), pool)
        assert [verdict.interesting for verdict in trials.judge_all([words(2), words(1)])] == [True, True]
    assert trials.count == 2
