"""The result is wrong at every JIT level.  Where the interpreter gives the same, no GPU is needed."""

from dataclasses import replace

from interestingness.compilers.host import calls, guards
from interestingness.core.outcome import Ending, Outcome
from interestingness.interpreter.findings import Severity
from interestingness.judging import blame, running, validity
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import agree, describe_difference, name_symptom, passes
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.sameness import compare_operations
from interestingness.judging.sampling import fails_often_enough, sample
from interestingness.judging.symptom import Stage, Symptom

KIND = Kind.WRONG_CODE
_UNOPTIMISED = ("-O0",)
_AT_FAULT = "a fault of the test's own"
"""The complaint of an input that is reduced although it is to blame, as `--kind` asks."""


def detect(evidence: Evidence) -> Bug | None:
    if not evidence.is_runnable:
        return None
    case = evidence.case
    samples = sample(evidence) if evidence.lab.gpu else None
    outcomes = samples.outcomes if samples else list(filter(None, [evidence.interpretation.outcome]))
    if not outcomes or not any(outcome.launches for outcome in outcomes):
        return None
    bug = Bug(KIND, Blame.UNKNOWN, "", limits=evidence.limits)
    if samples:
        bug = replace(
            bug, failing=evidence.lab.levels, limits=samples.limits, compares_output=samples.compares_output
        )
    if evidence.is_ptx:
        return _detect_in_ptx(evidence, bug, outcomes)
    expected = running.find_host_outcome(evidence)
    if expected and not passes(case, expected) and (case.should_fail or expected.ending is not Ending.EXIT):
        expected = None
    if all(passes(case, outcome) for outcome in outcomes) and not _must_match_host(evidence, expected):
        return None
    if expected is None or (not passes(case, expected) and _asks_the_runtime(evidence)):
        bug, expected = replace(bug, reference_flags=_UNOPTIMISED), None
        reference = _run_reference(evidence, bug)
        expected = reference if reference and passes(case, reference) else None
    if expected is None:
        return None
    bug = _compare(evidence, replace(bug, runs_on_host=not bug.reference_flags), expected, outcomes)
    if not bug.actual:
        return None
    interpreted = evidence.interpretation.outcome
    is_reproduced = bool(interpreted and agree(case, interpreted, bug.actual, bug.compares_output))
    bug = replace(bug, interpretable=is_reproduced)
    ruling = blame.blame_wrong_result(evidence, bug)
    is_passing = all(passes(case, outcome) for outcome in outcomes)
    if ruling.blame is Blame.TEST and (is_passing or (ruling.is_allowed and evidence.lab.kind is not KIND)):
        return _describe_no_bug(bug, ruling, is_passing)
    complaints = _list_calls(evidence)
    if ruling.blame is Blame.TEST:
        complaints |= {_AT_FAULT}
    bug = replace(bug, blame=ruling.blame, reasons=(ruling.reason,), complaints=complaints)
    return running.with_guards(bug, evidence)


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if not evidence.is_runnable:
        return None
    expected, actual = _find_expected(evidence, bug), _run(evidence, bug)
    if expected is None or actual is None:
        return None
    return not agree(evidence.case, expected, actual, bug.compares_output)


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    assert bug.expected
    if not evidence.is_ptx and (objection := running.object_to_source(evidence, bug)):
        return objection
    if not evidence.is_runnable:
        return "it does not build"
    if objection := validity.object_to_interpretation(evidence, bug, evidence.interpretation, None):
        return objection
    expected = _find_expected(evidence, bug)
    if expected is None or not running.ends_alike(expected, bug.expected):
        return f"it should now end in: {expected}"

    def fails(run: int) -> bool:
        return _fails_alike(
            evidence, bug, expected, evidence.rerun(bug.failing[0]) if run else _run(evidence, bug)
        )

    if not fails_often_enough(bug.failure_rate, fails):
        return "the result is right, or wrong in another way"
    if evidence.is_ptx:
        return None
    # Two builds by different compilers part on any undefined behaviour, so these checks cannot wait.
    if objection := validity.object_to_complaints(_list_calls(evidence), bug):
        return objection
    if objection := validity.object_to_unset_variable(evidence, bug):
        return objection
    needs_reference = bug.blame is Blame.GCC and not evidence.interpretation.faults
    if needs_reference and not blame.is_right_unoptimised(evidence, replace(bug, expected=expected)):
        return "it is no longer right when GCC does not optimise"
    return None


def confirm(evidence: Evidence, bug: Bug) -> str | None:
    # A fault ends the run before the interpreter can see what becomes of an unset variable.
    is_cut_short = bug.runs_on_host and bug.actual and bug.actual.ending is Ending.FAULT
    if is_cut_short and guards.may_use_unset(evidence.case, evidence.lab.compiler, evidence.make_folder()):
        return "GCC's analyser finds a use of a variable that is not set"
    expected = _find_expected(evidence, bug)
    for level in bug.failing if expected and bug.failure_rate >= 1 else ():
        assert expected
        if not _fails_alike(evidence, bug, expected, evidence.run(level)):
            return f"on the GPU at -O{level}: {evidence.run(level)}"
    actual = _run(evidence, bug)
    if evidence.is_ptx or _AT_FAULT in bug.complaints or not (expected and actual):
        return None
    ruling = blame.blame_wrong_result(evidence, replace(bug, expected=expected, actual=actual))
    # A smaller test may settle a blame that the input left open.
    is_held = ruling.blame is bug.blame or (bug.blame is Blame.UNKNOWN and ruling.blame is not Blame.TEST)
    return None if is_held else f"the blame would be {ruling.blame}: {ruling.reason}"


