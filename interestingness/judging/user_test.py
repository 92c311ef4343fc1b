"""`--test`: the user's own condition, run as C-Vise runs one."""

import os
from pathlib import Path

from interestingness.compilers.host import guards
from interestingness.core import process, scratch, text
from interestingness.core.case import Case, Language
from interestingness.core.confinement import confined, kernel
from interestingness.core.errors import CannotConfine, UserError
from interestingness.dejagnu.directives import strip_directives, with_header
from interestingness.judging.evidence import Evidence
from interestingness.judging.lab import Lab

_NOT_RUNNABLE = (126, 127)


def must_confine_test(case: Case, lab: Lab) -> bool:
    """The command is the user's own, and keeps their rights unless a candidate that it ran could do harm."""
    if not lab.test or case.language is Language.PTX:
        return False
    with scratch.folder() as folder:
        function = guards.find_reach_of(case, lab.compiler, folder, lab.timeout)
    if function and (obstacle := kernel.find_obstacle()):
        raise CannotConfine(f"--test may run a mutated program that uses {function}, and {obstacle}")
    return function is not None


def run_user_command(command: list[str], folder: Path, timeout: float, is_confined: bool) -> process.Finished:
    """It gets the user's whole environment, since nothing that it prints reaches a result."""
    if not is_confined:
        return process.run(command, folder, timeout, memory=None)
    environment = {name: value for name, value in os.environ.items() if name not in ("TMPDIR", "LC_ALL")}
    with confined.start(command, folder, environment, uses_gpu=True, memory=None) as running:
        return running.wait(timeout)


def object_to_user_test(evidence: Evidence) -> str | None:
    finished = _run(evidence)
    if finished is None or finished.succeeded:
        return None
    command = "--test, confined to its folder," if evidence.limits.confines_test else "--test"
    return f"{command} " + (
        "takes too long" if finished.timed_out else f"exits with status {finished.status}"
    )


def require_runnable_test(evidence: Evidence) -> None:
    finished = _run(evidence)
    if finished and finished.status in _NOT_RUNNABLE:
        raise UserError(f"cannot run --test: {text.decode(finished.errors).strip()[-300:]}")


def _run(evidence: Evidence) -> process.Finished | None:
    """In a folder that holds the file under the input's name, and with its path as a last argument."""

    def run() -> process.Finished:
        case, folder = evidence.case, evidence.make_folder()
        path = folder / (evidence.lab.input_name or case.name)
        # The test may well read the flags from the file, as it could from the input.
        whole = case.text if strip_directives(case) != case else with_header(case)
        for name, content in (*case.extra_sources, (path.name, whole)):
            text.write(folder / name, content)
        command = ["/bin/sh", "-c", f'{evidence.lab.test} "$1"', "sh", str(path)]
        return run_user_command(command, folder, evidence.lab.timeout, evidence.limits.confines_test)

    return evidence.once("user test", run) if evidence.lab.test else None
