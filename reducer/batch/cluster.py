"""Runs tasks on a Dask cluster.  Tests and results travel in the messages, so no files are shared."""

import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import distributed

from interestingness.core.errors import MachineFailure, UserError
from reducer.batch import parcel
from reducer.batch.entry import Entry
from reducer.batch.parcel import Files, Parcel, Reply
from reducer.batch.task import Goal, Setback, Task
from reducer.pipeline.folder import is_plain_name, read_plain_file, shelve
from reducer.pipeline.store import RESULT

RESOURCE = "GPU"
_TRIAGED_TOGETHER = 16
"""Starting the GPU workers costs more than one triage."""
_CONNECT_SECONDS = 20
_SURVEY_SECONDS = 2.0


class ClusterRunner:
    def __init__(self, client: Any, log: Callable[[str], None]) -> None:
        self._client, self._log = client, log
        self._packed: list[Parcel] = []
        self._sent: dict[Any, list[Parcel]] = {}
        self._slots, self._surveyed = -1, -_SURVEY_SECONDS
        self._uses_gpus = False

    def capacity(self, goal: Goal, tasks: int) -> int:
        """No more than can start at once, since a task's time limit is set when it is sent."""
        self._survey()
        return self._slots * (_TRIAGED_TOGETHER if goal is Goal.TRIAGE else 1)

    def start(self, task: Task, waiting: int) -> None:
        has_files = task.goal is Goal.REDUCE
        self._packed.append(
            Parcel(task, parcel.read_files(task.results / task.entry.folder) if has_files else {})
        )

    def collect(self, timeout: float) -> list[tuple[Task, Entry | Setback]]:
        self._send()
        if not self._sent:
            time.sleep(timeout)
            return []
        with contextlib.suppress(TimeoutError, distributed.CancelledError), self._client.as_current():
            distributed.wait(list(self._sent), timeout=timeout, return_when="FIRST_COMPLETED")
        return [each for future in list(self._sent) if future.done() for each in self._receive(future)]

    def cancel(self) -> None:
        self._packed.clear()
        with contextlib.suppress(Exception):
            self._client.cancel(list(self._sent))
        self._sent.clear()

    def _survey(self) -> None:
        if time.monotonic() < self._surveyed + _SURVEY_SECONDS:
            return
        self._require_scheduler()
        known = self._client.scheduler_info(n_workers=-1)["workers"].values()
        self._surveyed = time.monotonic()
        workers = [(worker["nthreads"], worker["resources"].get(RESOURCE, 0)) for worker in known]
        # Once a GPU has been seen, a worker without one would only call the tests untested.
        self._uses_gpus = self._uses_gpus or any(gpus for _, gpus in workers)
        slots = sum(_count_slots(threads, gpus, self._uses_gpus) for threads, gpus in workers)
        if slots != self._slots:
            self._log(f"the cluster has room for {slots} at once" if slots else "waiting for workers")
        self._slots = slots

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise MachineFailure("the Dask scheduler is gone; the same command goes on from here")

    def _send(self) -> None:
        self._require_scheduler()
        packed, self._packed = self._packed, []
        if not packed:
            return
        is_triage = packed[0].task.goal is Goal.TRIAGE
        count = min(len(packed), max(self._slots - len(self._sent), 1)) if is_triage else len(packed)
        for parcels in (packed[index::count] for index in range(count)):
            resources = {RESOURCE: 1} if self._uses_gpus else None
            future = self._client.submit(_deliver, _Opaque(parcels), resources=resources, pure=False)
            self._sent[future] = parcels

    def _receive(self, future: Any) -> Iterator[tuple[Task, Entry | Setback]]:
        parcels = self._sent[future]
        try:
            replies: Sequence[Reply] = future.result(timeout=_CONNECT_SECONDS)
        except TimeoutError:
            # Its worker died with the answer, and the scheduler is having it made again.
            return
        except Exception as error:
            replies = [Reply(Setback(f"on the cluster: {error!r}"), {})] * len(parcels)
        del self._sent[future]
        for sent, reply in zip(parcels, replies, strict=True):
            if isinstance(reply.answer, Entry):
                bring_home(sent, reply.answer.folder, reply.files)
            yield sent.task, reply.answer


class _Opaque:
    """Keeps Dask from searching our data for keys of its own, and from rebuilding the dataclasses."""

    def __init__(self, parcels: Sequence[Parcel]) -> None:
        self.parcels = parcels


@contextlib.contextmanager
def open_runner(address: str, log: Callable[[str], None]) -> Iterator[ClusterRunner]:
    """Only connects: nothing listens.  For `tls://`, the certificates are those of Dask's configuration."""
    # What matters comes to us as an exception; Dask's own tracebacks would only clutter the log.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, AssertionError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    runner = ClusterRunner(client, log)
    try:
        yield runner
    finally:
        runner.cancel()
        client.close()


def bring_home(sent: Parcel, name: str, files: Files) -> None:
    """The worker's store has kept all that it was sent.  What has appeared here since must be kept too."""
    folder = sent.task.results / name
    known = {relative: data for relative, (data, _) in sent.files.items() if name == sent.task.entry.folder}
    if files and is_plain_name(name):
        in_the_way = [
            relative.partition("/")[0]
            for relative in (*files, RESULT)
            if os.path.lexists(folder / relative)
            and (relative not in known or read_plain_file(folder / relative) != known[relative])
        ]
        shelve(folder, filter(is_plain_name, in_the_way), taken={each.partition("/")[0] for each in files})
    parcel.write_files(sent.task.results, name, files)


def _count_slots(threads: int, gpus: float, uses_gpus: bool) -> int:
    return min(threads, int(gpus)) if uses_gpus else threads


def _deliver(load: _Opaque) -> list[Reply]:
    """On a worker."""
    state, key = distributed.get_worker().state, distributed.get_worker().get_current_task()
    gpus = state.total_resources.get(RESOURCE, 0)
    cores = max(len(os.sched_getaffinity(0)) // max(_count_slots(state.nthreads, gpus, bool(gpus)), 1), 1)

    def is_wanted() -> bool:
        return getattr(state.tasks.get(key), "state", "cancelled") != "cancelled"

    return parcel.deliver(load.parcels, cores, is_wanted)
