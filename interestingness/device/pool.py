"""Starts and ends the warm workers."""

import contextlib
import functools
import logging
import pickle
import select
import socket
import sys
from collections.abc import Callable, Iterator

from interestingness.core import process, scratch, text
from interestingness.core.errors import MachineFailure, MissingTool, UserError
from interestingness.device.driver import NoDevice, may_have_gpu
from interestingness.device.remote import Gpu

_log = logging.getLogger(__name__)

SPARES = 2
"""Workers beyond the number of clients, to stand in while one that a trap or hang has cost is replaced."""
_START_SECONDS = 120
_JIT_CACHE_BYTES = 128 << 20


@contextlib.contextmanager
def start_gpu(
    workers: int, device: str | None = None, hear: Callable[[str], None] = _log.warning
) -> Iterator[Callable[[], Gpu | None]]:
    """Start the workers in the background, and give a function that waits for the first.

    A GPU that cannot be used is as good as none, unless `device` asked for it; `hear` is told why.
    """
    if not may_have_gpu():
        if device is not None:
            raise UserError(f"--device {device}: there is no NVIDIA driver (libcuda.so.1)")
        yield lambda: None
        return
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs, scratch.folder() as folder:
        command = [sys.executable, "-P", "-m", "interestingness.device.supervisor", str(theirs.fileno())]
        command += [str(workers + SPARES), *([] if device is None else [device])]
        environment = {
            **process.python_environment(),
            # Library modules are JITted once a run, and no stale entry of the user's cache can mislead.
            "CUDA_CACHE_PATH": str(folder / "cache"),
            "CUDA_CACHE_MAXSIZE": str(_JIT_CACHE_BYTES),
            "CUDA_CACHE_DISABLE": "0",
        }
        with process.start(
            command, folder, environment=environment, memory=None, keep=[theirs.fileno()]
        ) as child:

            @functools.cache
            def wait() -> Gpu | None:
                try:
                    return _await_first(ours, child)
                except (MachineFailure, MissingTool) as failure:
                    if device is not None:
                        raise
                    hear(f"The GPU cannot be used: {failure}.")
                    return None

            yield wait


@contextlib.contextmanager
def open_gpu(workers: int, device: str | None = None) -> Iterator[Gpu | None]:
    with start_gpu(workers, device) as wait:
        yield wait()


def _await_first(channel: socket.socket, supervisor: process.Running) -> Gpu | None:
    if (
        channel.fileno()
        not in select.select([channel.fileno(), supervisor.exited], [], [], _START_SECONDS)[0]
    ):
        raise MachineFailure(
            f"the GPU workers did not start: {text.decode(supervisor.wait(0).errors)[-2000:]}"
        )
    report: Gpu | Exception = pickle.loads(channel.recv(1 << 16))
    if isinstance(report, NoDevice):
        return None
    if isinstance(report, Exception):
        raise report
    return report
