"""Turns the paths on the command line into jobs."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import suite
from interestingness.inputs import loading, logs
from interestingness.inputs.probes import Harness
from interestingness.inputs.reading import Reading
from reducer.batch.entry import Entry, Status
from reducer.options import Options
from reducer.pipeline import store

MOST_JOBS = 100_000


@dataclass(frozen=True)
class Job:
    """One test.  It holds no text, so that a whole suite costs little memory."""

    label: str
    """The test's name for a person."""
    path: Path | None
    failure: logs.Failure | None = None
    is_named: bool = False
    """Whether the user named this very file, and so wants it tested whatever its selectors say."""

    @property
    def key(self) -> str:
        """The same in every run, and different for files of the same name."""
        return name_folder(self.path.name if self.path else self.label, str(self.path or self.label))


@dataclass(frozen=True)
class Loaded:
    cases: tuple[Case, ...]
    """The ways to build the test; the first that shows a bug is reduced."""
    included: tuple[tuple[str, str], ...]
    """The path and text of each file near it that it includes."""
    digest: str
    """Of both, as they were read."""
    logged: logs.Failure | None = None
    notes: tuple[str, ...] = ()
    """What the test asks for and does not get."""
    excuse: str | None = None
    """What its comments say that would explain why it does not build."""
    known_faults: tuple[str, ...] = ()
    """Patterns of wrong PTX that its comments expect."""
    is_named: bool = False


def name_folder(name: str, *distinctions: object) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_.+-]', '_', name)[:60].lstrip('.-')}-{_digest(distinctions)[:10]}"


def _digest(value: object) -> str:
    return store.digest(ascii(value).encode())


def collect(paths: Sequence[Path], baseline: Path | None, output: Path) -> list[Job]:
    """Each test once, in the order given.  `output` is never searched."""
    if baseline and not any(map(logs.is_log, paths)):
        raise UserError("--baseline needs a .sum or .log to compare with")
    jobs: dict[str, Job] = {}
    for path in paths:
        for job in _find(path, baseline, output):
            if earlier := jobs.get(job.key):
                is_named = earlier.is_named or job.is_named
                job = replace(earlier, failure=_merge(earlier.failure, job.failure), is_named=is_named)
            jobs[job.key] = job
            if len(jobs) > MOST_JOBS:
                raise UserError(f"{path}: a batch takes at most {MOST_JOBS:,} tests")
    return list(jobs.values())


def _merge(first: logs.Failure | None, second: logs.Failure | None) -> logs.Failure | None:
    if first is None or second is None:
        return first or second
    return replace(first, variants=tuple(dict.fromkeys((*first.variants, *second.variants))))


def _find(path: Path, baseline: Path | None, output: Path) -> Iterator[Job]:
    if not os.path.exists(path):
        raise UserError(f"{path}: no such file or folder")
    if path.is_dir():
        files = list(_walk(path, output.resolve()))
        if not files:
            raise UserError(f"{path} holds no C, C++, Fortran or PTX file; to read a .sum or .log, name it")
        yield from (Job(str(file), Path(os.path.abspath(file))) for file in files)
    elif logs.is_log(path):
        yield from (Job(failure.test, failure.path, failure) for failure in logs.failures(path, baseline))
    else:
        yield Job(str(path), Path(os.path.abspath(path)), is_named=True)


def _walk(root: Path, output: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UserError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=refuse):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and not name.endswith(".reduced")
            and Path(folder, name).resolve() != output
        )
        yield from (Path(folder, name) for name in sorted(names) if loading.find_language(name))


def load(job: Job, options: Options) -> Loaded | Entry:
    """The job's cases, or the entry that says why it has none."""
    try:
        if job.failure:
            if not job.failure.variants:
                return Entry(job.label, Status.SKIPPED, "it failed only for other devices than nvptx")
            readings = [
                logs.read(job.failure, each, options.flags, options.cc) for each in job.failure.variants
            ]
        else:
            assert job.path
            readings = [_read_file(job.path, options)]
            if readings[0].exemption and not job.is_named:
                message = f"DejaGnu would report no failure: {readings[0].exemption}"
                return Entry(job.label, Status.SKIPPED, message, notes=readings[0].notes)
    except UserError as error:
        return Entry(
            job.label,
            Status.BROKEN,
            str(error).removeprefix(f"{job.path}: ").replace(f"{job.path} ", "it ", 1),
        )
    cases = [reading.case for reading in readings]
    notes = tuple(dict.fromkeys(note for reading in readings for note in reading.list_all_notes()))
    first, folder = cases[0], Path(cases[0].folder)
    sources = [(folder / name, source) for name, source in ((first.name, first.text), *first.extra_sources)]
    contents = tuple(dict.fromkeys(cases)), suite.look_around(sources, folder, first.flags).included
    excuse, known_faults = readings[0].excuse, readings[0].known_faults
    return Loaded(*contents, _digest(contents), job.failure, notes, excuse, known_faults, job.is_named)


def _read_file(path: Path, options: Options) -> Reading:
    if loading.find_language(path.name) in (Language.PTX, None):
        return loading.read(path, launch=options.launch)
    return loading.read(path, options.flags, harness=Harness(options.cc))
