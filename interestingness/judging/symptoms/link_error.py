"""The device code does not link, in `nvptx-none-ld` or in the driver."""

import ctypes
import re

from interestingness.compilers.build import Status
from interestingness.compilers.ptxas import diagnose
from interestingness.core.case import Case, Model
from interestingness.core.errors import MissingTool
from interestingness.core.outcome import Ending
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.sampling import sample
from interestingness.judging.symptom import Stage, Symptom
from interestingness.source.tokens import list_tokens

KIND = Kind.LINK_ERROR
_C_LIBRARIES = ("libc.so.6", "libm.so.6")
_OF_A_LANGUAGES_LIBRARY = re.compile(
    r"_gfortran_|_Z(?:T[VIS])?N?K?S[abdiost]|_Z(?:n[aw]|d[al])|__cxa_|_Unwind_"
)
"""nvptx has only a part of libgfortran and, before GCC 15, no libstdc++."""
_OF_THE_HOSTS_LINKER = re.compile(
    r"_start|_init|_fini|_{0,2}(?:end|etext|edata|(?:bss|data|executable|ehdr)_start)|__(?:start|stop)_\w+"
)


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
    if flag := _find_missing_library(evidence, signature):
        reason = f"It links once the device gets that library; add `-- {flag}`."
        return Bug(Kind.NONE, Blame.TEST, f"it lacks {flag}: {signature}", reasons=(reason,))
    if not _links_on_host(evidence):
        blame, reason = Blame.TEST, "" if evidence.is_ptx else "It does not link for the host either."
    elif cause := _find_other_cause(evidence.case, signature):
        blame, reason = Blame.UNKNOWN, cause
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
        complaints=validity.find_syntax_complaints(evidence) | _find_run_complaints(evidence, levels),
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
    run_complaints = _find_run_complaints(evidence, bug.failing)
    return validity.object_to_complaints(run_complaints, bug) or validity.object_to_syntax(evidence, bug)


def _find_run_complaints(evidence: Evidence, levels: tuple[int, ...]) -> frozenset[str]:
    """Only a test that runs shows an error of the driver's linker, so that test must be fit to run."""
    if not levels or evidence.is_ptx or evidence.host.outcome is None:
        return frozenset()
    faults = evidence.host.faults
    return faults if evidence.host.outcome.succeeded else faults | {"fails-on-the-host"}


def _links_on_host(evidence: Evidence) -> bool:
    return not evidence.is_ptx and evidence.host.outcome is not None


def _find_missing_library(evidence: Evidence, signature: str) -> str | None:
    """The flag for a library that comes with the compiler, and without which the case does not link."""
    if evidence.is_ptx or not signature.startswith("unresolved symbol "):
        return None
    compiler = evidence.lab.compiler
    for library in compiler.find_device_libraries(signature.split()[-1]):
        case = compiler.with_device_flags(evidence.case, [library])
        if evidence.variant(case).build.status is Status.BUILT:
            return case.flags[-1]
    return None


def _find_other_cause(case: Case, signature: str) -> str | None:
    """Why the symbol may be missing through no fault of GCC's."""
    name = signature.split()[-1].strip("'\"")
    if not name.isidentifier():
        return None
    is_named = name in list_tokens(case.text, case.language)
    if is_named and _OF_THE_HOSTS_LINKER.fullmatch(name):
        return f"It needs {name}, which only the host's linker or start-up code defines."
    # A reserved name that the source lacks is one that GCC made up a call to.
    if (is_named or not name.startswith("_")) and any(hasattr(ctypes.CDLL(c), name) for c in _C_LIBRARIES):
        return f"It needs {name}, which the host's C library has and nvptx's lacks."
    if _OF_A_LANGUAGES_LIBRARY.match(name):
        return f"It needs {name}, which the language's library has on the host and lacks on nvptx."
    if is_named and case.extra_sources and case.model is not Model.PLAIN:
        return f"It links for the host; the file that defines {name} may not mark it for the device."
    return None


SYMPTOM = Symptom(
    KIND,
    rank=50,
    stage=Stage.LINKING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    keyword=lambda bug: "link-failure",
)
