"""A warm worker: it holds one context, and serves one client's calls at a time.

Time limits are interval timers whose signals kill the process, which nothing in the driver can hold up.
The client learns from the signal what happened.
"""

import contextlib
import fcntl
import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from interestingness.bug import Limits
from interestingness.device.driver import Driver
from interestingness.errors import MachineFailure, UserError
from interestingness.machine import Machine
from interestingness.outcome import Stopped

KERNEL_OVERRAN = signal.SIGALRM
JIT_OVERRAN = signal.SIGPROF
"""The JIT's limit is in processor time, so that a busy host cannot make it seem to hang."""
_GRACE = 5.0
"""Seconds past its limit for a launch that is not seen at work.  Several traps at once take the driver over
two seconds to report, and must not pass for hangs."""
_TICK = 0.025
_DISARMING = threading.Lock()
"""Keeps a launch from ending between the look at it and the kill, which would then hit a later call."""


class CardLock:
    """Shared by ordinary launches, and exclusive for one that must have the card to itself."""

    def __init__(self, folder: Path, ordinal: int) -> None:
        self._turnstile, self._card = (
            os.open(folder / f"{name}-{ordinal}", os.O_CREAT | os.O_RDWR) for name in ("turnstile", "card")
        )

    @contextlib.contextmanager
    def held(self, alone: bool) -> Iterator[None]:
        # Without the turnstile, a stream of shared holders would starve the exclusive one.
        fcntl.flock(self._turnstile, fcntl.LOCK_EX)
        fcntl.flock(self._card, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(self._turnstile, fcntl.LOCK_UN)
        try:
            yield
        finally:
            fcntl.flock(self._card, fcntl.LOCK_UN)


def serve(driver: Driver, listener: socket.socket, lock: CardLock) -> None:
    """Return when this process is no longer fit to serve."""
    threading.Thread(target=_watch, args=[driver], daemon=True).start()
    while not driver.is_spent():
        with (
            Connection(listener.accept()[0].detach()) as client,
            contextlib.suppress(EOFError, ConnectionError),
        ):
            client.send(os.getpid())
            limits, alone = client.recv()
            with driver.session(limits.deep_stack) as machine:
                session = Session(machine, limits, lock, alone or limits.deep_stack)
                while True:
                    try:
                        reply = session.call(*client.recv())
                    except (Stopped, KeyError, UserError, MachineFailure) as error:
                        reply = error
                    client.send(reply)
                    if isinstance(reply, MachineFailure):
                        return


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
