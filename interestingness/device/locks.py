"""Locks by which the processes of one run take turns on a card."""

import contextlib
import fcntl
import os
import select
from collections.abc import Iterator
from pathlib import Path

from interestingness.core import linux

_TEARDOWN_SECONDS = 20


class CardLock:
    """Shared by ordinary launches, and exclusive for one that must have the card to itself."""

    def __init__(self, folder: Path, ordinal: int, name: str = "launches") -> None:
        self._turnstile, self._card = (
            os.open(folder / f"{name}-{part}-{ordinal}", os.O_CREAT | os.O_RDWR)
            for part in ("turnstile", "card")
        )

    @contextlib.contextmanager
    def held(self, alone: bool) -> Iterator[None]:
        self._take(alone)
        try:
            yield
        finally:
            fcntl.flock(self._card, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._turnstile)
        os.close(self._card)

    def _take(self, alone: bool) -> None:
        # Without the turnstile, a stream of shared holders would starve the exclusive one.
        fcntl.flock(self._turnstile, fcntl.LOCK_EX)
        fcntl.flock(self._card, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(self._turnstile, fcntl.LOCK_UN)


class ContextLock(CardLock):
    """The one context of a card in exclusive-process mode.  A worker ends when another waits for it."""

    def __init__(self, folder: Path, ordinal: int) -> None:
        super().__init__(folder, ordinal, "context")

    def take_for_life(self) -> None:
        self._take(alone=True)
        os.write(self._card, str(os.getpid()).encode())

    def is_awaited(self) -> bool:
        try:
            fcntl.flock(self._turnstile, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self._turnstile, fcntl.LOCK_UN)
        return False

    def _take(self, alone: bool) -> None:
        super()._take(alone)
        # A worker that ends may lose its lock before the driver has taken its context down.
        if worker := os.pread(self._card, 32, 0):
            with (
                contextlib.suppress(ProcessLookupError),
                open(linux.open_process(int(worker)), "rb") as ended,
            ):
                select.select([ended], [], [], _TEARDOWN_SECONDS)
            os.ftruncate(self._card, 0)
