"""Asks a tool for facts about itself, once."""

import shlex
from functools import lru_cache
from pathlib import Path

from interestingness.core import process, scratch, text
from interestingness.core.errors import MachineFailure
from interestingness.core.process import Finished

QUESTION_TIMEOUT = 60.0


@lru_cache(maxsize=256)
def ask(*command: str) -> Finished:
    """Run a command that only prints facts about a tool."""
    with scratch.folder() as folder:
        finished = process.run(command, folder, QUESTION_TIMEOUT, environment={"TMPDIR": "."})
    if finished.timed_out:
        raise MachineFailure(f"{shlex.join(command)} did not answer")
    return finished


def locate(driver: tuple[str, ...], question: str) -> Path | None:
    """A C compiler's answer to `-print-file-name=` or `-print-prog-name=`, if that file exists."""
    path = Path(text.decode(ask(*driver, question).output).strip())
    return path.resolve() if path.is_absolute() and path.exists() else None
