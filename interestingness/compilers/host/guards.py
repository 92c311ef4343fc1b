"""The host as a guard: its compiler's warnings, its sanitizers, and what the program does there."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from interestingness.compilers.build import Failed, Status
from interestingness.compilers.compiler import Compiler, Words
from interestingness.compilers.gcc.base import OUTPUT
from interestingness.compilers.gcc.driver import Job, Step, knows
from interestingness.compilers.host import calls, complaints, golden, native
from interestingness.compilers.host.complaints import CRASH, DOUBT, ERROR, FAULTS, LINK_ERROR
from interestingness.compilers.sources import is_linked, write_sources
from interestingness.core import scratch, text
from interestingness.core.case import Case, Language
from interestingness.core.confinement.reach import find_reach
from interestingness.core.outcome import Ending, Outcome
from interestingness.core.questions import QUESTION_TIMEOUT, locate
from interestingness.source.checks import find_checks

_ANALYSER_SECONDS = 5.0
_PATTERN = "-ftrivial-auto-var-init=pattern"
_UBSAN = ("-fsanitize=undefined,float-cast-overflow", "-fno-sanitize=vptr,object-size")
_FORTRAN_CHECKS = ("-fcheck=all,no-array-temps", "-fno-backtrace")
_FORTRAN_POISON = ("-finit-integer=-1515870811", "-finit-real=snan", "-finit-logical=true", "-finit-derived")
_ASAN_UNUSABLE = re.compile(
    rb"libasan\S*: cannot open|Shadow memory range interleaves|ReserveShadowMemoryRange failed"
)

_without_asan: set[Words] = set()
"""The compilers whose AddressSanitizer turned out not to start on this machine."""


@dataclass(frozen=True)
class HostRun:
    case: Case
    """With its golden values repaired, if that was asked for."""
    outcome: Outcome | None = None
    """None where the case cannot be built or run on the host."""
    details: dict[str, str] = field(default_factory=dict)
    """A sentence for each complaint and each doubt."""
    checks: tuple[str, ...] = ()
    """The checks that were made, a phrase each."""
    imports: frozenset[str] = frozenset()
    """What the program takes from shared libraries."""

    @property
    def complaints(self) -> frozenset[str]:
        """Words, free of names and line numbers, for all that makes the program less valid."""
        return frozenset(self.details) - {DOUBT}

    @property
    def doubts(self) -> frozenset[str]:
        """Warnings that valid programs draw too."""
        return frozenset(self.details) & {DOUBT}

    @property
    def faults(self) -> frozenset[str]:
        """The complaints that prove undefined behaviour at run time.  The others may be only old style."""
        return frozenset(self.details).intersection(FAULTS)


def run_on_host(
    case: Case, toolchain: Compiler, folder: Path, timeout: float, repair: bool = False
) -> HostRun:
    """Build with every guard that the host has, and run for at most `timeout` seconds."""
    if not toolchain.host_driver:
        return HostRun(case)
    folder = _make_subfolder(folder)
    if not is_linked(case):
        return HostRun(
            case, None, _collect_warnings(case, toolchain, folder, QUESTION_TIMEOUT), _name_checks(None)
        )
    checks = find_checks(case) if repair else []
    if checks:
        result = _run_guarded(golden.instrument(case, checks), case, toolchain, folder, timeout)
        if result.outcome:
            sightings = golden.read_sightings(text.read(folder / native.NOTES), case, checks)
            case, holds = golden.repair(case, checks, sightings)
            if holds:
                return replace(result, case=case)
    return _run_guarded(case, case, toolchain, folder, timeout)


def check_syntax(case: Case, toolchain: Compiler, folder: Path, timeout: float) -> frozenset[str]:
    """The complaints that need no run.  Compare them only with others from this function.

    Without optimisation, GCC warns only where no path at all sets a variable, so a "may be" counts here.
    """
    if not toolchain.host_driver:
        return frozenset()
    # With -flto the compiler stops after the passes that warn.
    options = ["-O0", "-flto"] if locate(toolchain.host_driver, "-print-prog-name=lto1") else ["-O0"]
    words = _collect_warnings(case, toolchain, _make_subfolder(folder), timeout, options)
    return frozenset("uninitialized" if word == DOUBT else word for word in words)


def may_use_unset(case: Case, toolchain: Compiler, folder: Path) -> bool:
    """Whether `-fanalyzer` says so.  It sees what the warnings miss, such as a structure passed by value."""
    if case.language is not Language.C or not toolchain.host_driver:
        return False
    job = Job(_make_subfolder(folder), _ANALYSER_SECONDS)
    with contextlib.suppress(Failed):
        native.compile_only(case, toolchain, job, ["-O0", "-fanalyzer"])
    return "[-Wanalyzer-use-of-uninitialized-value]" in job.log


def find_reach_of(case: Case, toolchain: Compiler, folder: Path, timeout: float) -> str | None:
    """A function by which the program can touch files or processes.  One that the host cannot compile may."""
    if not toolchain.host_driver:
        return None
    job = Job(folder, timeout)
    write_sources(case, folder)
    try:
        job.run(Step(tuple(native.make_command(case, toolchain, ["-w", "-O0", "-r", "-o", "whole.o"]))))
    except Failed:
        return "functions that cannot be listed"
    return find_reach(folder / "whole.o")


def observe(case: Case, toolchain: Compiler, timeout: float) -> str | None:
    """What the program prints on the host, however it ends, and past any golden check that fails.

    None if it cannot be built or does not finish.
    """
    if not toolchain.host_driver:
        return None
    attempts = dict.fromkeys([golden.instrument(case, find_checks(case)), case])
    with scratch.folder() as folder:
        for attempt in attempts:
            job = Job(folder, timeout)
            try:
                _build(attempt, toolchain, job, ["-w", "-O0"])
            except Failed:
                continue
            unbuffered = {"REDUCE_NVPTX_OBSERVING": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}
            outcome = native.run(attempt, toolchain, job, unbuffered)
            return None if outcome.ending is Ending.HANG else text.decode(outcome.output)
    return None


def _run_guarded(built: Case, case: Case, toolchain: Compiler, folder: Path, timeout: float) -> HostRun:
    """Run `built`, which is `case` or its instrumented form."""
    job = Job(folder, timeout)
    guards = _choose_guards(case.language, toolchain.host_driver)
    has_asan = "-fsanitize=address" in guards
    is_fortran = case.language is Language.FORTRAN
    # Fortran's poison silences the warnings about unset variables, so those take a compilation of their own.
    details = _collect_warnings(case, toolchain, folder, QUESTION_TIMEOUT) if is_fortran else {}
    try:
        if ERROR not in details:
            _build(
                built, toolchain, job, [*(["-w", "-O0"] if is_fortran else _ask_for_warnings(case)), *guards]
            )
    except Failed as failure:
        details |= _read_failure(failure, job, case)
    if details.keys() & {ERROR, CRASH, LINK_ERROR}:
        return HostRun(case, None, details, _name_checks(None))
    details |= complaints.read_diagnostics(job.log, case.language)
    imports = calls.list_imports(folder / OUTPUT)
    if calls.asks_where_it_runs(case, imports):
        return HostRun(case, None, details, _name_checks(None), imports)
    outcome = native.run(case, toolchain, job, sanitized=has_asan)
    if has_asan and _ASAN_UNUSABLE.search(outcome.errors):
        _without_asan.add(toolchain.host_driver)
        return _run_guarded(built, case, toolchain, folder, timeout)
    errors = text.decode(outcome.errors)
    details |= complaints.read_reports(text.read(folder / native.NOTES), errors)
    if "ERROR: AddressSanitizer" in errors:
        outcome = replace(outcome, ending=Ending.FAULT, status=0, detail="AddressSanitizer")
    return HostRun(case, outcome, details, _name_checks(guards), imports)


def _build(case: Case, toolchain: Compiler, job: Job, options: list[str]) -> None:
    try:
        native.build(case, toolchain, job, options)
    except Failed as failure:
        level = native.find_optimisation(case)
        if failure.status is not Status.LINK_FAILED or level == "-O0":
            raise
        # Some tests link only once a call is inlined or found dead.
        native.build(case, toolchain, job, [*options, level, "-w"])


def _collect_warnings(
    case: Case, toolchain: Compiler, folder: Path, timeout: float, options: Sequence[str] = ()
) -> dict[str, str]:
    job = Job(folder, timeout)
    try:
        native.compile_only(case, toolchain, job, [*_ask_for_warnings(case), *options])
    except Failed as failure:
        return _read_failure(failure, job, case)
    return complaints.read_diagnostics(job.log, case.language)


def _read_failure(failure: Failed, job: Job, case: Case) -> dict[str, str]:
    details = complaints.read_diagnostics(job.log, case.language)
    if failure.status is Status.LINK_FAILED:
        details.pop(ERROR, None)
        return details | {LINK_ERROR: f"it does not link on the host: {failure.signature}"}
    word = ERROR if failure.status is Status.REJECTED else CRASH
    return {word: f"the host cannot build it: {failure.signature}"} | details


def _ask_for_warnings(case: Case) -> list[str]:
    """-Og is the cheapest level at which GCC follows a variable's value along each path."""
    aliasing = native.find_optimisation(case) not in ("-O0", "-O", "-O1", "-Og")
    strict = ["-fstrict-aliasing"] if aliasing and "-fno-strict-aliasing" not in case.flags else []
    return ["-Og", *strict, *complaints.list_warning_flags(case.language)]


