"""All that is handed over beside the reduced files."""

from collections.abc import Callable

from interestingness.evidence import in_parallel
from interestingness.lab import Lab
from reducer.options import Options
from reducer.report import names
from reducer.report.experiments import run_experiments
from reducer.report.sass import list_sass
from reducer.report.stock import write_reproducers
from reducer.report.trial import Bench, attempt
from reducer.report.twin import find_twin
from reducer.report.versions import can_compare, compare_releases
from reducer.report.writing import Studies, write_report
from reducer.result import Result

_SECONDS = 10.0
"""No experiment starts later than this.  Releases of ptxas were asked for, and take what they need."""
_NO_RELEASES = "Releases of ptxas were not compared: that takes PTX that fails alone, and a GPU to run it."


def render(result: Result, lab: Lab, options: Options) -> dict[str, bytes]:
    report = write_report(result, lab, _study(result, lab, options))
    return {names.REPORT: report.encode(errors="backslashreplace"), **write_reproducers(result, lab)}


def _study(result: Result, lab: Lab, options: Options) -> Studies:
    bench, studies, ptx = Bench(max(options.jobs, 2), _SECONDS), Studies(), result.ptx
    work: dict[str, Callable[[], object]] = {"experiments": lambda: run_experiments(result, lab, bench)}
    if ptx:
        work["twin"] = lambda: find_twin(ptx, lab, bench)
        work["sass"] = lambda: list_sass(ptx, lab)
    if (asked := options.ptxas_versions) is not None:
        if ptx and can_compare(ptx, lab):
            work["releases"] = lambda: compare_releases(ptx, lab, asked)
        else:
            studies.notes.append(_NO_RELEASES)
    for name, found in zip(work, in_parallel(attempt, work.values()), strict=True):
        if found:
            setattr(studies, name, found)
    return studies
