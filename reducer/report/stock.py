"""The final verification: `run.sh` itself, on the result's own files, in a fresh folder."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from interestingness.compilers.sources import write_sources
from interestingness.core import process, scratch, text
from interestingness.core.confinement import confined
from interestingness.core.errors import MachineFailure, VerificationFailed
from interestingness.judging.lab import Lab
from interestingness.judging.user_test import run_user_command
from reducer.report import names
from reducer.report.driver_program import has_driver_program, write_driver_program
from reducer.report.script import Part, plan_parts, write_script
from reducer.result import Result

_REPRODUCED, _MISSING, _MACHINE_FAILED = 0, 2, 3
_PAUSES = (0.5, 1.0, 2.0, 4.0)
"""Seconds before each retry, in which other processes may give back the GPU's memory."""
_BACKSTOP = 24 * 3600.0
"""The script limits each of its own steps."""
_FOR_COMPILERS = (
    *("PATH", "COMPILER_PATH", "LIBRARY_PATH", "GCC_EXEC_PREFIX"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
)
"""What a script that builds a candidate and then runs it needs, beyond the candidate's own variables."""


def write_reproducers(result: Result, lab: Lab) -> dict[str, bytes]:
    """`run.sh` and the C file.  The same result always gives the same bytes."""
    files = {names.SCRIPT: write_script(result, lab)}
    if result.ptx and has_driver_program(result.ptx):
        files[names.DRIVER_PROGRAM] = write_driver_program(result.ptx)
    return {name: text.encode(content) for name, content in files.items()}


def lay_out(result: Result, lab: Lab, folder: Path) -> None:
    """Write all that `run.sh` needs."""
    for reproducer in filter(None, (result.source, result.ptx)):
        write_sources(reproducer.case, folder)
    for name, data in write_reproducers(result, lab).items():
        (folder / name).write_bytes(data)


def verify_with_stock_tools(result: Result, lab: Lab) -> tuple[str, ...]:
    """The checks that were made, a sentence each.  A part that stock tools cannot run here is left out."""
    parts = [part for part in plan_parts(result, lab) if not _needs_stand_in(part, lab)]
    with ThreadPoolExecutor() as threads:
        return tuple(filter(None, threads.map(lambda part: _verify(part, result, lab), parts)))


def _needs_stand_in(part: Part, lab: Lab) -> bool:
    return bool(lab.gpu and not lab.gpu.is_real and (part.on_gpu or part.image))


def _verify(part: Part, result: Result, lab: Lab) -> str | None:
    only_builds = part.on_gpu and not lab.gpu
    finished = _run_script(["build", part.name] if only_builds else [part.name], part, result, lab)
    printed = text.decode(finished.output + finished.errors).strip()
    if finished.status == _MISSING and "missing tool: " in printed:
        return None
    if finished.status != _REPRODUCED:
        if not part.is_decisive and not only_builds:
            return None
        raise VerificationFailed(f"stock tools do not show the bug in {part.file}:\n{printed}")
    if only_builds:
        built = names.DRIVER_PROGRAM if names.DRIVER_PROGRAM in part.files else part.file
        return f"{built} builds with stock tools; there was no GPU to run it on"
    return f"{names.SCRIPT} reproduced the bug from {part.file} with stock tools, in an empty folder"


def _run_script(arguments: list[str], part: Part, result: Result, lab: Lab) -> process.Finished:
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        with scratch.folder() as folder:
            lay_out(result, lab, folder)
            finished = _run_once(["sh", names.SCRIPT, *arguments], part, result, lab, folder)
        if finished.status != _MACHINE_FAILED:
            return finished
    last = text.decode(finished.output + finished.errors).strip().rpartition("\n")[2]
    raise MachineFailure(f"{names.SCRIPT} could not check {part.file}: {last}")


def _run_once(command: list[str], part: Part, result: Result, lab: Lab, folder: Path) -> process.Finished:
    if part.test:
        return run_user_command(command, folder, _BACKSTOP, result.original.bug.limits.confines_test)
    # The user's own $CC is for other work; the script is to run the tools that showed the bug.
    environment = dict.fromkeys(part.tools, "")
    if not (part.on_gpu and lab.gpu):
        return process.run(command, folder, _BACKSTOP, environment=environment, memory=None)
    environment |= {name: os.environ[name] for name in _FOR_COMPILERS if name in os.environ}
    with (
        lab.gpu.borrow_card() as card,
        confined.start(command, folder, environment | card, uses_gpu=True, memory=None) as running,
    ):
        return running.wait(_BACKSTOP)
