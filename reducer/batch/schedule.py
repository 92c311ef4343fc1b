"""The order of a batch: triage everything, then reduce, each distinct symptom first."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from reducer.batch import jobs, summary
from reducer.batch.entry import Entry, Status
from reducer.batch.jobs import Job
from reducer.batch.state import State
from reducer.batch.task import Goal, Runner, Setback, Task
from reducer.engine.budget import LEAST_GRACE, find_grace
from reducer.options import Options

ATTEMPTS = 3
LIMIT_REACHED = "the time limit is reached; the same command goes on from here"
_SHORTEST_TURN = 60.0
"""A shorter one would go mostly on starting and verifying."""
_SUMMARY_SECONDS = 30.0


class Batch:
    """Invariant: whatever `entries` knows of a finished task is on disk before the next task starts."""

    def __init__(
        self,
        listed: Sequence[Job],
        state: State,
        options: Options,
        case_time_limit: float | None,
        log: Callable[[str], None],
        started: float,
    ) -> None:
        self._jobs = {job.key: job for job in listed}
        self._state, self._options, self._log = state, options, log
        self._case_time_limit = case_time_limit or math.inf
        self._started = self._summarised = started
        self._deadline = self._started + (options.time_limit or math.inf)
        self._earlier = {key: entry for key in self._jobs if (entry := state.recall(key))}
        self._spent: dict[str, float] = {}
        """Seconds that this run has given to the reduction of each job."""
        self._setbacks: Counter[tuple[Goal, str]] = Counter()
        self._overruns: Counter[str] = Counter()
        """How many of each job's turns were too short for a result."""
        self.has_summary = False
        self.entries = {
            key: Entry(job.label, Status.UNTESTED, "the run ended before its turn")
            for key, job in self._jobs.items()
        }

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def run(self, runner: Runner) -> None:
        self._log(f"triage of {len(self._jobs)} tests")
        self._drain(Goal.TRIAGE, self._jobs, runner, must_start=True)
        self.summarise()
        if bugs := self._in_order_of_interest():
            self._log(f"reducing {len(bugs)}")
            has_result = any(entry.status is Status.REDUCED for entry in self.entries.values())
            if self._is_late and not has_result:
                # Triage took all the time, so the grace goes to the first results.
                self._deadline += max(0.75 * find_grace(self._options.time_limit or 0) - LEAST_GRACE, 0)
            self._drain(Goal.REDUCE, bugs, runner, must_start=not has_result)
        if self._is_late:
            self._log(LIMIT_REACHED)

    @property
    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def summarise(self) -> None:
        entries = list(self.entries.values())
        if not self.has_summary and (kept := summary.set_aside(self._state, entries)):
            self._log(f"the last summary names other results, and is kept as {kept}")
        self.has_summary = True
        if shelf := summary.write(self._state, entries, self.seconds):
            self._log(f"earlier files were moved to {shelf}")
        self._summarised = time.monotonic()

    def _in_order_of_interest(self) -> list[str]:
        """One of each symptom before a second of any; tests with no result before those with one."""
        bugs = sorted((e.original_size, key) for key, e in self.entries.items() if e.can_shrink)
        seen: Counter[object] = Counter()
        ranks = {}
        for _, key in bugs:
            entry = self.entries[key]
            symptom = entry.kind, entry.signature, entry.failing, entry.operations
            seen[symptom] += 1
            ranks[key] = entry.status is Status.REDUCED, seen[symptom]
        return sorted(ranks, key=ranks.__getitem__)

    def _drain(self, goal: Goal, keys: Iterable[str], runner: Runner, must_start: bool) -> None:
        """With `must_start`, the first tasks start however late it is."""
        waiting = deque(keys)
        total = len(waiting)
        under_way: dict[str, float] = {}
        while under_way or (waiting and (must_start or not self._is_late)):
            width = runner.capacity(goal, total)
            while waiting and len(under_way) < width and (must_start or not self._is_late):
                key = waiting.popleft()
                if task := self._prepare(goal, key, turns=len(waiting) // width + 1):
                    runner.start(task, len(waiting))
                    under_way[key] = time.monotonic()
            must_start = False
            if goal is Goal.TRIAGE and self._is_late and any(e.shows_bug for e in self.entries.values()):
                runner.cancel()
                return
            for task, answer in runner.collect(1.0) if under_way or not width else ():
                if self._settle(task, answer, time.monotonic() - under_way.pop(task.key)):
                    waiting.append(task.key)
            if goal is Goal.REDUCE and time.monotonic() - self._summarised > _SUMMARY_SECONDS:
                self.summarise()

    def _prepare(self, goal: Goal, key: str, turns: int) -> Task | None:
        loaded = jobs.load(self._jobs[key], self._options)
        if isinstance(loaded, Entry):
            self._record(key, loaded)
            return None
        entry = self.entries[key]
        if goal is Goal.TRIAGE and key in self._earlier:
            entry = replace(self._earlier[key], label=entry.label)
        limit = self._case_time_limit - self._spent.get(key, 0)
        if goal is Goal.REDUCE:
            # Each waiting test is owed a fair part of the time left; one that needs more queues again.
            left = self._deadline - time.monotonic()
            limit = min(limit, max(left / turns, _SHORTEST_TURN) * 2 ** self._overruns[key], left)
        options = replace(self._options, time_limit=None if math.isinf(limit) else max(limit, 0.001))
        return Task(goal, key, loaded, entry, options, self._state.cases)

    def _settle(self, task: Task, answer: Entry | Setback, seconds: float) -> bool:
        """Take note of an ended task, and say whether to queue it again."""
        key = task.key
        if isinstance(answer, Setback) and answer.is_out_of_time:
            self._overruns[key] += 1
            self._log(f"{task.entry.label}: {answer.reason}")
            if task.goal is Goal.TRIAGE:
                self.entries[key] = Entry(
                    task.entry.label, Status.UNTESTED, "the time ran out during its triage"
                )
                return False
            answer = task.entry
        if isinstance(answer, Setback):
            self._setbacks[task.goal, key] += 1
            if self._setbacks[task.goal, key] < ATTEMPTS:
                self._log(f"{task.entry.label}: {summary.first_line(answer.reason)}; trying again")
                return True
            answer = replace(task.entry, status=Status.LOST, message=answer.reason)
        if task.entry.status is Status.REDUCED and answer.folder and answer.folder != task.entry.folder:
            self._log(
                f"{answer.label}: the test, the options, the compiler or the driver has changed; "
                f"the earlier result stays in {self._state.cases / task.entry.folder}"
            )
        self._record(key, answer)
        if task.goal is Goal.TRIAGE:
            return False
        own_time = self._case_time_limit - self._spent.get(key, 0)
        was_cut_short = (task.options.time_limit or math.inf) < own_time
        self._spent[key] = self._spent.get(key, 0) + seconds
        left = min(own_time - seconds, self._deadline - time.monotonic())
        return answer.can_shrink and was_cut_short and left > _SHORTEST_TURN / 2

    def _record(self, key: str, entry: Entry) -> None:
        self.entries[key] = entry
        # A night without a GPU, or with a full disk, must not wipe out what an earlier one found.
        if entry.status not in (Status.LOST, Status.UNTESTED, Status.BROKEN, Status.SKIPPED):
            self._state.save(key, entry)
        if entry.status is Status.REDUCED:
            self._log(f"{entry.label}: {entry.kind}, {summary.describe_size(entry)}")
        elif entry.status is not Status.PASSES:
            word = entry.kind if entry.status is Status.WAITING else entry.status
            self._log(f"{entry.label}: {word}: {summary.first_line(entry.message)}")
