"""Answers `client.py`, so that outside reducers get their verdicts from our warm workers."""

import contextlib
import os
import socket
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from select import select

from interestingness.core import text
from interestingness.core.case import Case
from interestingness.judging.bug import Verdict
from reducer import client
from reducer.engine.trials import Trials

Hearer = Callable[[Path, Case, Case], None]
"""Hears of each interesting file: its path, the case as it was read, and as it was tested."""


def client_command(address: str) -> list[str]:
    return [sys.executable, "-I", "-S", client.__file__, address]


@contextlib.contextmanager
def listen(address: str) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind("\0" + address)
        listener.listen(1024)
        yield listener


def accept(listener: socket.socket, timeout: float) -> tuple[socket.socket, Path] | None:
    if not select([listener], [], [], timeout)[0]:
        return None
    connection = listener.accept()[0]
    with contextlib.suppress(OSError):
        connection.settimeout(5)
        if client.is_ours(connection) and (path := connection.recv(1 << 16)):
            return connection, Path(os.fsdecode(path))
    connection.close()
    return None


def reply(connection: socket.socket, status: bytes, message: str = "") -> None:
    # The client may have been killed meanwhile: C-Vise does that to tests that it no longer needs.
    with connection, contextlib.suppress(OSError):
        connection.send(status + text.encode(message)[:8000])


def serve(listener: socket.socket, trials: Trials, template: Case, hear: Hearer, timeout: float) -> bool:
    """Take any one request, send the verdicts that have come, and say whether there was work."""
    is_busy = not trials.is_idle
    request = accept(listener, 0.001 if is_busy else timeout) if trials.has_room else None
    if request:
        connection, path = request
        try:
            case = template.with_text(text.read(path))
        except OSError as error:
            reply(connection, client.BROKEN, f"cannot read {path}: {error.strerror}")
        else:
            trials.start(case, partial(_answer, connection, path, case, hear))
    trials.wait(0 if trials.has_room else timeout)
    return is_busy or request is not None


def _answer(connection: socket.socket, path: Path, case: Case, hear: Hearer, verdict: Verdict) -> None:
    if verdict.interesting:
        hear(path, case, verdict.case or case)
    reply(connection, client.INTERESTING if verdict.interesting else client.BORING, verdict.reason)
