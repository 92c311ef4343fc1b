"""The fields of a bug in GCC's Bugzilla."""

from interestingness.core.case import Model
from interestingness.core.outcome import name_levels
from interestingness.interpreter.findings import Severity
from interestingness.judging.kinds import Blame
from interestingness.judging.symptoms import symptom_of
from reducer.report.expectation import levels_differ
from reducer.report.templating import one_line
from reducer.result import Reproducer

_LONGEST_SUMMARY = 255


def write_summary(reproducer: Reproducer, operations: tuple[str, ...]) -> str:
    bug = reproducer.bug
    tags = ["nvptx", *{Model.OPENACC: ["OpenACC"], Model.OPENMP: ["OpenMP"]}.get(reproducer.case.model, [])]
    words = bug.summary.replace("internal compiler error:", "ICE")
    if bug.blame is Blame.JIT and levels_differ(bug) and operations:
        words = f"CUDA driver's JIT miscompiles {', '.join(operations[:4])} at {name_levels(bug.failing)}"
    faults = [finding for finding in bug.findings if finding.severity is not Severity.HARMLESS]
    if bug.blame is Blame.GCC and faults:
        words = f"GCC's PTX leaves the result open: {faults[0].message}"
    summary = one_line(f"[{', '.join(tags)}] {words}")
    return summary if len(summary) <= _LONGEST_SUMMARY else summary[: _LONGEST_SUMMARY - 3] + "..."


def choose_component(reproducer: Reproducer) -> str:
    return symptom_of(reproducer.bug).component(reproducer.case, reproducer.bug)


def choose_keywords(reproducer: Reproducer) -> list[str]:
    bug, model = reproducer.bug, reproducer.case.model
    return list(filter(None, [symptom_of(bug).keyword(bug), "" if model is Model.PLAIN else str(model)]))
