"""Runs an offloading program with a `Machine` in the place of the CUDA driver.

The device's `abort` stays a trap here.  One that merely records and exits would leave the other threads
to wait at barriers for the missing one, or to go on with what they shuffle from it.
"""

import contextlib
import re
import select
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from interestingness.core import process
from interestingness.core.confinement import confined
from interestingness.core.machine import Machine
from interestingness.core.outcome import Outcome, Stopped
from interestingness.device import standin
from interestingness.device.driver_api import ANSWERED_CALLS, Driver, NotForwarded
from interestingness.device.host_program import offloading_environment, outcome_of, run_on_driver

__all__ = ["NotForwarded", "run_command", "run_offloaded", "run_on_driver"]

_SEES_THE_DRIVER = re.compile(
    rb"\0(libcu(?:da|blas)\w*(?=\.so)|acc_get_property|acc_get_current_cuda_\w+|acc_[gs]et_cuda_stream"
    rb"|omp_get_interop|omp_get_uid_from_device|omp_get_device_from_uid)"
)
_STALL_SECONDS = 60
"""How long a program may take over its part of one call."""


def run_offloaded(
    machine: Machine,
    executable: Path,
    level: int,
    folder: Path,
    timeout: float,
    environment: Mapping[str, str] | Iterable[tuple[str, str]] = (),
) -> Outcome:
    """Run a host program whose device code is JITted at `level`.

    `timeout` bounds the host program's own time; the machine has its own limits.  A run with no
    `launches` did not offload.  Raises `NotForwarded` where only the real driver can give the answer.
    """
    program = executable.read_bytes()
    if needed := _SEES_THE_DRIVER.search(program):
        raise NotForwarded(f"it uses {needed[1].decode()}")
    confined.require_confinement(executable)
    with _connect([executable], folder, offloading_environment(environment, level)) as link:
        driver = Driver(machine, link.caller, level, polls=b"\0acc_async_test" in program)

        def answer(call: standin.Call) -> None:
            if call.process != link.running.child.pid:
                raise NotForwarded("it uses the device from a second process")
            driver.answer(call)

        finished = link.serve(answer, timeout)
    outcome = outcome_of(finished)
    if driver.lacks_calls and not finished.timed_out:
        raise NotForwarded(f"it opens the driver and does not use it ({outcome.describe_end()})")
    if driver.stop:
        outcome = replace(outcome, ending=driver.stop.ending, status=0, detail=driver.stop.detail)
    seconds = finished.seconds + driver.kernel_seconds
    return replace(outcome, launches=driver.launches, seconds=seconds, jit_seconds=driver.jit_seconds)


def run_command(
    open_machine: Callable[[], contextlib.AbstractContextManager[Machine]],
    command: Sequence[str | Path],
    folder: Path,
    timeout: float,
    environment: Mapping[str, str] | None = None,
) -> process.Finished:
    """Run a command, such as a script round `nvptx-none-run`, whose programs use the driver one after
    another.  Each gets a machine of its own, and chooses its own JIT level.  A hang of a machine ends
    the whole command as timed out."""
    with _connect(command, folder, dict(environment or {})) as link, contextlib.ExitStack() as stack:
        current: dict[int, Driver] = {}

        def answer(call: standin.Call) -> None:
            if call.process not in current:
                stack.close()
                current.clear()
                current[call.process] = Driver(stack.enter_context(open_machine()), link.caller, None)
            current[call.process].answer(call)

        return link.serve(answer, timeout)


class _Link:
    """A running command, and the socket over which its calls come."""

    def __init__(self, running: process.Running, connection: socket.socket) -> None:
        self.running = running
        self.caller = standin.Caller(connection)
        self._connection = connection

    def serve(self, answer: Callable[[standin.Call], None], timeout: float) -> process.Finished:
        """Answer calls until the command ends.  Only the time between calls counts as its own."""
        events = select.poll()
        for descriptor in (self._connection.fileno(), self.running.exited):
            events.register(descriptor, select.POLLIN)
        own = 0.0
        while own < timeout:
            started = time.monotonic()
            ready = dict(events.poll((timeout - own) * 1000))
            own += time.monotonic() - started
            if self.running.exited in ready or not ready:
                break
            try:
                answer(self.caller.next_call())
            except standin.CallerGone:
                events.unregister(self._connection)
            except Stopped:
                break
        return replace(self.running.wait(0), seconds=own)


@contextlib.contextmanager
def _connect(command: Sequence[str | Path], folder: Path, environment: dict[str, str]) -> Iterator[_Link]:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.settimeout(_STALL_SECONDS)
        environment = standin.environment_for(theirs.fileno(), environment, folder, ANSWERED_CALLS)
        with confined.start(command, folder, environment, keep=[theirs.fileno()]) as running:
            theirs.close()
            yield _Link(running, ours)
