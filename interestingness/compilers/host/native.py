"""Builds a case for the host, with offloading disabled, and runs it."""

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from interestingness.compilers.build import Failed
from interestingness.compilers.compiler import Compiler, Words
from interestingness.compilers.gcc import hostlink
from interestingness.compilers.gcc.base import OUTPUT
from interestingness.compilers.gcc.driver import Job, Step
from interestingness.compilers.sources import localise_flags, name_inputs, split_libraries, write_sources
from interestingness.core import process, scratch
from interestingness.core.case import Case, Language, Model
from interestingness.core.confinement import confined
from interestingness.core.outcome import Ending, Outcome
from interestingness.core.questions import QUESTION_TIMEOUT

NOTES = "guards.log"

_NOT_FOR_THE_HOST = re.compile(
    r"-(?:O|g|w$|W(?![lp],)|pedantic|foffload|fdump|fopt-info|flto|fsanitize|fdiagnostics|fcompare-debug"
    r"|save-temps|static$|pie$|-param|fmax-errors|finit-(?!local-zero))"
)
ON_THE_HOST = {
    # No plug-in is loaded, so the GPU's slow start is never paid.
    "OMP_TARGET_OFFLOAD": "disabled",
    "ACC_DEVICE_TYPE": "host",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "passive",
}
_ENVIRONMENT = {
    **ON_THE_HOST,
    "GFORTRAN_ERROR_BACKTRACE": "0",
    "MALLOC_PERTURB_": "165",
    "ASAN_OPTIONS": "detect_leaks=0:symbolize=0:malloc_context_size=0:allocator_may_return_null=1"
    ":detect_stack_use_after_return=1:handle_sigill=0:verify_asan_link_order=0:max_allocation_size_mb=2048"
    ":mmap_limit_mb=4096:max_malloc_fill_size=1048576:print_legend=0:fast_unwind_on_fatal=1",
}


def make_command(case: Case, toolchain: Compiler, options: Sequence[str]) -> list[str]:
    """The host's compiler on the sources, with the flags that give them their meaning, and then `options`."""
    words = localise_flags(case, toolchain.origin)
    flags = [
        f
        for before, f in zip(["", *words], words, strict=False)
        if before != "--param" and not toolchain.is_device_flag(f)
    ]
    flags, libraries = split_libraries(flag for flag in flags if not _NOT_FOR_THE_HOST.match(flag))
    plain = ["-fno-diagnostics-show-caret", "-fdiagnostics-color=never", "-fmessage-length=0"]
    if case.model is not Model.PLAIN:
        plain.append("-foffload=disable")
    if case.language is not Language.FORTRAN and not toolchain.reads_with_host:
        plain.append("-fsigned-char")
    return [*toolchain.host_driver, *plain, *flags, *options, *name_inputs(case), *libraries]


def compile_only(case: Case, toolchain: Compiler, job: Job, options: Sequence[str]) -> None:
    write_sources(case, job.folder)
    job.run(*job.plan(make_command(case, toolchain, [*options, "-S"])))


def build(case: Case, toolchain: Compiler, job: Job, options: Sequence[str]) -> None:
    """Build a.out, with guards.c linked in.  Raises `Failed`."""
    write_sources(case, job.folder)
    (job.folder / "guards-runtime.o").write_bytes(_compile_guards(toolchain.host_driver))
    command = make_command(case, toolchain, ["-fno-pie", "-no-pie", *options])
    *compiling, last = job.plan([*command, "-x", "none", "guards-runtime.o", "-lm", "-o", OUTPUT])
    # The job's limit is meant for the run, and may be far shorter than a build.
    building = Job(job.folder, max(job.timeout, QUESTION_TIMEOUT))
    try:
        if last.links:
            building.run(*compiling)
            hostlink.link(building, replace(last, words=tuple(w for w in last.words if w != "-lubsan")))
        else:
            building.run(last)
    finally:
        job.log += building.log


def links(case: Case, toolchain: Compiler) -> bool:
    if not toolchain.host_driver:
        return False
    with scratch.folder() as folder:
        try:
            build(case, toolchain, Job(folder, QUESTION_TIMEOUT), ["-w"])
        except Failed:
            return False
    return True


def run(
    case: Case,
    toolchain: Compiler,
    job: Job,
    environment: Mapping[str, str] | None = None,
    sanitized: bool = False,
) -> Outcome:
    """Run what `build` left, with the job's time limit anew.  guards.c fills the file NOTES."""
    own = {
        name: value for name, value in case.environment if not name.startswith(("ACC_DEVICE", "OMP_TARGET"))
    }
    settings = {**_ENVIRONMENT, **own, **toolchain.find_libraries(), **(environment or {})}
    memory = None if sanitized else process.MEMORY_LIMIT
    confined.require_confinement(job.folder / OUTPUT)
    with scratch.folder() as folder, (job.folder / NOTES).open("wb") as notes:
        # The program may print its own name, which must be the same in every run.
        (folder / OUTPUT).symlink_to(job.folder / OUTPUT)
        settings["REDUCE_NVPTX_NOTES"] = str(notes.fileno())
        with confined.start(
            [f"./{OUTPUT}"], folder, settings, memory=memory, keep=[notes.fileno()]
        ) as running:
            finished = running.wait(job.timeout)
    outcome = Outcome(Ending.EXIT, output=finished.output, errors=finished.errors, seconds=finished.seconds)
    if finished.timed_out:
        return replace(outcome, ending=Ending.HANG)
    if -finished.status in (signal.SIGABRT, signal.SIGILL, signal.SIGTRAP):
        return replace(outcome, ending=Ending.ABORT)
    if finished.status < 0:
        return replace(outcome, ending=Ending.FAULT, detail=signal.Signals(-finished.status).name)
    return replace(outcome, status=finished.status)


def find_optimisation(case: Case) -> str:
    return next((flag for flag in reversed(case.flags) if flag.startswith("-O")), "-O0")


@cache
def _compile_guards(driver: Words) -> bytes:
    with scratch.folder() as folder:
        source = str(Path(__file__).with_name("guards.c"))
        Job(folder, QUESTION_TIMEOUT).run(
            Step((*driver, "-w", "-fPIC", "-c", "-xc", source, "-o", "guards.o"))
        )
        return (folder / "guards.o").read_bytes()
