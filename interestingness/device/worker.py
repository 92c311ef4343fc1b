"""A warm worker: it holds one context, and serves one client's calls at a time.

Time limits are interval timers whose signals kill the process, which nothing in the driver can hold up.
The client learns from the signal what happened.
"""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

from interestingness.core.errors import MachineFailure, UserError
from interestingness.core.limits import Limits
from interestingness.core.machine import Machine
from interestingness.core.outcome import Stopped
from interestingness.device.driver import Driver
from interestingness.device.locks import CardLock, ContextLock

KERNEL_OVERRAN = signal.SIGALRM
JIT_OVERRAN = signal.SIGPROF
"""The JIT's limit is in processor time, so that a busy host cannot make it seem to hang."""
_GRACE = 5.0
"""Seconds past its limit for a launch that is not seen at work.  Several traps at once take the driver over
two seconds to report, and must not pass for hangs."""
_TICK = 0.025
_DISARMING = threading.Lock()
"""Keeps a launch from ending between the look at it and the kill, which would then hit a later call."""


def serve(driver: Driver, listener: socket.socket, lock: CardLock, context: ContextLock | None) -> None:
    """Return when this process is no longer fit to serve, or another waits for the card's only `context`."""
    threading.Thread(target=_watch, args=[driver], daemon=True).start()
    listener.settimeout(_TICK if context else None)
    while not driver.is_spent():
        with contextlib.suppress(EOFError, ConnectionError, TimeoutError):
            with Connection(listener.accept()[0].detach()) as client:
                _answer(client, driver, lock)
            # Only a failure of the machine ends the answers before the client does.
            return
        if context and context.is_awaited():
            return


def _answer(client: Connection, driver: Driver, lock: CardLock) -> None:
    client.send(os.getpid())
    limits, alone = client.recv()
    with driver.session(limits.deep_stack) as machine:
        session = Session(machine, limits, lock, alone or limits.deep_stack)
        reply = None
        while not isinstance(reply, MachineFailure):
            try:
                reply = session.call(*client.recv())
            except (Stopped, KeyError, UserError, MachineFailure) as error:
                reply = error
            client.send(reply)


def _watch(driver: Driver) -> None:
    """Deny the grace to a kernel that is still at work."""
    while True:
        time.sleep(_TICK)
        with _DISARMING:
            if 0 < signal.getitimer(signal.ITIMER_REAL)[0] < _GRACE and driver.is_running_a_kernel():
                os.kill(os.getpid(), KERNEL_OVERRAN)


class Session:
    """All the kernels of a program share its time limit, so an endless loop of launches ends too."""

    def __init__(self, machine: Machine, limits: Limits, lock: CardLock, alone: bool) -> None:
        self._machine, self._lock, self._alone = machine, lock, alone
        self._seconds_left = {signal.ITIMER_REAL: limits.run + _GRACE, signal.ITIMER_PROF: limits.jit}

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        with contextlib.ExitStack() as stack:
            if method == "launch":
                stack.enter_context(self._lock.held(self._alone))
                stack.enter_context(self._timer(signal.ITIMER_REAL))
            elif method == "load":
                stack.enter_context(self._timer(signal.ITIMER_PROF))
            return getattr(self._machine, method)(*arguments)

    @contextlib.contextmanager
    def _timer(self, which: int) -> Iterator[None]:
        signal.setitimer(which, self._seconds_left[which])
        try:
            yield
        finally:
            with _DISARMING:
                # A timer set to zero would be switched off.
                self._seconds_left[which] = max(signal.setitimer(which, 0)[0], 1e-6)
