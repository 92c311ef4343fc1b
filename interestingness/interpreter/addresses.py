"""Tells whether a result depends on where things lie in memory, which no two machines agree on."""

from collections.abc import Callable

from interestingness.core.machine import Machine
from interestingness.core.outcome import Outcome
from interestingness.interpreter.findings import CannotJudge, Finding, Severity
from interestingness.interpreter.machine import Interpreter


def find_dependence(run: Callable[[Machine], Outcome], outcome: Outcome, steps: int) -> Finding | None:
    """Run a program again with every address changed.  `outcome` and `steps` are those of its first run."""
    moved = Interpreter(budget=4 * steps + 100_000, layout=1)
    try:
        other = run(moved)
    except CannotJudge:
        return None
    if other == outcome:
        return None
    return moved.describe(
        "address", Severity.LATITUDE, "the result depends on the address of something in memory"
    )
