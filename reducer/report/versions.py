"""Which releases of ptxas have the bug."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from interestingness.compilers import releases
from interestingness.compilers.ptxas import Ptxas, diagnose
from interestingness.core import scratch, text
from interestingness.core.errors import UserError
from interestingness.core.outcome import Ending, Outcome
from interestingness.device import execution
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import in_parallel
from interestingness.judging.lab import Lab
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from interestingness.ptx.launch import find_launch
from reducer.report.expectation import choose_levels, count_tries
from reducer.report.script import choose_architecture
from reducer.report.trial import Answer, attempt, loosen
from reducer.result import Reproducer


@dataclass(frozen=True)
class Release:
    version: str
    answer: Answer
    remark: str = ""


def can_compare(ptx: Reproducer | None, lab: Lab) -> bool:
    return bool(ptx and (stage_of(ptx.bug) is Stage.JIT or can_run_cubins(ptx, lab)))


def can_run_cubins(ptx: Reproducer, lab: Lab) -> bool:
    return bool(lab.gpu and lab.gpu.is_real and ptx.bug.expected and find_launch(ptx.case.text))


def compare_releases(ptx: Reproducer, lab: Lab, asked: Sequence[str]) -> list[Release]:
    """Oldest first."""

    def try_release(name: str) -> Release:
        try:
            ptxas = releases.open_release(name)
        except UserError as error:
            return Release(Path(name).name, Answer.NOT_TRIED, str(error))
        return attempt(lambda: _try(ptxas, ptx, lab)) or Release(ptxas.version, Answer.NOT_TRIED)

    rows = in_parallel(try_release, dict.fromkeys(asked or releases.KNOWN_RELEASES))
    return sorted(rows, key=lambda row: releases.order_of(row.version))


def conclude(rows: Sequence[Release]) -> str:
    judged = [row for row in rows if row.answer in (Answer.FAILS, Answer.PASSES)]
    bad = [at for at, row in enumerate(judged) if row.answer is Answer.FAILS]
    if not bad:
        return "None of the releases that could be tried has the bug."
    first = f"First bad release: {judged[bad[0]].version}" + " (the oldest that could be tried)" * (
        bad[0] == 0
    )
    fixed = judged[bad[-1] + 1 :]
    return f"{first}. First fixed release: {fixed[0].version if fixed else 'none of these'}."


def run_cubin(cubin: bytes, ptx: Reproducer, lab: Lab) -> Outcome:
    launch = find_launch(ptx.case.text)
    assert lab.gpu and launch
    with lab.gpu.open(loosen(ptx.bug.limits, lab.timeout)) as machine:
        return execution.run_kernel(machine, text.decode(cubin), launch, 0)


def _try(ptxas: Ptxas, ptx: Reproducer, lab: Lab) -> Release:
    bug, code = ptx.bug, releases.fit_version(ptx.case.text, ptxas)
    level, architecture = choose_levels(bug)[1], choose_architecture(ptx.case.text, lab)
    timeout = loosen(bug.limits, lab.timeout).jit
    if stage_of(bug) is Stage.JIT:
        with scratch.folder() as folder:
            outcome = ptxas.compile(code, level, folder, timeout, architecture)
        if outcome.succeeded:
            return Release(ptxas.version, Answer.PASSES)
        assert bug.actual
        if (outcome.ending, diagnose(outcome.detail)) == (bug.actual.ending, diagnose(bug.actual.detail)):
            return Release(ptxas.version, Answer.FAILS, diagnose(outcome.detail))
        answer = Answer.UNUSABLE if outcome.ending is Ending.JIT_ERROR else Answer.FAILS_OTHERWISE
        return Release(ptxas.version, answer, diagnose(outcome.detail))
    cubin = releases.assemble(ptxas, code, level, architecture, timeout)
    if cubin is None:
        return Release(ptxas.version, Answer.UNUSABLE, f"it does not compile this for {architecture}")
    assert bug.expected
    for _ in range(count_tries(bug)):
        outcome = run_cubin(cubin, ptx, lab)
        if not outcome.launches:
            return Release(ptxas.version, Answer.UNUSABLE, "the driver does not load its code")
        if not agree(ptx.case, outcome, bug.expected, bug.compares_output):
            is_same = bug.actual and agree(ptx.case, outcome, bug.actual, bug.compares_output)
            return Release(ptxas.version, Answer.FAILS, "" if is_same else "with another wrong result")
    return Release(ptxas.version, Answer.PASSES)
