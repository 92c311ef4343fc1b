"""Runs tasks on this host: each in a process of its own, all on one pool of GPU workers."""

import contextlib
import math
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from interestingness.core import scratch
from interestingness.core.errors import MachineFailure
from interestingness.core.limits import Limits
from interestingness.device.pool import open_gpu
from interestingness.device.remote import Gpu
from interestingness.judging.symptoms import list_symptoms
from reducer.batch import work
from reducer.batch.entry import Entry
from reducer.batch.task import Goal, Setback, Task
from reducer.engine.budget import OutOfTime, find_grace

_GRACE_SECONDS = 5.0
_SAVING_SECONDS = 1.0
"""For a cancelled task to save its checkpoint."""
_TIMEOUTS_A_VERDICT = 30
"""More steps than any triage has, each of which may use up `--timeout`."""
_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@dataclass(frozen=True)
class _Child:
    task: Task
    process: BaseProcess
    deadline: float


class LocalRunner:
    def __init__(self, cores: int, device: str | None, pool: contextlib.ExitStack) -> None:
        self._cores, self._device, self._pool = cores, device, pool
        self._gpu = pool.enter_context(open_gpu(cores, device))
        self._children: dict[Connection, _Child] = {}
        self._tasks = 1
        # Imported once here, and not again in each task's process.
        list_symptoms()

    def capacity(self, goal: Goal, tasks: int) -> int:
        """Parallel candidates of one case are partly wasted and those of two never are, so go wide."""
        self._tasks = max(tasks, 1)
        return self._cores if goal is Goal.TRIAGE or self._cores < 8 else self._cores // 2

    def start(self, task: Task, waiting: int) -> None:
        task = replace(task, options=replace(task.options, jobs=self._share(task.goal, waiting)))
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(task, self._gpu, theirs, os.getpid()))
        # A signal here would find a child that nobody knows of.
        with theirs, _signals_held():
            process.start()
            self._children[ours] = _Child(task, process, time.monotonic() + _allow(task))

    def _share(self, goal: Goal, waiting: int) -> int:
        if goal is Goal.TRIAGE:
            return 1
        width = min(self.capacity(goal, self._tasks), self._tasks)
        share = math.ceil(self._cores / width)
        # The last to start will outlast their neighbours, and should then fill the cores that those leave.
        is_last = self._tasks > width and waiting < width // 2
        return min(2 * share, self._cores) if is_last else share

    def collect(self, timeout: float) -> list[tuple[Task, Entry | Setback]]:
        # The pipe is shared with the child's own children, so only looking tells that the child is dead.
        soonest = min((child.deadline for child in self._children.values()), default=math.inf)
        ready = wait(list(self._children), min(timeout, soonest - time.monotonic()))
        ended = []
        for pipe, child in list(self._children.items()):
            is_late = time.monotonic() > child.deadline
            if pipe in ready or is_late or not child.process.is_alive():
                answer: Entry | Setback | None = None
                with contextlib.suppress(EOFError, OSError):
                    answer = pipe.recv() if pipe.poll() else None
                self._bury(pipe, time.monotonic() + _GRACE_SECONDS * (not is_late))
                fate = "overran its time" if is_late else f"ended with status {child.process.exitcode}"
                is_out_of_time = is_late and child.task.options.time_limit is not None
                ended.append((child.task, answer or Setback(f"its process {fate}", is_out_of_time)))
        if any(isinstance(answer, Setback) for _, answer in ended):
            self._revive_gpu()
        return ended

    def cancel(self) -> None:
        for child in self._children.values():
            child.process.terminate()
        deadline = time.monotonic() + _SAVING_SECONDS
        for pipe in list(self._children):
            self._bury(pipe, deadline)

    def _bury(self, pipe: Connection, deadline: float) -> None:
        process = self._children[pipe].process
        pipe.close()
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
        del self._children[pipe]

    def _revive_gpu(self) -> None:
        """A pool that has died would otherwise take the rest of the night with it."""
        if self._gpu is None:
            return
        with contextlib.suppress(MachineFailure), self._gpu.open(Limits()):
            return
        self._pool.close()
        self._gpu = self._pool.enter_context(open_gpu(self._cores, self._device))
        if self._gpu is None:
            raise MachineFailure("the GPU is lost; the same command goes on from here")


def _allow(task: Task) -> float:
    """The seconds after which a task is killed.  A reduction should end sooner by itself."""
    limit = task.options.time_limit
    seconds = math.inf if limit is None else limit + 0.95 * find_grace(limit)
    if task.goal is Goal.TRIAGE:
        return min(seconds, _TIMEOUTS_A_VERDICT * max(task.options.timeout, 10))
    return seconds


@contextlib.contextmanager
def open_runner(cores: int, device: str | None) -> Iterator[LocalRunner]:
    with contextlib.ExitStack() as pool:
        runner = LocalRunner(cores, device, pool)
        try:
            yield runner
        finally:
            runner.cancel()


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(task: Task, gpu: Gpu | None, pipe: Connection, parent: int) -> None:
    """In the child.  Its own janitor clears up after it, so that a lost task leaves nothing to pile up."""
    scratch.die_with(parent)
    # The terminal's Ctrl-C is for the parent, which passes it on once.
    os.setsid()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        try:
            with scratch.session():
                answer: Entry | Setback = work.perform(task, gpu)
        except OutOfTime as error:
            answer = Setback(str(error), is_out_of_time=True)
        except (MachineFailure, OSError, MemoryError) as error:
            answer = Setback(str(error) or type(error).__name__)
        pipe.send(answer)
