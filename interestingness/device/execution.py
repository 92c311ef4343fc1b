"""Runs a bare kernel or a linked program on any machine."""

import struct
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from interestingness.core.machine import Machine
from interestingness.core.outcome import Ending, Outcome, Stopped
from interestingness.ptx.launch import Launch
from interestingness.ptx.syntax import join_image, split_image

_ABORTED = 0x0AB027ED
_ABORT_DEFINITION = "// BEGIN GLOBAL FUNCTION DEF: abort\n"
_QUIET_ABORT = f"""\
.version 6.0
.target sm_30
.address_size 64
.extern .global .align 8 .u64 __exitval_ptr[1];
.visible .func abort
{{
.reg .u64 %status;
ld.global.u64 %status, [__exitval_ptr];
st.u32 [%status], {_ABORTED};
exit;
}}
"""


def compile_only(machine: Machine, image: str, level: int) -> Outcome:
    return _run(machine, image, level, lambda _: Outcome(Ending.EXIT))


def run_kernel(machine: Machine, image: str, launch: Launch, level: int) -> Outcome:
    def run(loaded: int) -> Outcome:
        values, buffers = [], []
        for argument in launch.arguments:
            if argument.is_buffer:
                address = _upload(machine, argument.data)
                buffers.append((address, len(argument.data)))
            values.append(struct.pack("<Q", address) if argument.is_buffer else argument.data)
        output = machine.launch(loaded, launch.kernel, launch.grid, launch.block, launch.shared, values)
        contents = tuple(machine.read(*buffer) for buffer in buffers)
        return Outcome(Ending.EXIT, output=output, buffers=contents, launches=1)

    return _run(machine, image, level, run)


def run_main(machine: Machine, image: str, level: int) -> Outcome:
    """Run a linked program as `nvptx-none-run` does: `__main (&status, argc, argv)` on one lane."""

    def run(loaded: int) -> Outcome:
        status = _upload(machine, struct.pack("<i", 255))
        argv = _upload(machine, struct.pack("<QQ", _upload(machine, b"a.out\0"), 0))
        values = [struct.pack("<Q", status), struct.pack("<i", 1), struct.pack("<Q", argv)]
        output = machine.launch(loaded, "__main", (1, 1, 1), (1, 1, 1), 0, values)
        (code,) = struct.unpack("<i", machine.read(status, 4))
        if code == _ABORTED:
            return Outcome(Ending.ABORT, output=output, launches=1)
        return Outcome(Ending.EXIT, code & 0xFF, output=output, launches=1)

    return _run(machine, _with_quiet_abort(image), level, run)


@lru_cache(maxsize=2)
def _with_quiet_abort(image: str) -> str:
    """Swap newlib's `abort` module for one that records and exits: a trap costs the GPU worker its life."""
    modules = split_image(image)
    return join_image([_QUIET_ABORT if _is_abort(module) else module for module in modules])


def _is_abort(module: str) -> bool:
    return _ABORT_DEFINITION in module and module.count(" DEF: ") == 1


def _upload(machine: Machine, data: bytes) -> int:
    address = machine.allocate(len(data))
    machine.write(address, data)
    return address


def _run(machine: Machine, image: str, level: int, body: Callable[[int], Outcome]) -> Outcome:
    started, loaded_at = time.monotonic(), None
    try:
        loaded = machine.load(image, level)
        loaded_at = time.monotonic()
        outcome = body(loaded)
    except Stopped as stop:
        outcome = Outcome(stop.ending, detail=stop.detail, output=stop.output, launches=loaded_at is not None)
    ended = time.monotonic()
    loaded_at = loaded_at or ended
    return replace(outcome, seconds=ended - loaded_at, jit_seconds=loaded_at - started)
