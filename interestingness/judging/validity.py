"""Guards that keep a candidate at least as valid as the input."""

import itertools
from dataclasses import replace

from interestingness.compilers.build import Status
from interestingness.compilers.host import guards as host_guards
from interestingness.core.case import Case
from interestingness.core.machine import Machine
from interestingness.core.outcome import Outcome
from interestingness.interpreter import addresses
from interestingness.interpreter.findings import Finding, Severity
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import Evidence, Interpretation
from interestingness.judging.kinds import Blame
from interestingness.ptx import dataflow
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import split_image
from interestingness.source.directives import guards

UNSET_VARIABLE = "unset-variable"
_UNSET_REGISTER = "unset-register "
_GUARD_SECONDS = 1.0
"""An interpretation that takes longer is made at checkpoints only, until the test has shrunk."""


def find_static_complaints(evidence: Evidence) -> frozenset[str]:
    """What can be held against a case without a compiler."""
    if evidence.is_ptx:
        modules = map(parse, split_image(evidence.case.text))
        return frozenset(
            _UNSET_REGISTER + read for module in modules for read in dataflow.unset_reads(module)
        )
    return guards.complaints(evidence.case)


def find_syntax_complaints(evidence: Evidence) -> frozenset[str]:
    if evidence.is_ptx:
        return frozenset()
    return host_guards.check_syntax(
        evidence.case, evidence.lab.compiler, evidence.make_folder(), evidence.limits.build
    )


def describe_static_checks(evidence: Evidence) -> tuple[str, ...]:
    if evidence.is_ptx:
        return ("data-flow check for reads of unset registers",)
    return ("static check of OpenACC and OpenMP data clauses",) * (evidence.case.model != "plain")


def object_to_complaints(complaints: frozenset[str], bug: Bug) -> str | None:
    new = complaints - bug.complaints
    # Registers and functions get renamed, so reads of unset registers are told by their number.
    before, after = (
        sum(each.startswith(_UNSET_REGISTER) for each in side) for side in (bug.complaints, complaints)
    )
    if after <= before:
        new = frozenset(each for each in new if not each.startswith(_UNSET_REGISTER))
    return f"it is less valid than the input: {', '.join(sorted(new))}" if new else None


def object_to_syntax(evidence: Evidence, bug: Bug) -> str | None:
    return object_to_complaints(find_syntax_complaints(evidence), bug)


def object_to_interpretation(
    evidence: Evidence, bug: Bug, interpretation: Interpretation, expected: Outcome | None
) -> str | None:
    """Undefined behaviour that GCC is to blame for must stay, and none may be added."""
    allowed = {finding.kind for finding in bug.findings if finding.severity is not Severity.HARMLESS}
    for finding in interpretation.faults:
        if finding.kind not in allowed or (finding.kind == "fusing" and _may_fuse_newly(evidence.case, bug)):
            return f"the interpreter found: {finding}"
    if interpretation.outcome is None:
        return f"the interpreter cannot judge it: {interpretation.obstacle}" if bug.interpretable else None
    if allowed and bug.blame is Blame.GCC and not interpretation.faults:
        return "GCC's undefined PTX is gone"
    if expected and not allowed and bug.interpretable:
        is_right = agree(evidence.case, interpretation.outcome, expected, bug.compares_output)
        return None if is_right else "the interpreter does not confirm the expected result"
    return None


def choose_budget(interpretation: Interpretation) -> tuple[int, bool]:
    """The interpreter's budget for a candidate, and whether the input is judged within it."""
    steps, seconds = max(interpretation.steps, 1), max(interpretation.seconds, 1e-3)
    if interpretation.outcome and seconds <= _GUARD_SECONDS:
        return 2 * steps + 20_000, True
    return max(int(steps * min(0.2 * _GUARD_SECONDS / seconds, 2)), 20_000), False


def find_unset_variable(evidence: Evidence) -> Finding | None:
    """A variable of the source that is read before it is set, where that affects the result.

    Optimised code does not show such a read, since GCC assumes it away or sets the register.
    """

    def find() -> Finding | None:
        plain = evidence.variant(evidence.lab.compiler.without_optimisation(evidence.case))
        if plain.build.status is not Status.BUILT:
            return None
        faults = plain.interpret(evidence.limits.steps and 10 * evidence.limits.steps).faults
        # After a race, what looks unset may only have been read too early.
        sound = itertools.takewhile(lambda finding: finding.kind != "race", faults)
        return next((finding for finding in sound if finding.kind.startswith("unset")), None)

    return evidence.once("unset variable", find)


def object_to_unset_variable(evidence: Evidence, bug: Bug) -> str | None:
    if evidence.is_ptx or UNSET_VARIABLE in bug.complaints or not find_unset_variable(evidence):
        return None
    return "it reads a variable that is not set"


def find_address_dependence(evidence: Evidence, bug: Bug) -> Finding | None:
    """Deleting a load readily leaves its address in the result, and addresses may differ between runs."""
    interpretation = evidence.interpretation
    if interpretation.outcome is None:
        return None

    def view(outcome: Outcome) -> Outcome:
        return outcome if bug.compares_output else replace(outcome, output=b"")

    def run(machine: Machine) -> Outcome:
        return view(evidence.run_on(machine, 0))

    return addresses.find_dependence(run, view(interpretation.outcome), interpretation.steps)


def forbids_fusing(case: Case) -> bool:
    return [flag for flag in case.flags if flag.startswith("-ffp-contract=")][-1:] == ["-ffp-contract=off"]


def _may_fuse_newly(case: Case, bug: Bug) -> bool:
    return bug.blame is Blame.GCC and case.language != "ptx" and not forbids_fusing(case)
