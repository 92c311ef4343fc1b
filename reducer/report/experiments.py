"""The variants that a maintainer would try by hand."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from interestingness.compilers.build import Status
from interestingness.compilers.choice import list_compilers
from interestingness.compilers.compiler import Compiler
from interestingness.core.case import Case, Language
from interestingness.core.outcome import ALL_LEVELS
from interestingness.judging import verdict
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import Evidence
from interestingness.judging.lab import Lab
from interestingness.judging.running import ends_alike
from interestingness.judging.sampling import fails_often_enough
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from interestingness.ptx.poison import initialise_registers
from reducer.report.expectation import choose_levels, levels_differ
from reducer.report.trial import Answer, Bench, attempt, loosen
from reducer.result import Reproducer, Result

Trial = Callable[[Reproducer], Answer]


@dataclass(frozen=True)
class Row:
    label: str
    reduced: Answer
    original: Answer | None = None
    """Only where the reduced case passes."""


def run_experiments(result: Result, lab: Lab, bench: Bench) -> list[Row]:
    trials = dict(_list_trials(result.main, lab))

    def fill_row(label: str) -> Row:
        reduced = trials[label](result.main)
        if reduced is not Answer.PASSES:
            return Row(label, reduced)
        return Row(label, reduced, attempt(lambda: trials[label](result.original)) or Answer.NOT_TRIED)

    rows = bench.map(fill_row, trials)
    filled = [row or Row(label, Answer.NOT_TRIED) for label, row in zip(trials, rows, strict=True)]
    if stage_of(result.main.bug) is Stage.RUNNING and not lab.gpu:
        filled.insert(0, Row("on a GPU", Answer.NOT_TRIED))
    return filled


def observe(case: Case, bug: Bug, lab: Lab) -> Answer:
    with Evidence(case, lab, loosen(bug.limits, lab.timeout)) as evidence:
        shows = verdict.shows(evidence, bug)
        if shows:
            return Answer.FAILS
        if shows is None:
            is_broken = evidence.build.status not in (Status.BUILT, Status.REJECTED)
            return Answer.FAILS_OTHERWISE if is_broken else Answer.UNUSABLE
        return Answer.PASSES if _is_healthy(evidence, bug) else Answer.FAILS_OTHERWISE


def _is_healthy(evidence: Evidence, bug: Bug) -> bool:
    """A symptom is also gone where something else has gone wrong in its place."""
    if stage_of(bug) is Stage.SCANNING:
        return True
    if evidence.build.status is not Status.BUILT:
        return False
    good, bad = choose_levels(bug)
    if stage_of(bug) is Stage.JIT:
        return evidence.compile(bad).succeeded
    if levels_differ(bug) and bug.expected and good is not None:
        return ends_alike(evidence.run(good), bug.expected)
    return True


def _list_trials(reproducer: Reproducer, lab: Lab) -> Iterator[tuple[str, Trial]]:
    case, bug = reproducer.case, reproducer.bug
    if stage_of(bug) is Stage.USER_TEST:
        return
    runs_on_gpu = bool(stage_of(bug) is Stage.RUNNING and lab.gpu and bug.expected)
    if runs_on_gpu or stage_of(bug) is Stage.JIT:
        for level in ALL_LEVELS:
            yield f"{'JIT' if lab.gpu else 'ptxas'} -O{level}", partial(_try_level, lab, level)
    if runs_on_gpu:
        yield "all PTX registers initialised", partial(_try_initialised, lab)
    if case.language is not Language.PTX:
        yield from _list_compiler_trials(case, bug, lab)


def _list_compiler_trials(case: Case, bug: Bug, lab: Lab) -> Iterator[tuple[str, Trial]]:
    for label, flag, is_for_device in lab.compiler.list_experiments(case):
        if not is_for_device:
            yield label, partial(_try_flag, lab, flag)
        elif stage_of(bug) is not Stage.SCANNING and _suits_gpu(flag, lab):
            yield label, partial(_try_device_flag, lab, flag)
    for other in list_compilers(case):
        if (type(other), other.version) != (type(lab.compiler), lab.compiler.version):
            yield f"{other.name} {other.version}", partial(_try_compiler, lab, other)


def _suits_gpu(flag: str, lab: Lab) -> bool:
    numbers = re.findall(r"sm_(\d+)", f"{flag} {lab.gpu.architecture if lab.gpu else ''}")
    return len(numbers) < 2 or int(numbers[0]) <= int(numbers[1])


def _try_level(lab: Lab, level: int, reproducer: Reproducer) -> Answer:
    case, bug = reproducer.case, reproducer.bug
    if level in (*bug.passing, *bug.failing):
        return Answer.PASSES if level in bug.passing else Answer.FAILS
    if stage_of(bug) is Stage.JIT:
        return observe(case, replace(bug, failing=(level,)), lab)
    return _run_at(lab, level, None, reproducer)


def _try_initialised(lab: Lab, reproducer: Reproducer) -> Answer:
    return _run_at(
        lab, choose_levels(reproducer.bug)[1], lambda ptx: initialise_registers(ptx, 0), reproducer
    )


def _run_at(lab: Lab, level: int, rewrite: Callable[[str], str] | None, reproducer: Reproducer) -> Answer:
    case, bug = reproducer.case, reproducer.bug
    with Evidence(case, lab, loosen(bug.limits, lab.timeout)) as evidence:

        def fails(_: int) -> bool:
            assert bug.expected
            outcome = evidence.rerun(level, rewrite)
            if not outcome.launches:
                raise LookupError("nothing ran on the GPU")
            return not agree(case, outcome, bug.expected, bug.compares_output)

        return Answer.FAILS if fails_often_enough(bug.failure_rate, fails) else Answer.PASSES


def _try_flag(lab: Lab, flag: str, reproducer: Reproducer) -> Answer:
    return observe(replace(reproducer.case, flags=(*reproducer.case.flags, flag)), reproducer.bug, lab)


def _try_device_flag(lab: Lab, flag: str, reproducer: Reproducer) -> Answer:
    return observe(lab.compiler.with_device_flags(reproducer.case, [flag]), reproducer.bug, lab)


def _try_compiler(lab: Lab, other: Compiler, reproducer: Reproducer) -> Answer:
    case, bug, lab = reproducer.case, reproducer.bug, replace(lab, toolchain=other)
    if stage_of(bug) is Stage.COMPILING:
        # Another release has the same check on another line, and perhaps in a .c file.
        with Evidence(case, lab, loosen(bug.limits, lab.timeout)) as evidence:
            if _without_place(evidence.build.signature) == _without_place(bug.signature):
                return Answer.FAILS
    return observe(case, bug, lab)


def _without_place(signature: str) -> str:
    return re.sub(r"\.cc?:\d+", "", signature)
