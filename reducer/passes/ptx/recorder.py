"""Runs a kernel on the interpreter for its trace."""

from collections.abc import Collection

from interestingness.core.outcome import Ending
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.machine import BUDGET, Interpreter
from interestingness.interpreter.trace import Trace
from interestingness.ptx.launch import Launch

_BUDGET = BUDGET // 5
"""The workers wait while the passes list their edits."""


class _Recorder(Interpreter):
    def __init__(self, threads: Collection[int]) -> None:
        super().__init__(_BUDGET, traced=threads)
        self.allocated: list[int] = []

    def allocate(self, size: int) -> int:
        self.allocated.append(super().allocate(size))
        return self.allocated[-1]


def record(text: str, launch: Launch, threads: Collection[int]) -> tuple[Trace, list[int]]:
    """The trace, and the address of each buffer.  Raises CannotJudge."""
    machine = _Recorder(threads)
    outcome = run_kernel(machine, text, launch, 0)
    if outcome.ending is Ending.JIT_ERROR:
        raise CannotJudge(outcome.detail)
    return machine.trace, machine.allocated
