"""How an offloading program is started and its end is read, and its run on the real driver."""

import contextlib
import os
import re
import select
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from interestingness.core import process, scratch, shims, text
from interestingness.core.confinement import confined
from interestingness.core.errors import MachineFailure
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.statuses import OUT_OF_MEMORY, STATUSES

START_SECONDS = 10.0
"""Allowed beyond a time-out for opening the GPU, which is slow when many processes do so at once."""
JIT_SECONDS = 60.0

_LAUNCH = re.compile(rb"^  (?:nvptx_exec|GOMP_OFFLOAD_run): kernel \S+: launch ", re.M)
_LINKED = re.compile(rb"^Link complete: ([\d.]+)ms$", re.M)
_DRIVER_ERROR = re.compile(rb"^libgomp: (\w+)(?: \(ptx_code\))? error: (.*?)(?: \(perhaps abort.*)?$", re.M)
_LINK_LOG = re.compile(rb"^libgomp: Link error log (.*?)\s*^libgomp: cuLink", re.M | re.S)
_MACHINE_ERRORS = re.compile(rb"out of memory|busy or unavailable|ECC error|unknown error")


def offloading_environment(
    environment: Mapping[str, str] | Iterable[tuple[str, str]], level: int
) -> dict[str, str]:
    """The test's own settings, over ours that forbid a fall-back to the host where libgomp allows that."""
    ours = {"ACC_DEVICE_TYPE": "nvidia", "GOMP_DEBUG": "0"}
    return {**ours, **dict(environment), "GOMP_NVPTX_JIT": f"-O{level}"}


def outcome_of(finished: process.Finished) -> Outcome:
    """The end of the host process, as if the device had no part in it."""
    outcome = Outcome(Ending.EXIT, output=finished.output, errors=finished.errors, seconds=finished.seconds)
    if finished.timed_out:
        return replace(outcome, ending=Ending.HANG)
    if finished.status == -signal.SIGABRT:
        return replace(outcome, ending=Ending.ABORT)
    if finished.status < 0:
        names = {each.value: each.name for each in signal.Signals}
        detail = names.get(-finished.status, f"signal {-finished.status}")
        return replace(outcome, ending=Ending.FAULT, detail=detail)
    return replace(outcome, status=finished.status)


def run_on_driver(
    executable: Path,
    level: int,
    timeout: float,
    environment: Mapping[str, str] | Iterable[tuple[str, str]] = (),
) -> Outcome:
    """Run a host program with stock libgomp on the real driver.

    `timeout` bounds host and kernels together; the JIT and the opening of the GPU have allowances of their
    own.
    """
    confined.require_confinement(executable)
    with scratch.folder() as folder, log_plugin(folder) as (logging, read_log):
        settings = {**offloading_environment(environment, level), **logging}
        with confined.start([executable], folder, settings, uses_gpu=True, memory=None) as running:
            _wait(running, read_log, timeout + START_SECONDS)
            return read_run(running.wait(0), read_log())


@contextlib.contextmanager
def log_plugin(folder: Path) -> Iterator[tuple[dict[str, str], Callable[[], bytes]]]:
    """The environment that makes libgomp's plug-in log to a file in `folder`, and what reads it."""
    library = shims.build("plugin-log.so", text.read(Path(__file__).with_name("plugin_log.c")), folder)
    with (folder / ".plugin-log").open("w+b") as log:
        preloaded = f"{library} {os.environ.get('LD_PRELOAD', '')}".strip()
        environment = {"LD_PRELOAD": preloaded, "REDUCE_NVPTX_PLUGIN_LOG": log.name}
        yield environment, lambda: os.pread(log.fileno(), os.fstat(log.fileno()).st_size, 0)


def read_run(finished: process.Finished, log: bytes) -> Outcome:
    """The outcome that forwarding would give.  The plug-in's `log` proves the launches."""
    errors = finished.errors
    jit_seconds = _jit_seconds(log)
    outcome = replace(
        outcome_of(finished),
        launches=len(_LAUNCH.findall(log)),
        seconds=max(finished.seconds - jit_seconds, 0),
        jit_seconds=jit_seconds,
    )
    if refusal := re.search(rb"^Disabling nvptx offloading; (cuInit: .*)", log, re.M):
        raise MachineFailure(text.decode(refusal[1]))
    if failure := _DRIVER_ERROR.search(errors):
        call, message = text.decode(failure[1]), text.decode(failure[2])
        if (report := _LINK_LOG.search(errors)) and message != OUT_OF_MEMORY.message:
            return replace(outcome, ending=Ending.JIT_ERROR, status=0, detail=text.decode(report[1]))
        for status in STATUSES:
            if status.message == message and status.ending:
                detail = status.name if status.ending is Ending.FAULT else ""
                return replace(outcome, ending=status.ending, status=0, detail=detail)
        if call.startswith(("cuInit", "cuCtxCreate")) or _MACHINE_ERRORS.search(failure[2]):
            raise MachineFailure(f"{call}: {message}")
    if _is_in_jit(log) and outcome.ending is not Ending.EXIT:
        if finished.timed_out:
            return replace(outcome, ending=Ending.JIT_HANG)
        return replace(outcome, ending=Ending.JIT_CRASH, detail=outcome.detail or signal.SIGABRT.name)
    return outcome


def _wait(running: process.Running, read_log: Callable[[], bytes], timeout: float) -> None:
    ended = select.poll()
    ended.register(running.exited, select.POLLIN)
    started, allowed = time.monotonic(), timeout
    while (left := started + allowed - time.monotonic()) > 0 and not ended.poll(min(left, timeout) * 1000):
        written = read_log()
        allowed = timeout + _jit_seconds(written) + JIT_SECONDS * _is_in_jit(written)


def _jit_seconds(log: bytes) -> float:
    return sum(float(milliseconds) for milliseconds in _LINKED.findall(log)) / 1000


def _is_in_jit(log: bytes) -> bool:
    return log.rfind(b"Loading:\n---\n") > log.rfind(b"\nLink complete: ")
