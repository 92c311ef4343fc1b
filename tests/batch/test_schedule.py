"""The order of a batch, on a runner that does no work and a clock that the test moves."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from reducer.batch import jobs, schedule
from reducer.batch.entry import Status
from reducer.batch.state import State
from reducer.batch.task import Goal, Setback
from reducer.options import Options


class Pretender:
    """Each test's name gives its symptom and the seconds that its reduction needs."""

    def __init__(self):
        self.now, self.turns, self.needs, self.task = 0.0, [], {}, None

    def capacity(self, goal, tasks):
        return 1

    def start(self, task, waiting):
        self.task = task

    def collect(self, timeout):
        task, name = self.task, self.task.loaded.cases[0].name.removesuffix(".ptx")
        symptom, _, seconds = name.partition("-")
        if task.goal is Goal.TRIAGE:
            self.needs[name] = int(seconds)
            return [(task, replace(task.entry, status=Status.WAITING, kind="ice", signature=symptom))]
        turn = min(self.needs[name], task.options.time_limit or self.needs[name])
        self.turns.append((name, turn))
        self.now += turn
        self.needs[name] -= turn
        return [(task, replace(task.entry, status=Status.REDUCED, complete=not self.needs[name]))]


@pytest.fixture
def run(sandbox, monkeypatch):
    def run(names, time_limit=None, case_time_limit=None):
        runner, state = Pretender(), State(sandbox.output)
        monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: runner.now))
        listed = jobs.collect([sandbox.put(f"{name}.ptx") for name in names], None, state.folder)
        state.folder.mkdir()
        state.prepare()
        batch = schedule.Batch(listed, state, Options(time_limit=time_limit), case_time_limit, print, 0.0)
        batch.run(runner)
        return runner.turns, [entry.status for entry in batch.entries.values()]

    return run


def test_each_symptom_has_a_turn_before_any_has_two(run):
    turns, _ = run(["a-1", "a-2", "a-3", "b-1"])
    assert [name for name, _ in turns] == ["a-1", "b-1", "a-2", "a-3"]


def test_a_slow_case_does_not_starve_the_rest_and_gets_what_they_leave(run):
    turns, _ = run(["a-9000", "b-10", "c-20"], time_limit=900)
    assert turns == [("a-9000", 300), ("b-10", 10), ("c-20", 20), ("a-9000", 570)]


def test_the_limit_for_a_case_covers_all_its_turns(run):
    turns, _ = run(["a-9000", "b-10", "c-20"], time_limit=900, case_time_limit=400)
    assert turns == [("a-9000", 300), ("b-10", 10), ("c-20", 20), ("a-9000", 100)]


def test_what_has_no_turn_waits(run):
    assert run(["a-9000", "b-10"], time_limit=50) == ([("a-9000", 50)], [Status.REDUCED, Status.WAITING])


def test_a_case_whose_turn_was_too_short_for_a_result_gets_a_longer_one(run, monkeypatch):
    collect = Pretender.collect

    def needing_100_seconds(self, timeout):
        if self.task.goal is Goal.REDUCE and (limit := self.task.options.time_limit) < 100:
            self.now += limit
            return [(self.task, Setback("the time ran out", is_out_of_time=True))]
        return collect(self, timeout)

    monkeypatch.setattr(Pretender, "collect", needing_100_seconds)
    turns, statuses = run([f"{symptom}-100" for symptom in "abcdefgh"], time_limit=720)
    assert turns
    assert set(statuses) == {Status.REDUCED, Status.WAITING}
