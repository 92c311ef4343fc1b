"""Tasks packed for a host that shares no files with this one, and the program that does them there."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import wait
from pathlib import Path

from interestingness.core import linux, process, scratch, text
from interestingness.core.errors import MachineFailure
from reducer.batch import local
from reducer.batch.entry import Entry
from reducer.batch.jobs import Loaded
from reducer.batch.task import Setback, Task
from reducer.pipeline.folder import write_atomically
from reducer.pipeline.store import RESULT

Files = dict[str, tuple[bytes, bool]]
"""For each path within a result's folder, the contents and whether it is executable."""


@dataclass(frozen=True)
class Parcel:
    task: Task
    files: Files
    """The last checkpoint."""


@dataclass(frozen=True)
class Reply:
    answer: Entry | Setback
    files: Files


def read_files(folder: Path) -> Files:
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return {str(path.relative_to(folder)): (path.read_bytes(), os.access(path, os.X_OK)) for path in paths}


def write_files(results: Path, name: str, files: Files) -> None:
    """`result.json` goes last, since it says that the rest is there."""
    if not files:
        return
    folder = Path(os.path.normpath(results / name))
    paths = {relative: Path(os.path.normpath(folder / relative)) for relative in files}
    if folder.parent != results or any(folder not in path.parents for path in paths.values()):
        raise MachineFailure(f"a worker sent files for {name!r} that are outside its folder")
    (folder / RESULT).unlink(missing_ok=True)
    for relative in sorted(files, key=lambda relative: relative == RESULT):
        contents, is_executable = files[relative]
        path = paths[relative]
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, contents, 0o777 if is_executable else 0o666)


def deliver(parcels: Sequence[Parcel], cores: int, is_wanted: Callable[[], bool]) -> list[Reply]:
    """Do the tasks in a fresh process, since the caller has threads and must not fork."""
    # A file in memory leaves nothing behind if the caller is killed.
    with open(linux.open_memory_file("parcels"), "w+b") as box:
        pickle.dump(parcels, box)
        box.seek(0)
        command = [sys.executable, "-P", "-c", f"import {__name__} as parcel; parcel.main()"]
        command += map(str, (box.fileno(), cores, os.getpid()))
        folder, environment = Path(tempfile.gettempdir()), process.python_environment()
        with process.start(
            command, folder, environment=environment, memory=None, keep=[box.fileno()]
        ) as child:
            while is_wanted() and not wait([child.exited], 1.0):
                pass
            finished = child.wait(0)
        if not finished.succeeded:
            raise MachineFailure(
                text.decode(finished.errors).strip().rpartition("\n")[2] or "it was cancelled"
            )
        box.seek(0)
        replies: list[Reply] = pickle.load(box)
        return replies


def _unpack(loaded: Loaded, root: Path) -> Loaded:
    """Lay the included files out under `root` as they were at home, and point the cases at them."""

    def move(path: str) -> Path:
        return root / os.path.abspath(path).lstrip("/")

    for path, contents in loaded.included:
        move(path).parent.mkdir(parents=True, exist_ok=True)
        text.write(move(path), contents)
    cases = []
    for case in loaded.cases:
        move(case.folder).mkdir(parents=True, exist_ok=True)
        flags = [
            f"-I{move(f[2:])}" if f.startswith("-I/") and move(f[2:]).is_dir() else f for f in case.flags
        ]
        cases.append(replace(case, folder=str(move(case.folder)), flags=tuple(flags)))
    return replace(loaded, cases=tuple(cases))


def _do(parcels: Sequence[Parcel], cores: int, root: Path) -> list[Reply]:
    results = root / "results"
    answers: dict[str, Entry | Setback] = {}
    waiting, under_way = list(parcels), 0
    with local.open_runner(cores, parcels[0].task.options.device) as runner:
        width = runner.capacity(parcels[0].task.goal, len(parcels))
        while waiting or under_way:
            while waiting and under_way < width:
                parcel = waiting.pop()
                write_files(results, parcel.task.entry.folder, parcel.files)
                loaded = _unpack(parcel.task.loaded, root / "files")
                runner.start(replace(parcel.task, loaded=loaded, results=results), len(waiting))
                under_way += 1
            for task, answer in runner.collect(1.0):
                answers[task.key] = answer
                under_way -= 1

    def reply(answer: Entry | Setback) -> Reply:
        if isinstance(answer, Entry) and answer.folder:
            return Reply(answer, read_files(results / answer.folder))
        return Reply(answer, {})

    return [reply(answers[parcel.task.key]) for parcel in parcels]


def main() -> None:
    descriptor, cores, parent = map(int, sys.argv[1:])
    scratch.die_with(parent)
    with open(descriptor, "r+b") as box, scratch.session(), scratch.folder() as root:
        replies = _do(pickle.load(box), cores, root)
        box.seek(0)
        pickle.dump(replies, box)
