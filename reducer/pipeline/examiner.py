"""Writes a case out as a test, reads it back as a user would, and requires the same bug of those bytes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from interestingness.core import scratch
from interestingness.core.case import Case, Language
from interestingness.core.errors import NeedsGpu, VerificationFailed
from interestingness.dejagnu.directives import strip_directives, with_header
from interestingness.inputs.loading import load
from interestingness.judging.bug import Bug, Verdict
from interestingness.judging.comparison import WRONG_VALUES
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.lab import Lab
from interestingness.judging.sameness import Fingerprint, Likeness
from interestingness.judging.symptoms import compare
from interestingness.judging.unset_memory import MEMCHECK
from interestingness.judging.verdict import judge, triage
from reducer.engine.workers import Workers
from reducer.pipeline import handover
from reducer.result import Reproducer

_FLAKY_SLACK = 2
"""A search ends on a case that fails just often enough, and a second sample may well fall below that."""


class FailedMemcheck(VerificationFailed):
    """No quicker check sees what is wrong."""


@dataclass(frozen=True)
class Examiner:
    bug: Bug
    """What the search was held to."""
    lab: Lab
    origin: Bug | None = None
    """For a kernel, the bug of the source that it was lifted from."""
    is_strict: bool = True

    def examine(self, drafts: Sequence[Case]) -> list[Reproducer | VerificationFailed]:
        """Each gets a triage of its own, and a verdict with the slow checks, in new processes."""
        with Workers(2 * len(drafts)) as fresh:
            cases = [each.result() for each in [fresh.submit(partial(self.write_out, d)) for d in drafts]]
            bugs = [fresh.submit(partial(self._triage, case)) for case in cases]
            verdicts = [fresh.submit(partial(self._judge, case, self.is_strict)) for case in cases]
            return [
                _conclude(draft, case, self.bug, bug.result(), verdict.result())
                for draft, case, bug, verdict in zip(drafts, cases, bugs, verdicts, strict=True)
            ]

    def require_verdict(self, case: Case) -> None:
        """Enough for the very program on which `bug` was observed, since that has had its triage."""
        verdict = self._judge(case, False)
        if not (verdict.case and verdict.case.text == case.text):
            raise VerificationFailed(f"{case.name} is not the input's bug as it stands: {verdict.reason}")

    def write_out(self, draft: Case) -> Case:
        from reducer.report.scrub import scrub_case

        preprocess = self.lab.toolchain.preprocess if self.lab.toolchain else None
        case = scrub_case(replace(draft, name=handover.name_result(draft)), preprocess)
        case = case.with_text(with_header(case, self._find_expected_output(draft)))
        with scratch.folder() as folder:
            for name, data in handover.list_files(case).items():
                (folder / name).write_bytes(data)
            return replace(load(folder / case.name), folder=draft.folder)

    def _find_expected_output(self, draft: Case) -> bytes | None:
        """A test that only prints a wrong value fails under DejaGnu once `dg-output` names the right one."""
        bug = self.bug
        if bug.signature != WRONG_VALUES or draft.language is Language.PTX:
            return None
        with Evidence(draft, self.lab, replace(bug.limits, host=self.lab.timeout)) as evidence:
            if bug.runs_on_host:
                return evidence.host.outcome.output if evidence.host.outcome else None
            return evidence.run(bug.passing[0]).output if bug.passing else None

    def _triage(self, case: Case) -> Bug:
        try:
            if self.origin:
                return handover.triage_ptx(case, self.lab, self.origin)
            return triage(case, self.lab, self.bug.limits.expects_hangs)
        except NeedsGpu:
            return Bug(Kind.NONE, Blame.UNKNOWN, "it shows no failure")

    def _judge(self, case: Case, is_strict: bool) -> Verdict:
        rate = self.bug.failure_rate
        bug = replace(self.bug, strict=is_strict, failure_rate=rate if rate >= 1 else rate / _FLAKY_SLACK)
        return judge(case, bug, self.lab, memcheck=True)


def is_same_program(first: Case, second: Case) -> bool:
    """But for the file's name and its `dg-` comments."""

    def view(case: Case) -> tuple[object, ...]:
        return strip_directives(case).text, case.flags, case.extra_sources, case.environment

    return view(first) == view(second)


def _conclude(
    draft: Case, case: Case, pinned: Bug, bug: Bug, verdict: Verdict
) -> Reproducer | VerificationFailed:
    if not bug.is_reducible or compare(Fingerprint.of(bug), Fingerprint.of(pinned)) is Likeness.DIFFERENT:
        problem = f"{case.name} is now {bug.kind}, blame {bug.blame}: {bug.summary}"
        if not re.fullmatch(r"[\w .+-]+", draft.name, re.A):
            problem += f".  The failure may come from the file's name, {draft.name}; try a plainer one"
        return VerificationFailed(problem)
    if not verdict.interesting:
        failure = FailedMemcheck if verdict.checks == (MEMCHECK,) else VerificationFailed
        return failure(f"{case.name} now fails otherwise: {verdict.reason}")
    return Reproducer(case, replace(bug, checks=(*bug.checks, *verdict.checks)))
