"""`--test`: the user's own condition, run as C-Vise runs one."""

from interestingness import process, text
from interestingness.dejagnu.directives import strip_directives, with_header
from interestingness.errors import UserError
from interestingness.evidence import Evidence

_NOT_RUNNABLE = (126, 127)


def object_to_user_test(evidence: Evidence) -> str | None:
    finished = _run(evidence)
    if finished is None or finished.succeeded:
        return None
    return "--test " + ("takes too long" if finished.timed_out else f"exits with status {finished.status}")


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
        return process.run(command, folder, evidence.lab.timeout, memory=None)

    return evidence.once("user test", run) if evidence.lab.test else None
