"""Makes a stand-alone kernel of one function, with the arguments for which the JIT levels disagree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from interestingness.core.case import Case
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import CannotJudge, Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import find_launch
from interestingness.ptx.merge import merge
from interestingness.ptx.parser import parse
from reducer.lifting.arguments import IN, Signature, read_signature
from reducer.lifting.endings import OUT, store_endings, store_printing
from reducer.lifting.kernel import KernelPlan, Pointer, count_lanes, make_kernel

_MOST_FUNCTIONS = 48
_MOST_ROWS = 4096
_BUDGET = 1_000_000
_TRIES = 2
"""How many of a function's failing calls are offered alone."""


def choose_functions(
    modules: Sequence[str], own: Sequence[int], operations: Sequence[str]
) -> list[Signature]:
    """Those that hold the guilty operations first, then those that call the least, then the shortest."""
    ranked = []
    for index in own:
        for function in parse(modules[index]).definitions.values():
            is_entry = function.is_kernel or function.name == "main" or "_omp_fn$" in function.name
            if not is_entry and (signature := read_signature(index, function)):
                mnemonics = [instruction.mnemonic for _, instruction in function.instructions()]
                missing = len(set(operations) - set(mnemonics))
                ranked.append(((missing, "call" in mnemonics, len(mnemonics)), signature))
    return [signature for _, signature in sorted(ranked, key=lambda each: each[0])][:_MOST_FUNCTIONS]


def lift_function(
    signature: Signature,
    rows: Sequence[bytes],
    own: Sequence[str],
    libraries: Sequence[str],
    run_both: Callable[[Case], tuple[Outcome, Outcome]],
) -> Iterator[Case]:
    """`run_both` runs a kernel at the passing and the failing level.  All calls are first tried at once."""
    text = store_endings(merge(own, [signature.function]))
    size = max([4, *(each.size for each in parse(text).definitions[signature.function].results)])
    text, size = store_printing(text, size) if count_lanes(text) == 1 else (text, size)
    if size > 4:
        size += -size % 8
    plan = KernelPlan(signature.function, signature.inputs, {}, result=Pointer(OUT))

    def calling(chosen: Sequence[bytes]) -> Case:
        buffers = {IN: b"".join(chosen), OUT: bytes(size * len(chosen))}
        shaped = replace(plan, buffers=buffers, grid=(len(chosen), 1, 1), has_rows=len(chosen) > 1)
        return make_kernel([text, *libraries], shaped)

    rows = rows[:_MOST_ROWS]
    if not rows or not _can_stand_alone(calling(rows[:1])):
        return
    together = calling(rows)
    good, bad = run_both(together)
    if good.ending is not Ending.EXIT or good == bad:
        return
    differing = [
        number
        for number in range(len(rows))
        if _row(good, number, len(rows)) != _row(bad, number, len(rows)) or not bad.buffers
    ]
    yield from (calling([rows[number]]) for number in differing[:_TRIES])
    yield together


def _row(outcome: Outcome, number: int, count: int) -> list[bytes]:
    return [data[len(data) // count * number : len(data) // count * (number + 1)] for data in outcome.buffers]


def _can_stand_alone(case: Case) -> bool:
    """A scalar may be an address of the whole program's.  Finding that out on a GPU would cost a worker."""
    launch = find_launch(case.text)
    assert launch
    interpreter = Interpreter(budget=_BUDGET)
    try:
        outcome = run_kernel(interpreter, case.text, launch, 0)
    except CannotJudge:
        return True
    is_defined = all(finding.severity is not Severity.UNDEFINED for finding in interpreter.findings)
    return outcome.ending is Ending.EXIT and is_defined
