"""Runs compilers and mutated programs within limits, and ends all that they start."""

import contextlib
import errno
import os
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from interestingness.core import linux, scratch
from interestingness.core.errors import MachineFailure, MissingTool

T = TypeVar("T")

MEMORY_LIMIT = 4 << 30
FILE_LIMIT = 256 << 20
OUTPUT_LIMIT = 1 << 20
"""How much of each stream is kept."""

_SETTINGS = {
    "LC_ALL": "C",
    # Under MPS one client's fault ends the others' work.  With no daemon found, a context is its own.
    "CUDA_MPS_PIPE_DIRECTORY": "/nonexistent",
}
_LEAST_ROOM = 1 << 20
"""With fewer bytes free, a failure may be the disk's.  Many tools do not say so, or cut a file short."""
_OUT_OF_ROOM = (b"No space left on device", b"Disk quota exceeded", b"Killed signal terminated program")


@dataclass(frozen=True)
class Finished:
    status: int
    """Negative for a signal."""
    output: bytes
    errors: bytes
    timed_out: bool
    seconds: float

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and not self.timed_out


class Running:
    """A child in its own process group.  Its streams are files in memory, so it never blocks on them."""

    def __init__(self, child: "subprocess.Popen[bytes]", folder: Path, streams: tuple[int, int]) -> None:
        self.child, self._folder = child, folder
        self.exited = linux.open_process(child.pid)
        """A descriptor that becomes readable when the child ends."""
        self._streams = streams
        self._started = time.monotonic()

    def wait(self, timeout: float) -> Finished:
        waiting = select.poll()
        waiting.register(self.exited, select.POLLIN)
        timed_out = not waiting.poll(max(timeout, 0) * 1000)
        self.end()
        output, errors = (os.pread(stream, OUTPUT_LIMIT, 0) for stream in self._streams)
        status = self.child.returncode
        if status == -signal.SIGKILL and not timed_out:
            raise MachineFailure(f"{self.child.args!r} was killed from outside")
        _require_room(self._folder, _LEAST_ROOM if status else 1)
        for phrase in _OUT_OF_ROOM:
            if status and phrase in errors:
                raise MachineFailure(phrase.decode())
        return Finished(status, output, errors, timed_out, time.monotonic() - self._started)

    def end(self) -> None:
        if self.child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()


@contextlib.contextmanager
def start(
    command: Sequence[str | Path],
    folder: Path,
    *,
    environment: Mapping[str, str] | None = None,
    memory: int | None = MEMORY_LIMIT,
    keep: Sequence[int] = (),
    restrict: Callable[[], None] | None = None,
) -> Iterator[Running]:
    """Start `command` in `folder`, which also takes its temporary files.

    `environment` is added to ours.  `memory` limits the address space; CUDA and ASan reserve too much
    of that and need None.  `keep` lists descriptors that the child inherits.  With `restrict`, the child
    is started by a thread that has called it, and inherits nothing of our environment.
    """
    inherited = {} if restrict else os.environ

    def spawn() -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command,
            cwd=folder,
            env={**inherited, **_SETTINGS, "TMPDIR": str(folder), **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=streams[0],
            stderr=streams[1],
            pass_fds=keep,
            start_new_session=True,
        )

    with contextlib.ExitStack() as stack:
        streams = linux.open_memory_file("output"), linux.open_memory_file("errors")
        for stream in streams:
            stack.callback(os.close, stream)
        try:
            child = _call_restricted(restrict, spawn) if restrict else spawn()
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC) and folder.is_dir():
                raise MissingTool(f"cannot run {command[0]}: {error.strerror}") from error
            raise MachineFailure(f"cannot start {command[0]}: {error.strerror}") from error
        running = Running(child, folder, streams)
        stack.callback(os.close, running.exited)
        stack.enter_context(scratch.watching(child.pid))
        stack.callback(running.end)
        _limit(child.pid, memory)
        yield running


def run(
    command: Sequence[str | Path],
    folder: Path,
    timeout: float,
    *,
    environment: Mapping[str, str] | None = None,
    memory: int | None = MEMORY_LIMIT,
) -> Finished:
    with start(command, folder, environment=environment, memory=memory) as running:
        return running.wait(timeout)


def python_environment() -> dict[str, str]:
    """What a Python that we start in another folder needs, to import what we do."""
    return {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def _call_restricted(restrict: Callable[[], None], function: Callable[[], T]) -> T:
    def call() -> T:
        restrict()
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()


def _require_room(folder: Path, least: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        disk = os.statvfs(folder)
        # Some file systems count neither blocks nor files.
        if (disk.f_blocks and disk.f_bavail * disk.f_frsize < least) or (disk.f_files and not disk.f_favail):
            raise MachineFailure(
                f"the disk that holds {tempfile.gettempdir()} is full; free some, or set TMPDIR"
            )


def _limit(pid: int, memory: int | None) -> None:
    """Set from outside, since a `preexec_fn` would make each start a full fork.

    The hard limits stay.  The child runs already, and ASan dies if one falls between its reading and its
    writing it back.
    """
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: FILE_LIMIT, resource.RLIMIT_AS: memory}
    for kind, value in limits.items():
        soft, hard = resource.getrlimit(kind)
        if value is not None and (soft == resource.RLIM_INFINITY or value < soft):
            # The child may be gone already, or have lowered its own hard limit.
            with contextlib.suppress(ProcessLookupError, PermissionError, ValueError):
                resource.prlimit(pid, kind, (value, hard))
