"""The fields of a bug in GCC's Bugzilla."""

import re

from interestingness.bug import Blame, Bug, Kind
from interestingness.case import Model
from interestingness.interpreter.findings import Severity
from interestingness.outcome import name_levels
from interestingness.symptoms.ice import COMPILER_HANG
from interestingness.toolchain.complaints import ERROR
from reducer.report.scans import find_failing_scan
from reducer.report.templating import one_line
from reducer.result import Reproducer

_LONGEST_SUMMARY = 255
_KEYWORDS = {
    Kind.JIT_DIVERGENCE: "wrong-code",
    Kind.WRONG_CODE: "wrong-code",
    Kind.INVALID_PTX: "assemble-failure",
    Kind.REJECTS_VALID: "rejects-valid",
    Kind.LINK_ERROR: "link-failure",
    Kind.DUMP_SCAN: "missed-optimization",
}
_SITES = {
    r"\bat nvptx": "target",
    r"\bat (?:tree-|gimple-)|during GIMPLE pass: (?!omp|oacc)": "tree-optimization",
    r"\bat ipa-|during IPA": "ipa",
    r"\bat trans-|\bgfc_": "fortran",
    r"\bat (?:omp-|gimplify)|during GIMPLE": "middle-end",
}
_FAMILIES = {"tree": "tree-optimization", "rtl": "rtl-optimization", "ipa": "ipa"}


def write_summary(reproducer: Reproducer, operations: tuple[str, ...]) -> str:
    bug = reproducer.bug
    tags = ["nvptx", *{Model.OPENACC: ["OpenACC"], Model.OPENMP: ["OpenMP"]}.get(reproducer.case.model, [])]
    words = bug.summary.replace("internal compiler error:", "ICE")
    if bug.blame is Blame.JIT and bug.kind is Kind.JIT_DIVERGENCE and operations:
        words = f"CUDA driver's JIT miscompiles {', '.join(operations[:4])} at {name_levels(bug.failing)}"
    faults = [finding for finding in bug.findings if finding.severity is not Severity.HARMLESS]
    if bug.blame is Blame.GCC and faults:
        words = f"GCC's PTX leaves the result open: {faults[0].message}"
    summary = one_line(f"[{', '.join(tags)}] {words}")
    return summary if len(summary) <= _LONGEST_SUMMARY else summary[: _LONGEST_SUMMARY - 3] + "..."


def choose_component(reproducer: Reproducer) -> str:
    bug = reproducer.bug
    if bug.kind is Kind.DUMP_SCAN:
        return _FAMILIES.get(find_failing_scan(reproducer).family, "target")
    sites = _SITES if bug.kind is Kind.ICE else {}
    return next((component for site, component in sites.items() if re.search(site, bug.signature)), "target")


def choose_keywords(reproducer: Reproducer) -> list[str]:
    model = reproducer.case.model
    return list(filter(None, [_name_failure(reproducer.bug), "" if model is Model.PLAIN else str(model)]))


def _name_failure(bug: Bug) -> str:
    if bug.kind is not Kind.ICE:
        return _KEYWORDS.get(bug.kind, "")
    if bug.signature == COMPILER_HANG:
        return "compile-time-hog"
    return "ice-on-invalid-code" if ERROR in bug.complaints else "ice-on-valid-code"
