"""The JIT refuses the PTX at every level."""

from interestingness.compilers.build import Status
from interestingness.compilers.ptxas import diagnose
from interestingness.core.errors import UserError
from interestingness.core.outcome import Ending
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage, Symptom

KIND = Kind.INVALID_PTX
_GCC_MARK = "// BEGIN PREAMBLE"
_INLINE_MARK = "#APP"


def detect(evidence: Evidence) -> Bug | None:
    if evidence.build.status is not Status.BUILT:
        return None
    outcomes = in_parallel(evidence.compile, evidence.lab.levels)
    if any(outcome.ending is not Ending.JIT_ERROR for outcome in outcomes):
        return None
    signature = diagnose(outcomes[0].detail)
    blame, reason = Blame.GCC, "GCC accepts the source, and emits PTX that NVIDIA's compiler refuses."
    if evidence.is_ptx:
        blame, reason = Blame.UNKNOWN, "NVIDIA's compiler refuses this PTX."
        if _GCC_MARK in evidence.case.text:
            blame, reason = Blame.GCC, "NVIDIA's compiler refuses this PTX, which bears GCC's marks."
        elif evidence.lab.kind is not KIND:
            raise UserError(
                f"{evidence.case.name} is not valid PTX: {outcomes[0].detail.strip().splitlines()[0]}\n"
                "If that is the bug, add --kind invalid-ptx."
            )
    elif any(_INLINE_MARK in module for module in evidence.own_modules):
        blame, reason = Blame.UNKNOWN, "The refused PTX may come from the test's own inline assembly."
    return Bug(
        KIND,
        blame,
        f"invalid PTX: {signature}",
        signature,
        reasons=(reason,),
        checks=() if evidence.is_ptx else ("the host compiler's errors and warnings",),
        failing=evidence.lab.levels,
        actual=outcomes[0],
        complaints=validity.find_syntax_complaints(evidence),
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if evidence.build.status is not Status.BUILT:
        return None
    outcome = evidence.compile(bug.failing[0])
    return outcome.ending is Ending.JIT_ERROR and diagnose(outcome.detail) == bug.signature


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    assert bug.actual
    if not shows(evidence, bug):
        return "the error is gone, or is another"
    if new := _list_errors(evidence.compile(bug.failing[0]).detail) - _list_errors(bug.actual.detail):
        return f"it has a further error: {min(new)}"
    return validity.object_to_syntax(evidence, bug)


def _list_errors(log: str) -> set[str]:
    return {diagnose(line) for line in log.splitlines() if "error" in line}


SYMPTOM = Symptom(
    KIND,
    rank=30,
    stage=Stage.JIT,
    detect=detect,
    shows=shows,
    object_to=object_to,
    is_in_ptx=lambda bug: True,
    keyword=lambda bug: "assemble-failure",
)
