"""NVIDIA's compiler crashes, hangs, or refuses at one level what it takes at another."""

import math
from dataclasses import replace

from interestingness.compilers.build import Status
from interestingness.compilers.ptxas import diagnose, find_ptxas
from interestingness.core.errors import TooLarge
from interestingness.core.outcome import ALL_LEVELS, Ending, Outcome, name_levels
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.sameness import Fingerprint, Likeness, compare_operations
from interestingness.judging.sampling import allow_time
from interestingness.judging.symptom import Stage, Symptom
from interestingness.ptx.syntax import is_for_debugging

KIND = Kind.JIT_CRASH
_NO_MEMORY = "Memory allocation failure"


def detect(evidence: Evidence) -> Bug | None:
    if evidence.build.status is not Status.BUILT:
        return None
    asked = in_parallel(evidence.compile, evidence.lab.levels)
    actual = next((outcome for outcome in reversed(asked) if not outcome.succeeded), None)
    if actual is None or all(outcome.ending is Ending.JIT_ERROR for outcome in asked):
        return None
    _refuse_honest_work(evidence, asked, actual)
    levels = (0,) if is_for_debugging(evidence.build.image) else ALL_LEVELS
    outcomes = dict(zip(levels, in_parallel(evidence.compile, levels), strict=True))
    signature = _name(actual)
    passing = tuple(level for level, outcome in outcomes.items() if outcome.succeeded)
    failing = tuple(level for level, outcome in outcomes.items() if _name(outcome) == signature)
    compiler = "the driver's JIT" if evidence.lab.gpu else f"ptxas {find_ptxas().version}"
    reasons = [f"At {name_levels(failing)}, {compiler} {signature}."]
    if passing:
        reasons.append(f"At {name_levels(passing)} it compiles the same PTX.")
    seconds = max((outcomes[level].jit_seconds for level in passing), default=0.25)
    return Bug(
        KIND,
        Blame.JIT,
        f"{compiler} {signature} at {name_levels(failing)}",
        signature,
        reasons=tuple(reasons),
        checks=(f"compiles at {name_levels(passing)}",) if passing else (),
        passing=passing,
        failing=failing,
        actual=actual,
        complaints=validity.find_syntax_complaints(evidence),
        limits=replace(evidence.limits, jit=allow_time(seconds, 2, evidence.limits.jit)),
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if evidence.build.status is not Status.BUILT:
        return None
    return _name(evidence.compile(bug.failing[-1])) == bug.signature


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    if not shows(evidence, bug):
        return "the crash is gone, or is another"
    if bug.passing and not evidence.compile(bug.passing[0]).succeeded:
        return f"it does not compile at -O{bug.passing[0]}"
    return validity.object_to_syntax(evidence, bug)


def confirm(evidence: Evidence, bug: Bug) -> str | None:
    for level in (*bug.passing, *bug.failing):
        if _name(evidence.compile(level)) != (bug.signature if level in bug.failing else ""):
            return f"it behaves otherwise at -O{level}"
    return None


def _refuse_honest_work(evidence: Evidence, asked: list[Outcome], actual: Outcome) -> None:
    """A hang or a runaway allocation is one only if it is out of proportion to a level that passes."""
    seconds = max((outcome.jit_seconds for outcome in asked if outcome.succeeded), default=0)
    needed = allow_time(seconds, 0, math.inf)
    if needed <= evidence.limits.jit or evidence.lab.kind is KIND:
        return
    if actual.ending is Ending.JIT_HANG:
        advice = f"in {evidence.limits.jit:.0f} s; give --timeout {math.ceil(needed)}s"
    elif _NO_MEMORY in actual.detail:
        advice = "in the memory that it may have; if that is the bug, add --kind jit-crash"
    else:
        return
    raise TooLarge(f"{evidence.case.name} is too large for NVIDIA's compiler to optimise {advice}")


def _name(outcome: Outcome) -> str:
    match outcome.ending:
        case Ending.JIT_CRASH:
            return f"dies of {outcome.detail}"
        case Ending.JIT_HANG:
            return "hangs"
        case Ending.JIT_ERROR:
            return f"fails with: {diagnose(outcome.detail)}"
    return ""


def _compare(found: Fingerprint, known: Fingerprint) -> Likeness:
    """Many bugs end in the same signal."""
    return compare_operations(found, known) if found.signature == known.signature else Likeness.DIFFERENT


SYMPTOM = Symptom(
    KIND,
    rank=40,
    stage=Stage.JIT,
    detect=detect,
    shows=shows,
    object_to=object_to,
    confirm=confirm,
    compare=_compare,
    is_in_ptx=lambda bug: True,
)