def _detect_in_ptx(evidence: Evidence, bug: Bug, outcomes: list[Outcome]) -> Bug | None:
    interpretation = evidence.interpretation
    if interpretation.faults:
        fault = interpretation.faults[0]
        if evidence.lab.kind is not KIND or fault.severity is not Severity.UNDEFINED:
            return None
        # GCC's undefined PTX, reduced with the finding pinned.
        bug = replace(bug, blame=Blame.GCC, summary=str(fault), signature=fault.kind, failing=())
        bug = replace(bug, expected=Outcome(Ending.EXIT), actual=outcomes[0], interpretable=True)
        return running.with_guards(bug, evidence)
    if interpretation.outcome is None:
        return None
    bug = _compare(evidence, bug, interpretation.outcome, outcomes)
    reason = "The JIT's levels agree with each other, but not with the interpreter."
    return (
        running.with_guards(replace(bug, reasons=(reason,), interpretable=True), evidence)
        if bug.actual
        else None
    )


def _compare(evidence: Evidence, bug: Bug, expected: Outcome, outcomes: list[Outcome]) -> Bug:
    wrong = [each for each in outcomes if not agree(evidence.case, expected, each, bug.compares_output)]
    if not wrong:
        return bug
    where = "at every JIT level" if bug.failing else "on the interpreter"
    return replace(
        bug,
        summary=f"wrong {where}: {describe_difference(expected, wrong[0])}",
        signature=name_symptom(expected, wrong[0]),
        expected=expected,
        actual=wrong[0],
        failure_rate=len(wrong) / len(outcomes),
    )


def _must_match_host(evidence: Evidence, expected: Outcome | None) -> bool:
    """Whether a test that passes by its own checks is still wrong if it prints other than the host."""
    case = evidence.case
    if expected is None or case.output_pattern or case.should_fail or not passes(case, expected):
        return False
    return not _asks_the_runtime(evidence)


def _asks_the_runtime(evidence: Evidence) -> bool:
    """Such a program may rightly compute something else on the host than on the device."""
    return calls.find_query(evidence.case, evidence.host.imports | evidence.device_calls) is not None


def _list_calls(evidence: Evidence) -> frozenset[str]:
    """As complaints, so that a candidate may make no others."""
    return frozenset(f"a call of {name}" for name in calls.select_loose(evidence.device_calls))


def _describe_no_bug(bug: Bug, ruling: blame.Ruling, is_passing: bool) -> Bug:
    """A test whose own check fails counts on more than its language promises."""
    assert bug.expected and bug.actual
    reasons = [ruling.reason]
    if not bug.failing:
        reasons.append("There is no GPU, so the JIT was not tried.")
    return Bug(
        Kind.NONE,
        Blame.UNKNOWN if is_passing and ruling.is_allowed else Blame.TEST,
        f"a difference that is no compiler's fault: {describe_difference(bug.expected, bug.actual)}",
        reasons=tuple(reasons),
        actual=bug.actual,
    )


def _is_pinned_to_a_finding(evidence: Evidence, bug: Bug) -> bool:
    return evidence.is_ptx and bug.blame is Blame.GCC


def _find_expected(evidence: Evidence, bug: Bug) -> Outcome | None:
    if evidence.is_ptx:
        return bug.expected if _is_pinned_to_a_finding(evidence, bug) else evidence.interpretation.outcome
    return evidence.host.outcome if bug.runs_on_host else _run_reference(evidence, bug)


def _run_reference(evidence: Evidence, bug: Bug) -> Outcome | None:
    reference = evidence.variant(replace(evidence.case, flags=(*evidence.case.flags, *bug.reference_flags)))
    if not reference.is_runnable:
        return None
    return reference.run(bug.failing[0]) if bug.failing else reference.interpret(None).outcome


def _run(evidence: Evidence, bug: Bug) -> Outcome | None:
    """On the interpreter where that shows the bug too: it is quicker, and a fault costs no worker."""
    if not bug.failing:
        return evidence.interpretation.outcome or evidence.interpret(None).outcome
    on_interpreter = bug.interpretable and not evidence.is_ptx
    return evidence.interpretation.outcome if on_interpreter else evidence.run(bug.failing[0])


def _fails_alike(evidence: Evidence, bug: Bug, expected: Outcome, actual: Outcome | None) -> bool:
    if _is_pinned_to_a_finding(evidence, bug):
        return any(finding.kind == bug.signature for finding in evidence.interpretation.faults)
    if actual is None or not actual.launches or agree(evidence.case, expected, actual, bug.compares_output):
        return False
    return name_symptom(expected, actual) == bug.signature


SYMPTOM = Symptom(
    KIND,
    rank=70,
    stage=Stage.RUNNING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    confirm=confirm,
    compare=compare_operations,
    is_in_ptx=lambda bug: bug.blame is Blame.JIT or bool(bug.findings),
    keyword=lambda bug: "wrong-code",
)
