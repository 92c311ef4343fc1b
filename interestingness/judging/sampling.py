"""The first runs of a test on the GPU: how long it needs, and whether it always does the same."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending, Outcome
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import Evidence, in_parallel

_HEADROOM = 20
"""How many times longer than the passing level another may take before it counts as hung."""
_LEAST_RUN, _LEAST_RUN_OF_A_HANG = 1.0, 0.25
"""Where the bug is a hang, every interesting candidate waits the limit out."""
_BYTES_FOR_A_TIMEOUT = 1 << 20
_RUNS_OF_A_FAILURE, _RUNS_OF_A_PASS, _RUNS_OF_A_FLAKE = 3, 20, 30
_SECONDS_FOR_A_PASS, _SECONDS_FOR_A_FLAKE = 0.7, 30.0
_FAILURES_EXPECTED, _FAILURES_NEEDED, _MOST_RUNS = 12, 10, 400


@dataclass(frozen=True)
class Samples:
    runs: dict[int, list[Outcome]]
    """By JIT level."""
    limits: Limits
    compares_output: bool

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for runs in self.runs.values() for outcome in runs]


def sample(evidence: Evidence) -> Samples:
    return evidence.once("samples", lambda: _sample(evidence))


def allow_time(seconds: float, least: float, most: float) -> float:
    """A time limit for a step that took `seconds` on the input."""
    return min(max(_HEADROOM * seconds, least), most)


def fails_often_enough(rate: float, fails: Callable[[int], bool]) -> bool:
    """Whether a failure is about as frequent as the input's, which is `rate`.

    The bar is set by the input and not by the last candidate, so the failure cannot fade step by step.
    """
    if rate >= 1:
        return fails(0)
    total = min(math.ceil(_FAILURES_EXPECTED / rate), _MOST_RUNS)
    failures = 0
    for run in range(total):
        failures += fails(run)
        if failures >= min(_FAILURES_NEEDED, rate * total):
            return True
        if not failures and run >= 3 / rate:
            break
    return False


def object_to_crowded_run(evidence: Evidence, bug: Bug) -> str | None:
    """On a busy card a run can be so slow that limits that expect hangs take it for a hang."""
    if not (bug.limits.expects_hangs and bug.actual and bug.actual.ending is Ending.HANG):
        return None
    level, patient = max(bug.failing or evidence.lab.levels), replace(bug.limits, expects_hangs=False)

    def hangs(_: int) -> bool:
        return evidence.rerun(level, limits=patient).ending is Ending.HANG

    return None if fails_often_enough(bug.failure_rate, hangs) else "it does not hang with the GPU to itself"


def _sample(evidence: Evidence) -> Samples:
    case, levels = evidence.case, evidence.lab.levels
    limits, first = _run_first(evidence)
    runs = {level: [outcome] for level, outcome in zip(levels, first, strict=True)}

    def is_steady(compares_output: bool) -> list[bool]:
        return [all(agree(case, each[0], other, compares_output) for other in each) for each in runs.values()]

    def add_runs(most: int, seconds: float, at_once: int) -> None:
        deadline = time.monotonic() + seconds
        while len(runs[levels[0]]) < most and time.monotonic() < deadline:
            asked = levels * at_once
            for level, outcome in zip(asked, in_parallel(rerun, asked), strict=True):
                runs[level].append(outcome)

    def rerun(level: int) -> Outcome:
        return evidence.rerun(level, limits=limits)

    if all(agree(case, first[0], outcome) for outcome in first) and first[0].ending is Ending.EXIT:
        add_runs(_RUNS_OF_A_PASS, _SECONDS_FOR_A_PASS, 1)
    else:
        add_runs(_RUNS_OF_A_FAILURE, math.inf, _RUNS_OF_A_FAILURE - 1)
    compares_output = any(is_steady(True))
    if not all(is_steady(compares_output)):
        add_runs(_RUNS_OF_A_FLAKE, _SECONDS_FOR_A_FLAKE, 2)
        compares_output = any(is_steady(True))
    return Samples(runs, limits, compares_output)


def _run_first(evidence: Evidence) -> tuple[Limits, list[Outcome]]:
    """Run each level, waiting out the whole time-out only for -O0, or while no level has ended."""
    timeout, levels = evidence.limits.run, evidence.lab.levels

    def run_all(limits: Limits) -> list[Outcome]:
        return in_parallel(lambda level: evidence.rerun(level, limits=limits), levels)

    def measure(outcomes: list[Outcome], least: float) -> float:
        ended = [outcome.seconds for outcome in outcomes if outcome.ending is not Ending.HANG]
        return allow_time(max(ended), least, timeout) if ended else timeout

    # The case's own modules have compiled in time.  Its libraries may be far larger, as libstdc++ is.
    jit = evidence.limits.jit * (1 + len(evidence.build.image) / _BYTES_FOR_A_TIMEOUT)
    limits = replace(evidence.limits, run=min(_LEAST_RUN, timeout), jit=jit)
    outcomes = run_all(limits)
    overran = [level for level, each in zip(levels, outcomes, strict=True) if each.ending is Ending.HANG]
    # No other level says how long -O0 needs: a loop that they drop may take it any time.
    needed = timeout if 0 in overran and not limits.expects_hangs else measure(outcomes, 0)
    if overran and needed > limits.run:
        limits = replace(limits, run=needed)
        outcomes = run_all(limits)
    if _may_lack_stack(evidence, outcomes):
        deep = run_all(replace(limits, deep_stack=True))
        if deep != outcomes:
            limits, outcomes = replace(limits, deep_stack=True), deep
    jit = allow_time(max(outcome.jit_seconds for outcome in outcomes), 10, limits.jit)
    hangs = any(outcome.ending is Ending.HANG for outcome in outcomes)
    run = measure(outcomes, _LEAST_RUN_OF_A_HANG if hangs else _LEAST_RUN)
    return replace(limits, run=run, jit=jit, expects_hangs=hangs), outcomes


def _may_lack_stack(evidence: Evidence, outcomes: list[Outcome]) -> bool:
    """A stack that overflows is no bug.  The driver reports that as a fault, or just as it does a trap."""
    # Unoptimised code needs the most stack.
    if outcomes[0].ending in (Ending.FAULT, Ending.ABORT) and outcomes[-1].ending is Ending.EXIT:
        return True
    # `nvptx-none-run` would have given a plain program more.
    return not evidence.build.executable and any(outcome.ending is Ending.FAULT for outcome in outcomes)
