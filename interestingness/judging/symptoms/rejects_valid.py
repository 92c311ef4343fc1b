"""The host's compiler accepts an offloading program, and the offload compiler gives an error."""

from dataclasses import replace

from interestingness.compilers import samples
from interestingness.compilers.build import BREAKS_THE_OFFLOADING_RULES, Status
from interestingness.compilers.host.complaints import ERROR
from interestingness.compilers.sources import is_linked
from interestingness.core.case import Model
from interestingness.dejagnu.directives import find_directives
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage, Symptom
from interestingness.source.tokens import find_name

KIND = Kind.REJECTS_VALID
_MADE_UP_ALIAS = "alias definitions not supported"


def detect(evidence: Evidence) -> Bug | None:
    case, signature = evidence.case, evidence.build.signature
    # The offload compiler runs only when an offloading program is linked.
    if evidence.build.status is not Status.REJECTED or case.model is Model.PLAIN or not is_linked(case):
        return None
    if BREAKS_THE_OFFLOADING_RULES.search(signature) or _expects_an_error(case.text):
        return None
    complaints = validity.find_syntax_complaints(evidence)
    if ERROR in complaints or _refuses_the_flags(evidence):
        return None
    reasons = ["The host's compiler accepts it; only the offload compiler gives an error."]
    if _MADE_UP_ALIAS in signature and not find_name(case.text, ("alias", "__alias__")):
        reasons.append("A GCC that builds with -fPIE makes such aliases itself; -fno-pie may avoid it.")
    return Bug(
        KIND,
        Blame.GCC,
        f"the offload compiler refuses it: {signature}",
        signature,
        reasons=tuple(reasons),
        checks=("the host compiler's errors and warnings",),
        complaints=complaints,
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if evidence.build.status is not Status.REJECTED:
        return False
    return True if evidence.build.signature == bug.signature else None


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    if not shows(evidence, bug):
        return "the error is gone, or is another"
    return validity.object_to_syntax(evidence, bug)


def _expects_an_error(source: str) -> bool:
    return any(directive.name in ("dg-error", "dg-excess-errors") for directive in find_directives(source))


def _refuses_the_flags(evidence: Evidence) -> bool:
    """Whether the smallest program fails with the same flags."""
    sample = samples.make_offloading(evidence.case.language, evidence.case.model)
    return evidence.variant(replace(sample, flags=evidence.case.flags)).build.status is Status.REJECTED


SYMPTOM = Symptom(
    KIND,
    rank=20,
    stage=Stage.LINKING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    confirm=validity.object_to_linking,
    keyword=lambda bug: "rejects-valid",
)
