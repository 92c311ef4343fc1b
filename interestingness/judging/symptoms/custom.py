"""Only the user's own test shows the failure.  `verdict` runs that test, as it does for every kind."""

from interestingness.core.errors import MissingTool
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage, Symptom
from interestingness.judging.user_test import object_to_user_test

KIND = Kind.CUSTOM


def detect(evidence: Evidence) -> Bug | None:
    if evidence.lab.test is None:
        return None
    compiles = _compiles(evidence)
    return Bug(
        KIND,
        Blame.UNKNOWN,
        "the given test holds",
        reasons=("The condition is the user's own, so no blame can be drawn from it.",),
        checks=("the PTX compiles" if compiles else "the host compiler's errors and warnings",)
        * (compiles or not evidence.is_ptx),
        passing=(0,) * compiles,
        complaints=validity.find_syntax_complaints(evidence),
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    return object_to_user_test(evidence) is None


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    if objection := object_to_user_test(evidence):
        return objection
    if bug.passing and not _compiles(evidence):
        return "the PTX no longer compiles"
    return validity.object_to_syntax(evidence, bug)


def _compiles(evidence: Evidence) -> bool:
    try:
        return evidence.is_ptx and evidence.compile(0).succeeded
    except MissingTool:
        return False


SYMPTOM = Symptom(
    KIND,
    rank=100,
    stage=Stage.USER_TEST,
    detect=detect,
    shows=shows,
    object_to=object_to,
    expected="that command fails",
)