def _choose_guards(language: Language, driver: Words) -> list[str]:
    guards = list(_UBSAN)
    if driver not in _without_asan and _has_asan(driver):
        guards.append("-fsanitize=address")
    if language is Language.FORTRAN:
        return [*guards, *_FORTRAN_CHECKS, *_FORTRAN_POISON]
    return [*guards, _PATTERN] if knows(driver, _PATTERN) else guards


@cache
def _has_asan(driver: Words) -> bool:
    return all(locate(driver, f"-print-file-name={name}") for name in ("libasan.so", "libasan_preinit.o"))


def _name_checks(guards: list[str] | None) -> tuple[str, ...]:
    names: Mapping[str, str] = {
        _UBSAN[0]: "a run on the host under UBSan",
        "-fsanitize=address": "a run on the host under ASan",
        _FORTRAN_CHECKS[0]: "a run on the host with -fcheck=all",
        _PATTERN: "a run on the host with unset variables poisoned",
        _FORTRAN_POISON[0]: "a run on the host with unset variables poisoned",
    }
    return ("the host compiler's warnings", *(names[flag] for flag in guards or () if flag in names))


def _make_subfolder(folder: Path) -> Path:
    """The build for the device may share `folder`."""
    (folder / "host").mkdir(exist_ok=True)
    return folder / "host"
