"""Tells whether a run on the host depends on memory that nothing has set, on the stack or the heap.

Each check answers None where it could not be made.
"""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from interestingness.compilers.build import Failed
from interestingness.compilers.compiler import Compiler, Words
from interestingness.compilers.gcc.base import OUTPUT
from interestingness.compilers.gcc.driver import Job, Step, knows
from interestingness.compilers.host import native
from interestingness.core import scratch, text
from interestingness.core.case import Case, Language
from interestingness.core.confinement import confined
from interestingness.core.outcome import Ending
from interestingness.core.questions import QUESTION_TIMEOUT

_MEMCHECK_OPTIONS = (
    "--quiet",
    "--vgdb=no",
    "--leak-check=no",
    "--read-inline-info=no",
    "--exit-on-first-error=yes",
    "--error-exitcode=1",
)
_FROM_VALGRIND = re.compile(r"^(?:==\d+==|valgrind:|vex\b).*", re.M)


@dataclass(frozen=True)
class _Fill:
    """What fresh memory holds."""

    heap: str
    """For MALLOC_PERTURB_, whose complement is the byte."""
    stack: str
    fortran_stack: tuple[str, ...]


# gfortran clears an array without a loop, so a fill of zero or false would itself change the comparisons.
_FILLS = (
    _Fill("255", "zero", ("-finit-integer=1", "-finit-real=inf")),
    _Fill("90", "pattern", ("-finit-integer=-91", "-finit-real=nan")),
)


def run_memcheck(case: Case, compiler: Compiler, timeout: float) -> bool | None:
    """Whether Valgrind sees an unset value reach a branch, an address or a system call."""
    valgrind = shutil.which("valgrind")
    if valgrind is None:
        return None
    with scratch.folder() as folder:
        try:
            native.build(case, compiler, Job(folder, timeout), ["-w", "-O0"])
        except Failed:
            return None
        confined.require_confinement(folder / OUTPUT)
        environment = {**dict(case.environment), **native.ON_THE_HOST, **compiler.find_libraries()}
        command = [valgrind, *_MEMCHECK_OPTIONS, f"./{OUTPUT}"]
        with confined.start(command, folder, environment, memory=None) as running:
            finished = running.wait(timeout)
    messages = _FROM_VALGRIND.findall(text.decode(finished.errors))
    if any("uninitialised" in message for message in messages):
        return True
    was_cut_short = finished.timed_out or (messages and not finished.succeeded)
    return None if was_cut_short else False


def compare_fills(case: Case, compiler: Compiler, timeout: float) -> bool | None:
    """Whether what the program compares or prints changes with the bytes that fresh memory holds.

    This is far quicker than memcheck, and needs only GCC.  The comparisons matter because a test that
    computes both sides of its check from the same unset bytes passes with any fill.
    """
    with scratch.folder() as first, scratch.folder() as second, ThreadPoolExecutor(2) as threads:
        folders = first, second

        def build(folder: Path, fill: _Fill) -> None:
            (folder / "comparisons.o").write_bytes(_compile_comparisons(compiler.host_driver))
            options = ["-w", "-O0", "-fsanitize-coverage=trace-cmp", "comparisons.o"]
            options += _list_fill_flags(case, compiler, fill)
            native.build(case, compiler, Job(folder, timeout), options)

        def run(folder: Path, fill: _Fill) -> tuple[str, bytes, int] | None:
            # glibc does not fill the blocks that come from its per-thread cache.
            environment = {"MALLOC_PERTURB_": fill.heap, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
            outcome = native.run(case, compiler, Job(folder, timeout), environment)
            if outcome.ending is Ending.HANG:
                return None
            return text.read(folder / native.NOTES), outcome.output, outcome.status

        try:
            list(threads.map(build, folders, _FILLS))
        except Failed:
            return None
        one, other = threads.map(run, folders, _FILLS)
        if one is None or other is None:
            return None
        if one == other:
            return False
        one_again, other_again = threads.map(run, folders, _FILLS)
    if one_again is None or other_again is None:
        return None
    # A part that changes from run to run, such as a printed time, says nothing about the fill.
    steady = [at for at in range(len(one)) if (one[at], other[at]) == (one_again[at], other_again[at])]
    if any(one[at] != other[at] for at in steady):
        return True
    return False if 0 in steady else None


def _list_fill_flags(case: Case, compiler: Compiler, fill: _Fill) -> list[str]:
    if case.language is Language.FORTRAN:
        return [*fill.fortran_stack, "-finit-logical=true", "-finit-derived"]
    flag = f"-ftrivial-auto-var-init={fill.stack}"
    return [flag] if knows(compiler.host_driver, flag) else []


@cache
def _compile_comparisons(driver: Words) -> bytes:
    with scratch.folder() as folder:
        source = str(Path(__file__).with_name("comparisons.c"))
        Job(folder, QUESTION_TIMEOUT).run(Step((*driver, "-w", "-O1", "-c", "-xc", source, "-o", "out.o")))
        return (folder / "out.o").read_bytes()
