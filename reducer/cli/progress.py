"""Progress: one live line on a terminal, plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from reducer.pipeline.watcher import Watcher

_LOG_SECONDS, _LIVE_SECONDS = 2.0, 0.1


class Log(Watcher):
    def __init__(self, started: float) -> None:
        self.started = self.shown_at = started
        self.name = self.size = self.shown = self.counts = ""

    def stage(self, name: str) -> None:
        if name != self.name:
            self.name = name
            self.show()

    def progress(self, size: int, unit: str, candidates: int) -> None:
        rate = candidates / (time.monotonic() - self.started)
        self.size, self.counts = f"{size} {unit}", f"{candidates} candidates, {rate:.0f}/s"
        if self.is_due():
            self.show()

    def note(self, message: str) -> None:
        print(f"{self.clock()} {message}", file=sys.stderr, flush=True)

    def is_due(self) -> bool:
        return self.size != self.shown and time.monotonic() > self.shown_at + _LOG_SECONDS

    def show(self) -> None:
        self.shown, self.shown_at = self.size, time.monotonic()
        self.draw(", ".join(filter(None, (self.name, self.size, self.counts))))

    def draw(self, line: str) -> None:
        self.note(line)

    def clock(self) -> str:
        minutes, seconds = divmod(time.monotonic() - self.started, 60)
        return f"[{minutes:02.0f}:{seconds:04.1f}]"


class Terminal(Log):
    def __init__(self, started: float, update: Callable[[str], None], say: Callable[[str], None]) -> None:
        super().__init__(started)
        self.update, self.say = update, say

    def note(self, message: str) -> None:
        self.say(message)

    def is_due(self) -> bool:
        return time.monotonic() > self.shown_at + _LIVE_SECONDS

    def draw(self, line: str) -> None:
        self.update(f"{self.clock()} {line}")


@contextlib.contextmanager
def show_progress(started: float) -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield Log(started)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    # No thread refreshes it, as workers are forked while it shows.
    with Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as live:
        yield Terminal(started, lambda line: live.update(Text(line, "bold"), refresh=True), console.print)
