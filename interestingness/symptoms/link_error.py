"""The device code does not link, in `nvptx-none-ld` or in the driver."""

import ctypes
import re

from interestingness import validity
from interestingness.bug import Blame, Bug, Kind
from interestingness.case import Case
from interestingness.errors import MissingTool
from interestingness.evidence import Evidence
from interestingness.outcome import Ending
from interestingness.sampling import sample
from interestingness.toolchain.build import Status
from interestingness.toolchain.ptxas import diagnose

KIND, RANK = Kind.LINK_ERROR, 50
_C_LIBRARIES = ("libc.so.6", "libm.so.6")


def detect(evidence: Evidence) -> Bug | None:
    levels: tuple[int, ...] = ()
    if evidence.build.status is Status.LINK_FAILED:
        signature = evidence.build.signature
    elif (
        evidence.lab.gpu and evidence.is_runnable and sample(evidence).outcomes[0].ending is Ending.JIT_ERROR
    ):
        signature, levels = diagnose(sample(evidence).outcomes[0].detail), evidence.lab.levels
    else:
        return None
    if signature.startswith("cannot find -l") and not _links_on_host(evidence):
        raise MissingTool(f"{evidence.case.name} needs a library that is not installed: {signature}")
    if not _links_on_host(evidence):
        blame, reason = Blame.TEST, "It does not link for the host either." * (not evidence.is_ptx)
    elif name := _find_library_call(evidence.case, signature):
        blame, reason = Blame.UNKNOWN, f"It uses {name}, which the host's C library has and nvptx's lacks."
    else:
        blame, reason = Blame.GCC, "It links for the host, but not for nvptx."
    return Bug(
        KIND,
        blame,
        f"link error: {signature}",
        signature,
        reasons=(reason,) if reason else (),
        checks=("the host compiler's errors and warnings", "links for the host"),
        failing=levels,
        complaints=validity.find_syntax_complaints(evidence),
        runs_on_host=blame is not Blame.TEST,
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if evidence.build.status not in (Status.BUILT, Status.LINK_FAILED):
        return None
    if bug.failing and evidence.is_runnable:
        return diagnose(evidence.run(bug.failing[0]).detail) == bug.signature
    return evidence.build.signature == bug.signature


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    if not shows(evidence, bug):
        return "the link error is gone, or is another"
    if bug.runs_on_host and not _links_on_host(evidence):
        return "it does not link for the host"
    return validity.object_to_syntax(evidence, bug)


def _links_on_host(evidence: Evidence) -> bool:
    return not evidence.is_ptx and evidence.host.outcome is not None


def _find_library_call(case: Case, signature: str) -> str | None:
    """The missing symbol, if the source asks the C library for it and GCC did not make the call up."""
    name = signature.split()[-1].strip("'\"")
    source = "\n".join([case.text, *dict(case.extra_sources).values()])
    is_named = name.isidentifier() and re.search(rf"\b(?:__builtin_)?{name}\b", source)
    return name if is_named and any(hasattr(ctypes.CDLL(each), name) for each in _C_LIBRARIES) else None
