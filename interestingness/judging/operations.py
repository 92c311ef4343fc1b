"""Which operations produce a wrong value: the fingerprint that keeps a reduction on one bug."""

from collections.abc import Collection

from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending, Outcome
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.ptx import shield
from interestingness.ptx.parser import parse

_LARGE, _GROUP = 10_000, 6
"""From so many lines on, a JIT takes about a second, so mnemonics are first tried so many at a time."""


def run_shielded(evidence: Evidence, level: int, operations: Collection[str], limits: Limits) -> Outcome:
    def rewrite(module: str) -> str:
        return shield.shield(parse(module), lambda _, instruction: instruction.mnemonic in operations)

    return evidence.rerun(level, rewrite, limits)


def find_operations(
    evidence: Evidence, level: int, expected: Outcome, actual: Outcome, limits: Limits, compares_output: bool
) -> tuple[str, ...]:
    """The mnemonics whose shielding, each alone, changes the wrong result and, all together, cures it."""

    def run(operations: Collection[str]) -> Outcome:
        return run_shielded(evidence, level, operations, limits)

    def is_like(outcome: Outcome, other: Outcome) -> bool:
        return agree(evidence.case, outcome, other, compares_output)

    if actual.ending not in (Ending.EXIT, Ending.ABORT):
        # Each run that still hung or faulted would cost a worker.
        return ()
    mnemonics = sorted({each for module in evidence.own_modules for each in shield.mnemonics(parse(module))})
    if sum(module.count("\n") for module in evidence.own_modules) >= _LARGE:
        groups = [mnemonics[start : start + _GROUP] for start in range(0, len(mnemonics), _GROUP)]
        tried = zip(groups, in_parallel(run, groups), strict=True)
        suspects = [each for group, outcome in tried if not is_like(outcome, actual) for each in group]
        mnemonics = suspects or mnemonics
    outcomes = dict(zip(mnemonics, in_parallel(lambda each: run({each}), mnemonics), strict=True))
    if cures := tuple(each for each, outcome in outcomes.items() if is_like(outcome, expected)):
        return cures
    # With two bugs at work, no one mnemonic cures both.
    changes = tuple(
        each
        for each, outcome in outcomes.items()
        if outcome.ending is actual.ending and not is_like(outcome, actual)
    )
    return changes if changes and is_like(run(changes), expected) else ()
