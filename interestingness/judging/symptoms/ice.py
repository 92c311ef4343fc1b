"""The compiler crashes or hangs."""

import re
from dataclasses import replace

from interestingness.compilers.build import COMPILER_HANG, Status
from interestingness.compilers.host.complaints import ERROR
from interestingness.core.case import Case
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.sampling import allow_time
from interestingness.judging.symptom import Stage, Symptom

KIND = Kind.ICE
_SITES = {
    r"\bat nvptx": "target",
    r"\bat (?:tree-|gimple-)|during GIMPLE pass: (?!omp|oacc)": "tree-optimization",
    r"\bat ipa-|during IPA": "ipa",
    r"\bat trans-|\bgfc_": "fortran",
    r"\bat (?:omp-|gimplify)|during GIMPLE": "middle-end",
}


def detect(evidence: Evidence) -> Bug | None:
    signature = _find_signature(evidence)
    if signature is None:
        return None
    limits = evidence.limits
    if signature == COMPILER_HANG:
        unoptimised = evidence.variant(replace(evidence.case, flags=(*evidence.case.flags, "-O0"))).build
        seconds = unoptimised.seconds if unoptimised.status is not Status.HUNG else 0.25
        limits = replace(limits, build=allow_time(seconds, 2, limits.build))
    return Bug(
        KIND,
        Blame.GCC,
        signature,
        signature,
        reasons=("A compiler should neither crash nor hang, whatever it is given.",),
        checks=("the host compiler's errors and warnings",),
        complaints=validity.find_syntax_complaints(evidence),
        limits=limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    return None if evidence.build.status is Status.REJECTED else _find_signature(evidence) == bug.signature


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    if not shows(evidence, bug):
        return f"the compiler's outcome is: {evidence.build.signature or evidence.build.status}"
    return validity.object_to_syntax(evidence, bug)


def _find_signature(evidence: Evidence) -> str | None:
    return {Status.CRASHED: evidence.build.signature, Status.HUNG: COMPILER_HANG}.get(evidence.build.status)


def _choose_keyword(bug: Bug) -> str:
    if bug.signature == COMPILER_HANG:
        return "compile-time-hog"
    if ERROR in bug.complaints:
        return "ice-on-invalid-code"
    return "" if validity.NEVER_READ_IN_FULL in bug.complaints else "ice-on-valid-code"


def _choose_component(case: Case, bug: Bug) -> str:
    return next((component for site, component in _SITES.items() if re.search(site, bug.signature)), "target")


SYMPTOM = Symptom(
    KIND,
    rank=10,
    stage=Stage.COMPILING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    confirm=validity.object_to_linking,
    keyword=_choose_keyword,
    component=_choose_component,
)
