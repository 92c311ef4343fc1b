"""The compiler crashes or hangs."""

from dataclasses import replace

from interestingness import validity
from interestingness.bug import Blame, Bug, Kind
from interestingness.evidence import Evidence
from interestingness.sampling import follow
from interestingness.toolchain.build import Status

KIND, RANK = Kind.ICE, 10
COMPILER_HANG = "the compiler hangs"


def detect(evidence: Evidence) -> Bug | None:
    signature = _find_signature(evidence)
    if signature is None:
        return None
    limits = evidence.limits
    if signature == COMPILER_HANG:
        unoptimised = evidence.variant(replace(evidence.case, flags=(*evidence.case.flags, "-O0"))).build
        seconds = unoptimised.seconds if unoptimised.status is not Status.HUNG else 0.25
        limits = replace(limits, build=follow(seconds, 2, limits.build))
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
