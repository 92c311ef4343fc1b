"""Does one task, in the process that was started for it."""

import traceback
from dataclasses import replace

from interestingness.core.case import Case
from interestingness.core.errors import (
    CannotConfine,
    MachineFailure,
    MissingTool,
    NeedsGpu,
    TooLarge,
    UserError,
    VerificationFailed,
)
from interestingness.dejagnu import tcl
from interestingness.device.remote import Gpu
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import passes
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import list_symptoms
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import split_image
from reducer.batch.entry import Entry, Status
from reducer.batch.jobs import Loaded, name_folder
from reducer.batch.task import Goal, Task
from reducer.engine.size import size, size_with_includes, unit
from reducer.pipeline import reduction
from reducer.result import Result

_SMALL_KERNEL = 40
"""In instructions.  Those of a larger one say little about its bug."""
_MOST_POINTS = 100
_LONGEST_MESSAGE = 4000


def perform(task: Task, gpu: Gpu | None) -> Entry:
    """Raises only for a failure of the machine, after which the task may be tried again."""
    return replace(_perform(task, gpu), notes=task.loaded.notes)


def _perform(task: Task, gpu: Gpu | None) -> Entry:
    entry = Entry(task.entry.label, Status.UNTESTED)
    try:
        task = _with_logged_compiler(task)
        entry = _triage(task, gpu)
        return _reduce(task, entry, gpu) if task.goal is Goal.REDUCE and entry.can_shrink else entry
    except (MachineFailure, OSError, MemoryError):
        raise
    except UserError as error:
        lacks_means = isinstance(error, CannotConfine | MissingTool | NeedsGpu | TooLarge)
        status = Status.UNREDUCED if entry.shows_bug else Status.UNTESTED if lacks_means else Status.BROKEN
        message = str(error)
        if status is Status.BROKEN and task.loaded.excuse:
            status, message = Status.SKIPPED, f"{task.loaded.excuse}, and {message}"
    except VerificationFailed as error:
        status, message = Status.LOST, f"the final verification failed: {error}"
    except Exception as error:
        status, message = Status.LOST, f"internal error: {error!r}\n{traceback.format_exc(-12)}"
    return replace(entry, status=status, message=message[:_LONGEST_MESSAGE])


def _with_logged_compiler(task: Task) -> Task:
    logged = task.loaded.logged
    if logged is None:
        return task
    cc = logged.variants[0].make_harness(task.options.cc).choose_compiler(task.loaded.cases[0])
    return replace(task, options=replace(task.options, cc=cc))


def _triage(task: Task, gpu: Gpu | None) -> Entry:
    """What is known already, unless something that it rests on has changed."""
    cases, options = task.loaded.cases, task.options
    lab = reduction.equip(cases[0], options, gpu)
    conditions = reduction.identify(cases[0], options, lab)
    # The job's own digest covers its includes too, and is the same on every host.
    del conditions["input"]
    folder = name_folder(cases[0].name, task.key, task.loaded.digest, conditions)
    if folder == task.entry.folder:
        return task.entry
    blank = Entry(task.entry.label, Status.PASSES, folder=folder)
    harmless: list[Entry] = []
    errors: list[UserError] = []
    for variant, case in enumerate(cases):
        try:
            entry = _describe(replace(blank, variant=variant), case, reduction.check(case, options, gpu))
        except UserError as error:
            errors.append(error)
            continue
        if entry.shows_bug and (excuse := _find_excuse(entry, task.loaded)):
            return replace(entry, status=Status.SKIPPED, message=f"{excuse}, and {entry.message}")
        if entry.shows_bug:
            return entry
        harmless.append(entry)
    if errors:
        raise errors[0]
    entry = max(harmless, key=lambda entry: entry.status is not Status.PASSES)
    if entry.status is Status.PASSES and task.loaded.logged and lab.toolchain:
        message = f"with {lab.toolchain.name}, {entry.message}; the log says {task.loaded.logged.lines[0]}"
        return replace(entry, status=Status.UNCONFIRMED, message=message)
    return entry


def _find_excuse(entry: Entry, loaded: Loaded) -> str | None:
    """How a test that was merely found in a folder says itself that it has this failure."""
    symptom = list_symptoms().get(Kind(entry.kind))
    if loaded.is_named or loaded.logged or symptom is None:
        return None
    if symptom.stage is Stage.JIT:
        known = (pattern for pattern in loaded.known_faults if tcl.search(pattern, entry.signature))
        return next((f"its scan for no {pattern} is expected to fail" for pattern in known), None)
    return loaded.excuse if symptom.stage is Stage.LINKING else None


def _describe(entry: Entry, case: Case, bug: Bug) -> Entry:
    if bug.is_reducible:
        status = Status.WAITING
    elif bug.blame is Blame.TEST:
        is_part_of_another = bug.signature == "unresolved symbol main"
        status = Status.SKIPPED if is_part_of_another else Status.AT_FAULT
    elif bug.actual is None:
        status = Status.PASSES
    elif bug.actual.launches == 0:
        status = Status.UNTESTED
    else:
        status = Status.PASSES if passes(case, bug.actual) else Status.UNEXPLAINED
    return replace(
        entry,
        status=status,
        message=". ".join((bug.summary, *(() if bug.is_reducible else bug.reasons[-1:])))[:_LONGEST_MESSAGE],
        flags=case.flags,
        kind=bug.kind,
        blame=bug.blame,
        signature=bug.signature,
        failing=bug.failing,
        operations=bug.operations,
        unit=unit(case.language),
        original_size=(original := size_with_includes(case)),
        size=original,
    )


def _reduce(task: Task, entry: Entry, gpu: Gpu | None) -> Entry:
    case = task.loaded.cases[entry.variant]
    try:
        result = reduction.reduce(case, task.options, task.results / entry.folder, gpu)
    except reduction.NothingToReduce as nothing:
        message = f"it showed its bug once, but not again: {nothing.bug.summary}"
        return replace(entry, status=Status.UNREDUCED, message=message)
    traced = [each.bug.operations for each in (result.main, result.ptx, result.original) if each]
    step = len(result.history) // _MOST_POINTS + 1
    return replace(
        _describe(entry, case, result.main.bug),
        status=Status.REDUCED,
        operations=next(filter(None, traced), ()),
        mnemonics=_list_mnemonics(result),
        size=size(result.main.case),
        reproducers=tuple(each.case.name for each in (result.source, result.ptx) if each),
        complete=result.complete,
        seconds=round(result.seconds, 1),
        history=result.history[::-step][::-1],
    )


def _list_mnemonics(result: Result) -> tuple[str, ...]:
    if result.ptx is None or size(result.ptx.case) > _SMALL_KERNEL:
        return ()
    functions = [f for text in split_image(result.ptx.case.text) for f in parse(text).definitions.values()]
    return tuple(sorted({each.mnemonic for function in functions for _, each in function.instructions()}))
