"""Guards that keep a candidate at least as valid as the input."""

import itertools
from dataclasses import replace

from interestingness.compilers.build import Status
from interestingness.compilers.host import guards as host_guards
from interestingness.compilers.host import native
from interestingness.compilers.host.complaints import CRASH, ERROR
from interestingness.compilers.sources import is_linked
from interestingness.core.case import Case, Model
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
NEVER_READ_IN_FULL = "never-read-in-full"
"""The host's compiler crashes however it is run, so nothing says whether the source is valid."""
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
    """The host compiler's errors and warnings, even those that a crash of its own would hide."""
    if evidence.is_ptx:
        return frozenset()

    def check(case: Case) -> frozenset[str]:
        compiler, timeout = evidence.lab.compiler, evidence.limits.build
        return host_guards.check_syntax(case, compiler, evidence.make_folder(), timeout)

    complaints = check(evidence.case)
    if CRASH not in complaints:
        return complaints
    for gentler in _list_gentler_builds(evidence.case):
        if CRASH not in (further := check(gentler)):
            return complaints | (further - {"unknown-pragmas"})
    return complaints | {NEVER_READ_IN_FULL}


def _list_gentler_builds(case: Case) -> list[Case]:
    """Ways to take the compiler past a crash: its directives ignored, or only its front end."""
    if case.model is Model.PLAIN:
        return [replace(case, flags=(*case.flags, "-fsyntax-only"))]
    plain = replace(case, flags=tuple(flag for flag in case.flags if flag not in ("-fopenacc", "-fopenmp")))
    return [plain, *_list_gentler_builds(plain)]


def object_to_linking(evidence: Evidence, bug: Bug) -> str | None:
    """A build that the bug cuts short must have nothing else to fail on."""
    if not is_linked(evidence.case) or bug.complaints & {CRASH, ERROR}:
        return None
    compiler = evidence.lab.compiler
    if compiler.host_driver and not native.links(evidence.case, compiler):
        return "it would not link even without the bug"
    return None


def describe_static_checks(evidence: Evidence) -> tuple[str, ...]:
    if evidence.is_ptx:
        return ("data-flow check for reads of unset registers",)
    return () if evidence.case.model is Model.PLAIN else ("static check of OpenACC and OpenMP data clauses",)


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
    # After a race, what looks unset may only have been read too early.
    faults = _interpret_unoptimised(evidence).faults
    sound = itertools.takewhile(lambda finding: finding.kind != "race", faults)
    return next((finding for finding in sound if finding.kind.startswith("unset")), None)


def is_interpreted_in_full(evidence: Evidence) -> bool:
    """Whether `find_unset_variable` saw the run to its end."""
    return _interpret_unoptimised(evidence).outcome is not None


def _interpret_unoptimised(evidence: Evidence) -> Interpretation:
    def interpret() -> Interpretation:
        plain = evidence.variant(evidence.lab.compiler.without_optimisation(evidence.case))
        if plain.build.status is not Status.BUILT:
            return Interpretation(None)
        return plain.interpret(evidence.limits.steps and 10 * evidence.limits.steps)

    return evidence.once("unoptimised interpretation", interpret)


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
