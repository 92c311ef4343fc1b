"""All that is handed over beside the reduced files."""

import math
import time
from collections.abc import Callable

from interestingness.judging.lab import Lab
from reducer.options import Options
from reducer.report import names
from reducer.report.experiments import run_experiments
from reducer.report.sass import list_sass
from reducer.report.stock import write_reproducers
from reducer.report.trial import Bench
from reducer.report.twin import find_twin
from reducer.report.versions import can_compare, compare_releases
from reducer.report.writing import Studies, write_report
from reducer.result import Result

_SECONDS = 10.0
"""No experiment starts later than this.  Releases of ptxas were asked for, and take what they need."""
_GATHERING_SECONDS = 0.1
_NO_TIME = "The time limit cut the experiments short."
_NO_RELEASES = "Releases of ptxas were not compared: that takes PTX that fails alone, and a GPU to run it."


def render(result: Result, lab: Lab, options: Options, end: float = math.inf) -> dict[str, bytes]:
    """A study that is not done by `end` is left out, but its thread goes on."""
    return _write(result, lab, _study(result, lab, options, end))


def render_without_studies(result: Result, lab: Lab) -> dict[str, bytes]:
    return _write(result, lab, Studies(notes=[_NO_TIME]))


def _write(result: Result, lab: Lab, studies: Studies) -> dict[str, bytes]:
    report = write_report(result, lab, studies)
    return {names.REPORT: report.encode(errors="backslashreplace"), **write_reproducers(result, lab)}


def _study(result: Result, lab: Lab, options: Options, end: float) -> Studies:
    bench, studies, ptx = (
        Bench(max(options.jobs, 2), _SECONDS, end - _GATHERING_SECONDS),
        Studies(),
        result.ptx,
    )
    work: dict[str, Callable[[], object]] = {"experiments": lambda: run_experiments(result, lab, bench)}
    if ptx:
        work["twin"] = lambda: find_twin(ptx, lab, bench)
        work["sass"] = lambda: list_sass(ptx, lab)
    if (asked := options.ptxas_versions) is not None:
        if ptx and can_compare(ptx, lab):
            work["releases"] = lambda: compare_releases(ptx, lab, asked)
        else:
            studies.notes.append(_NO_RELEASES)
    findings = Bench(len(work), math.inf, end).map(lambda study: study(), work.values())
    for name, found in zip(work, findings, strict=True):
        if found:
            setattr(studies, name, found)
    if time.monotonic() >= end:
        studies.notes.append(_NO_TIME)
    return studies
