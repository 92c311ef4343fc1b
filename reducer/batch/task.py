"""One step for one test, and where steps can be run."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from reducer.batch.entry import Entry
from reducer.batch.jobs import Loaded
from reducer.options import Options


class Goal(Enum):
    TRIAGE = auto()
    REDUCE = auto()


@dataclass(frozen=True)
class Task:
    goal: Goal
    key: str
    loaded: Loaded
    entry: Entry
    """What is known so far."""
    options: Options
    results: Path
    """The folder that holds each test's own."""


@dataclass(frozen=True)
class Setback:
    """A task came to nothing through no fault of its test, and may be tried again."""

    reason: str
    is_out_of_time: bool = False
    """If so, only a longer turn could help."""


class Runner(Protocol):
    def capacity(self, goal: Goal, tasks: int) -> int:
        """How many tasks to have under way at once, with `tasks` to be done in all.  It may be none."""

    def start(self, task: Task, waiting: int) -> None:
        """`waiting` more are to follow."""

    def collect(self, timeout: float) -> list[tuple[Task, Entry | Setback]]:
        """Wait until a task ends, or the time is up."""

    def cancel(self) -> None:
        """End all tasks.  Their checkpoints stay."""
