"""What the two kinds of wrong run share: who is to blame, and what a candidate should compute."""

from dataclasses import replace

from interestingness.compilers.host import golden
from interestingness.core.case import Case
from interestingness.core.outcome import Ending, Outcome
from interestingness.interpreter.findings import Severity
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import passes
from interestingness.judging.evidence import Evidence
from interestingness.judging.sampling import allow_time


def find_host_outcome(evidence: Evidence) -> Outcome | None:
    """The host's result, where it can say what the device should give."""
    if evidence.is_ptx or evidence.host.faults:
        return None
    outcome = evidence.host.outcome
    return outcome if outcome and outcome.ending is not Ending.HANG else None


def find_test_fault(evidence: Evidence) -> str | None:
    """A fault in the user's own file that can make its runs go wrong."""
    faults = evidence.interpretation.faults
    if evidence.is_ptx:
        return f"The interpreter found, at {faults[0]}." if faults else None
    # A test that should fail misuses the device on purpose, and the host has none of the device's checks.
    if evidence.host.faults and not evidence.case.should_fail:
        found = "; ".join(evidence.host.details.get(word, word) for word in sorted(evidence.host.faults))
        return f"On the host it has undefined behaviour: {found}"
    if unset := validity.find_unset_variable(evidence):
        return f"It reads a variable that is not set; built at -O0, at {unset}."
    if not faults:
        return None
    if faults[0].severity is Severity.UNDEFINED:
        complaints = ", ".join(sorted(validity.find_static_complaints(evidence)))
        return f"Its directives are at fault ({complaints}); at {faults[0]}." if complaints else None
    if all(finding.kind == "fusing" for finding in faults) and validity.forbids_fusing(evidence.case):
        return None
    return f"Its result depends on a choice that the language leaves open; at {faults[0]}."


def with_guards(bug: Bug, evidence: Evidence) -> Bug:
    """Record which guards work on the input, and what they found there."""
    interpretation = evidence.interpretation
    steps, is_quick = validity.choose_budget(interpretation)
    limits, complaints, checks = replace(bug.limits, steps=steps), bug.complaints, list(bug.checks)
    reasons = list(bug.reasons)
    if bug.runs_on_host:
        assert evidence.host.outcome
        complaints |= evidence.host.complaints
        checks += evidence.host.checks
        limits = replace(limits, host=allow_time(evidence.host.outcome.seconds, 0.5, limits.host))
    elif not evidence.is_ptx:
        complaints |= validity.find_syntax_complaints(evidence)
        checks.append("the host compiler's errors and warnings")
        cause = "gets another result" if evidence.host.outcome else "cannot run this test"
        reasons.append(f"The host {cause}, so its sanitizers do not guard the reduction.")
    if not evidence.is_ptx and validity.find_unset_variable(evidence):
        complaints |= {validity.UNSET_VARIABLE}
    if interpretation.outcome:
        checks.append("PTX interpreter: unset values, bounds, alignment, division, divergence, races")
    else:
        reasons.append(f"The interpreter cannot judge it: {interpretation.obstacle}.")
    return replace(
        bug,
        findings=tuple(
            finding
            for finding in interpretation.findings
            if finding.severity is not Severity.HARMLESS or finding.module in evidence.build.own
        ),
        interpretable=is_quick and bug.interpretable,
        limits=limits,
        complaints=complaints,
        checks=tuple(checks),
        reasons=tuple(reasons),
    )


def object_to_source(evidence: Evidence, bug: Bug) -> str | None:
    """The host's guards.  They put the golden values right, so they come before any other observation."""
    assert bug.expected
    if not bug.runs_on_host:
        return validity.object_to_syntax(evidence, bug) or _repair_on_device(evidence, bug)
    evidence.repair()
    if objection := validity.object_to_complaints(evidence.host.complaints, bug):
        return objection
    outcome = evidence.host.outcome
    return None if outcome and ends_alike(outcome, bug.expected) else f"on the host: {outcome or 'no run'}"


def ends_alike(outcome: Outcome, expected: Outcome) -> bool:
    """An exit status other than 0 is a value like any other, and may change."""
    return outcome.ending is expected.ending and (outcome.succeeded or not expected.succeeded)


def is_right(evidence: Evidence, outcome: Outcome) -> bool:
    return passes(evidence.case, outcome) and outcome.launches > 0


def _repair_on_device(evidence: Evidence, bug: Bug) -> str | None:
    def run(case: Case) -> bytes | None:
        observed = evidence.variant(replace(case, flags=(*case.flags, *bug.reference_flags)))
        if not observed.is_runnable:
            return None
        outcome = observed.run(bug.passing[0]) if bug.passing else observed.interpretation.outcome
        return outcome.output if outcome else None

    repaired = golden.repair_with(evidence.case, run)
    if repaired is None:
        return "its golden values cannot be put right"
    evidence.case = repaired
    return None
