"""Lets C-Vise polish a file with the passes that we lack.

C-Vise edits a copy in a private folder, and nothing is read back from there: the interestingness test sees
every success, and is the one to keep it.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path

import pexpect

from interestingness.core import scratch, text
from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure, MissingTool

_SUFFIXES = {Language.C: ".c", Language.CXX: ".cc"}
_NEWS = re.compile(r"INFO (?:===< ([a-zA-Z]\S*) >===|\((.*bytes.*)\))")
_DONE = "== done =="
_FIRST_TEST_FAILED = "interestingness test does not return"


class CViseFailed(RuntimeError):
    """C-Vise gave up.  Its exit status does not tell: it is 0 even when the first test fails."""


def polish(
    case: Case,
    command: Sequence[str],
    jobs: int,
    on_progress: Callable[[str], None],
    thorough: bool = False,
) -> None:
    """Run C-Vise until it ends.  `[*command, path]` exits 0 for an interesting file.

    The quick passes run once and suit a file that is nearly minimal; the thorough ones run until they stall.
    """
    program = shutil.which("cvise")
    if program is None:
        raise MissingTool("cvise is not installed; on Debian or Ubuntu: apt-get install cvise")
    if re.search("[\ud800-\udfff]", case.text):
        on_progress("skipped: C-Vise reads only UTF-8")
        return
    name = "candidate" + _SUFFIXES.get(case.language, ".txt")
    with scratch.folder() as folder, _plain_path(folder) as plain:
        text.write(folder / name, case.text)
        text.write(folder / "passes.json", json.dumps(_pass_group(case.language, thorough)))
        # C-Vise crashes on output that is not UTF-8, so it gets none.
        text.write(folder / "test", f'#!/bin/sh\nexec {shlex.join(command)} "$PWD/{name}" >/dev/null 2>&1\n')
        (folder / "test").chmod(0o700)
        arguments = ["--n", str(jobs), "--tidy", "--skip-key-off", "--pass-group-file", "passes.json"]
        if case.language is Language.CXX:
            arguments += ["--clang-delta-std", "c++20"]
        with _start(program, [*arguments, f"{plain}/test", name], folder, plain) as child:
            _follow(child, on_progress)


def _pass_group(language: Language, thorough: bool) -> dict[str, list[dict[str, str]]]:
    sets = json.loads(resources.files(__package__).joinpath("cvise.json").read_text())
    wanted = [
        "any",
        *(["c"] if language in _SUFFIXES else []),
        *(["c++"] if language is Language.CXX else []),
    ]
    names = [name for kind in wanted[::-1] for name in sets["thorough" if thorough else "quick"][kind]]
    passes = [dict(zip(("pass", "arg"), name.split("::"), strict=True)) for name in names]
    return {"first": [] if thorough else passes, "main": passes if thorough else [], "last": []}


@contextlib.contextmanager
def _plain_path(folder: Path) -> Iterator[str]:
    """A short name without spaces for `folder`.

    C-Vise hands the test's path to a shell unquoted, and binds a socket, whose path is limited, in TMPDIR.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/{os.getpid()}/fd/{descriptor}"
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _start(program: str, arguments: list[str], folder: Path, plain: str) -> Iterator["pexpect.spawn[bytes]"]:
    """C-Vise does not clear up on SIGTERM, so its whole process group is killed."""
    environment = {**os.environ, "TMPDIR": plain, "PYTHONUTF8": "1"}
    try:
        child: pexpect.spawn[bytes] = pexpect.spawn(
            program, arguments, cwd=str(folder), env=environment, use_poll=True
        )
    except OSError as error:
        raise MachineFailure(f"cannot start cvise: {error.strerror}") from error
    assert child.pid is not None
    child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
    child.delayafterread = None
    with scratch.watching(child.pid):
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            child.close()


def _follow(child: "pexpect.spawn[bytes]", on_progress: Callable[[str], None]) -> None:
    last_lines: list[str] = []
    while True:
        event = child.expect_exact([b"\n", pexpect.EOF], timeout=None)
        line = text.decode(child.before or b"").strip()
        if _DONE in line:
            return
        last_lines = [*last_lines[-30:], line]
        if event == 1:
            raise _failure("\n".join(last_lines))
        if news := _NEWS.search(line):
            on_progress(news[1] or news[2])


def _failure(output: str) -> Exception:
    if "No space left on device" in output:
        return MachineFailure("No space left on device")
    if _FIRST_TEST_FAILED in output:
        return CViseFailed("C-Vise found its input uninteresting")
    return CViseFailed(f"C-Vise ended early:\n{output.strip()}")
