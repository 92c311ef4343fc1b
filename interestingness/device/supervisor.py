"""Keeps workers alive, and starts more while clients are waiting.

All workers accept from one socket, so a client gets whichever is free, and work begins on the first.
The supervisor never initialises the driver, and so can fork workers with the bindings already imported.
"""

import contextlib
import gc
import multiprocessing
import os
import pickle
import select
import signal
import socket
import sys
from collections import Counter
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from interestingness.core import scratch
from interestingness.core.errors import MachineFailure, UserError
from interestingness.device import worker
from interestingness.device.driver import STAND_IN, Card, Driver, NoDevice, find_driver
from interestingness.device.locks import CardLock, ContextLock
from interestingness.device.remote import Gpu, socket_path

_STARTING_AT_ONCE = 2
"""The driver opens contexts one after another, so more would only delay the first."""
_FAILED_STARTS = 5


@dataclass
class Child:
    pid: int
    ordinal: int | None
    pipe: Connection
    """It reports once, when it is ready; the pipe closes when it dies."""
    is_ready: bool = False


def choose_cards(cards: list[Card], wanted: str | None) -> list[Card]:
    """All cards of one model: the first one's, or that of those which `wanted` names by number or name."""
    chosen = cards
    if wanted is not None:
        numbers = [word.strip() for word in wanted.split(",")]
        by_number = [card for card in cards if str(card.ordinal) in numbers]
        if all(number.isdigit() for number in numbers):
            chosen = by_number if len(by_number) == len(set(numbers)) else []
        else:
            chosen = [card for card in cards if wanted.lower() in card.name.lower()]
        if len({card.name for card in chosen}) != 1:
            listed = ", ".join(f"{card.ordinal} ({card.name})" for card in cards)
            raise UserError(f"--device {wanted} must name GPUs of one model; there are: {listed}")
    if not chosen:
        raise NoDevice
    return [card for card in chosen if card.name == chosen[0].name]


class Supervisor:
    def __init__(self, folder: Path, most: int, wanted: str | None) -> None:
        self.folder, self.most, self.wanted = folder, most, wanted
        self.driver = find_driver()
        self.listener = socket.socket(socket.AF_UNIX)
        with socket_path(folder) as path:
            self.listener.bind(path)
        self.listener.listen(4096)
        self.children: list[Child] = []
        self.room: dict[int, int] = {}
        """How many workers each chosen card can hold."""
        self.measured: set[int] = set()
        self.failed_starts = 0

    def start(self) -> Gpu:
        self._fork(None)
        first = self.children[0]
        gpu = self._hear(first)
        if isinstance(gpu, Exception):
            raise gpu
        return gpu

    def run(self) -> None:
        wanted = min(2, self.most)
        while self.children or self.failed_starts < _FAILED_STARTS:
            while len(self.children) < wanted and (ordinal := self._find_room()) is not None:
                self._fork(ordinal)
            can_grow = wanted < self.most and self._find_room() is not None
            watched = [child.pipe.fileno() for child in self.children] + [self.listener.fileno()] * can_grow
            ready = select.select(watched, [], [])[0]
            for child in [child for child in self.children if child.pipe.fileno() in ready]:
                self._hear(child)
            if self.listener.fileno() in ready:
                # A free worker takes a client at once; one that is still there a moment later is waiting.
                select.select([], [], [], 0.002)
                wanted += bool(select.select([self.listener], [], [], 0)[0])

    def _find_room(self) -> int | None:
        if sum(not child.is_ready for child in self.children) >= _STARTING_AT_ONCE:
            return None
        load = Counter(child.ordinal for child in self.children)
        free = [ordinal for ordinal, room in self.room.items() if load[ordinal] < room]
        return min(free, key=lambda ordinal: load[ordinal], default=None)

    def _hear(self, child: Child) -> Gpu | Exception:
        try:
            report = child.pipe.recv()
        except EOFError:
            self._bury(child)
            return MachineFailure("a GPU worker died as it started")
        if isinstance(report, Exception):
            return report
        gpu: Gpu = report[0]
        child.ordinal, further = report[1:]
        child.is_ready, self.failed_starts = True, 0
        for ordinal in gpu.ordinals:
            self.room.setdefault(ordinal, 1)
        if child.ordinal not in self.measured:
            self.measured.add(child.ordinal)
            self.room[child.ordinal] = 1 + further
        return gpu

    def _bury(self, child: Child) -> None:
        self.children.remove(child)
        child.pipe.close()
        status = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
        if status < 0:
            with contextlib.suppress(OSError):
                (self.folder / f"ended-{child.pid}").symlink_to(str(-status))
        if not child.is_ready and child.ordinal is not None:
            # Most likely the card is full.
            self.failed_starts += 1
            self.room[child.ordinal] = max(sum(other.ordinal == child.ordinal for other in self.children), 1)

    def _fork(self, ordinal: int | None) -> None:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        parent = os.getpid()
        if pid := os.fork():
            theirs.close()
            self.children.append(Child(pid, ordinal, ours))
            return
        try:
            scratch.die_with(parent)
            try:
                driver = self.driver()
                cards = choose_cards(driver.cards, self.wanted)
                ordinal = cards[0].ordinal if ordinal is None else ordinal
                gpu = self._describe(driver, cards)
                context = ContextLock(self.folder, ordinal) if gpu.is_exclusive else None
                if context:
                    context.take_for_life()
                further = driver.attach(ordinal)
            except (NoDevice, UserError, MachineFailure) as error:
                theirs.send(error)
            else:
                theirs.send((gpu, ordinal, 0 if context else further))
                worker.serve(driver, self.listener, CardLock(self.folder, ordinal), context)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)

    def _describe(self, driver: Driver, cards: list[Card]) -> Gpu:
        name, architecture, is_real = cards[0].name, cards[0].architecture, not os.environ.get(STAND_IN)
        ordinals = tuple(card.ordinal for card in cards)
        is_exclusive = any(card.is_exclusive for card in cards)
        return Gpu(
            self.folder, name, driver.version, driver.cuda, architecture, ordinals, is_real, is_exclusive
        )


def main() -> None:
    """Arguments: a socket to report on; the most workers; --device."""
    owner = socket.socket(fileno=int(sys.argv[1]))
    for number in (worker.KERNEL_OVERRAN, worker.JIT_OVERRAN):
        signal.signal(number, signal.SIG_DFL)
    try:
        supervisor = Supervisor(Path.cwd(), int(sys.argv[2]), sys.argv[3] if sys.argv[3:] else None)
        gc.freeze()
        report: Gpu | Exception = supervisor.start()
    except (NoDevice, UserError, MachineFailure) as error:
        report = error
    owner.send(pickle.dumps(report))
    if isinstance(report, Gpu):
        supervisor.run()


if __name__ == "__main__":
    main()
