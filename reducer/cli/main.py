"""The entry point: one exit status and one message for each way that a command can end."""

import importlib
import io
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Sequence

from interestingness.core.errors import MachineFailure, UserError, VerificationFailed
from reducer.cli.arguments import parse
from reducer.engine.budget import OutOfTime


class Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def main(words: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(words)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        # The work is saved and all is cleared up, so end as any tool does whose reader has gone.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
        return 128 + signal.SIGPIPE
    except OSError as error:
        _discard_output(_STDOUT)
        return _fail(3, f"the machine failed: {error}", error)


def _run(words: Sequence[str] | None) -> int:
    started = time.monotonic()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments, options = parse(sys.argv[1:] if words is None else words)
    arguments.started = started
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            signal.signal(number, _stop)
    try:
        from interestingness.core import scratch

        with scratch.session():
            status: int = importlib.import_module(f"reducer.cli.{arguments.command}").run(arguments, options)
        return status
    except Signalled as stop:
        # Ctrl-C ends a pipeline's reader too.
        for descriptor in _list_closed_pipes():
            _discard_output(descriptor)
        return _fail(128 + stop.number, "interrupted", stop)
    except UserError as error:
        return _fail(2, str(error), error)
    except OutOfTime as error:
        return _fail(
            2, f"{str(error) or 'the time ran out before triage'}; give a longer --time-limit", error
        )
    except VerificationFailed as error:
        return _fail(3, f"the final verification failed: {error}", error)
    except (MachineFailure, OSError, MemoryError) as error:
        if isinstance(error, BrokenPipeError) and _list_closed_pipes():
            raise
        return _fail(3, f"the machine failed: {error or 'out of memory'}", error)
    except Exception as error:
        traceback.print_exc()
        return _fail(3, "internal error; please report it with the lines above", error)


_STDOUT, _STDERR = 1, 2
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _stop(number: int, _: object) -> None:
    # A second signal must not cut short the saving of the best result.
    for each in _SIGNALS:
        signal.signal(each, lambda *_: None)
    raise Signalled(number)


def _list_closed_pipes() -> list[int]:
    """A socket to a worker breaks with the same error as these, and that is a failure of the machine."""
    streams = select.poll()
    for descriptor in (_STDOUT, _STDERR):
        streams.register(descriptor, select.POLLOUT)
    return [
        descriptor for descriptor, events in streams.poll(0) if events & (select.POLLERR | select.POLLHUP)
    ]


def _discard_output(descriptor: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def _fail(status: int, message: str, error: BaseException) -> int:
    print(f"reduce-nvptx: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    return status
