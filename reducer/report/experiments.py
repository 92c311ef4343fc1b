"""The variants that a maintainer would try by hand."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from interestingness import verdict
from interestingness.bug import Bug, Kind
from interestingness.case import Case, Language
from interestingness.comparison import agree
from interestingness.evidence import Evidence
from interestingness.lab import Lab
from interestingness.outcome import ALL_LEVELS
from interestingness.ptx.poison import initialise_registers
from interestingness.running import ends_alike
from interestingness.sampling import fails_often_enough
from interestingness.toolchain.build import Status
from interestingness.toolchain.find import Toolchain, installed_toolchains
from reducer.report.expectation import JIT_KINDS, RUN_KINDS, choose_levels
from reducer.report.trial import Answer, Bench, attempt, loosen
from reducer.result import Reproducer, Result

_GCC_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
_DEVICE_FLAGS = (
    "-mno-optimize",
    "-minit-regs=0",
    "-minit-regs=3",
    "-march=sm_53",
    "-march=sm_80",
    "-mptx=7.0",
)
_GENERAL_FLAGS = ("--param=logical-op-non-short-circuit=0", "-fwrapv", "-fno-strict-aliasing")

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
    return [row or Row(label, Answer.NOT_TRIED) for label, row in zip(trials, rows, strict=True)]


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
    if bug.kind is Kind.DUMP_SCAN:
        return True
    if evidence.build.status is not Status.BUILT:
        return False
    good, bad = choose_levels(bug)
    if bug.kind in JIT_KINDS:
        return evidence.compile(bad).succeeded
    if bug.kind is Kind.JIT_DIVERGENCE and bug.expected and good is not None:
        return ends_alike(evidence.run(good), bug.expected)
    return True


def _list_trials(reproducer: Reproducer, lab: Lab) -> Iterator[tuple[str, Trial]]:
    case, bug = reproducer.case, reproducer.bug
    if bug.kind is Kind.CUSTOM:
        return
    runs_on_gpu = bool(bug.kind in RUN_KINDS and lab.gpu and bug.expected)
    if runs_on_gpu or bug.kind in JIT_KINDS:
        for level in ALL_LEVELS:
            yield f"{'JIT' if lab.gpu else 'ptxas'} -O{level}", partial(_try_level, lab, level)
    if runs_on_gpu:
        yield "all PTX registers initialised", partial(_try_initialised, lab)
    if case.language is not Language.PTX:
        yield from _list_compiler_trials(case, bug, lab)


def _list_compiler_trials(case: Case, bug: Bug, lab: Lab) -> Iterator[tuple[str, Trial]]:
    current = ["-O0", *(flag for flag in case.flags if flag.startswith("-O"))][-1]
    for flag in _GCC_LEVELS:
        if flag != {"-O": "-O1"}.get(current, current):
            yield f"GCC {flag}", partial(_try_flag, lab, flag)
    for flag in _DEVICE_FLAGS if bug.kind is not Kind.DUMP_SCAN else ():
        if flag not in case.flags and _suits_gpu(flag, lab) and lab.compiler.accepts(flag):
            yield flag, partial(_try_device_flag, lab, flag)
    for flag in _GENERAL_FLAGS:
        if flag not in case.flags:
            yield flag, partial(_try_flag, lab, flag)
    for other in installed_toolchains(case):
        if (type(other), other.version) != (type(lab.compiler), lab.compiler.version):
            yield f"{other.name} {other.version}", partial(_try_compiler, lab, other)


def _suits_gpu(flag: str, lab: Lab) -> bool:
    numbers = re.findall(r"sm_(\d+)", f"{flag} {lab.gpu.architecture if lab.gpu else ''}")
    return len(numbers) < 2 or int(numbers[0]) <= int(numbers[1])


def _try_level(lab: Lab, level: int, reproducer: Reproducer) -> Answer:
    case, bug = reproducer.case, reproducer.bug
    if level in (*bug.passing, *bug.failing):
        return Answer.PASSES if level in bug.passing else Answer.FAILS
    if bug.kind in JIT_KINDS:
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


def _try_compiler(lab: Lab, other: Toolchain, reproducer: Reproducer) -> Answer:
    case, bug, lab = reproducer.case, reproducer.bug, replace(lab, toolchain=other)
    if bug.kind is Kind.ICE:
        # Another release has the same check on another line, and perhaps in a .c file.
        with Evidence(case, lab, loosen(bug.limits, lab.timeout)) as evidence:
            if _without_place(evidence.build.signature) == _without_place(bug.signature):
                return Answer.FAILS
    return observe(case, bug, lab)


def _without_place(signature: str) -> str:
    return re.sub(r"\.cc?:\d+", "", signature)
