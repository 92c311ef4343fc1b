"""Keeps a source that runs from coming to depend on memory that nothing has set.

The interpreter sees this on the device, in a small run.  What is left is checked on the host: a program's
host code, and a run that is too long to interpret.
"""

from dataclasses import replace

from interestingness.compilers.host import unset
from interestingness.core.case import Model
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of

UNSET_MEMORY = "unset-memory"
OBJECTION = "on the host it uses memory that is not set"
FILLS = "runs on the host with two fills of fresh heap and stack"
MEMCHECK = "a run on the host under Valgrind's memcheck"


def check(evidence: Evidence, bug: Bug, memcheck: bool) -> dict[str, bool]:
    """The checks that this candidate is due and that could be made, each with whether it found a use."""
    if not _is_guarded(evidence, bug):
        return {}
    # A step back costs little once the run is short, so then the strict checks are soon enough.
    if not bug.strict and (bug.interpretable or evidence.interpretation.outcome):
        return {}
    if evidence.case.model is Model.PLAIN and validity.is_interpreted_in_full(evidence):
        return {}
    return _run_checks(evidence, bug, memcheck)


def allow_for_input(evidence: Evidence, bug: Bug, memcheck: bool = False) -> Bug:
    """If the input uses unset memory, so may a candidate."""
    is_due = _is_guarded(evidence, bug) and (bug.strict or not bug.interpretable)
    if not is_due or not any(_run_checks(evidence, bug, memcheck).values()):
        return bug
    reason = "On the host it uses memory that is not set, so a reduction may too."
    return replace(bug, complaints=bug.complaints | {UNSET_MEMORY}, reasons=(*bug.reasons, reason))


def _run_checks(evidence: Evidence, bug: Bug, memcheck: bool) -> dict[str, bool]:
    checks = {FILLS: unset.compare_fills}
    if memcheck:
        checks[MEMCHECK] = unset.run_memcheck
    # Memcheck needs a moment to start, and then runs the program some ten times slower than ASan.
    timeout = min(10 + bug.limits.host, evidence.lab.timeout)
    answers = in_parallel(lambda run: run(evidence.case, evidence.lab.compiler, timeout), checks.values())
    return {name: answer for name, answer in zip(checks, answers, strict=True) if answer is not None}


def _is_guarded(evidence: Evidence, bug: Bug) -> bool:
    runs = not evidence.is_ptx and bug.runs_on_host and stage_of(bug) is Stage.RUNNING
    return runs and UNSET_MEMORY not in bug.complaints
