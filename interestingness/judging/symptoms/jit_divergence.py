"""The same PTX gives different results at different JIT levels.  Either may be the wrong one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from interestingness.core.outcome import ALL_LEVELS, Ending, Outcome, name_levels
from interestingness.device import sanitizer
from interestingness.judging import operations, running, validity
from interestingness.judging.blame import blame_undefined_ptx
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import WRONG_VALUES, agree, describe_difference, name_symptom, passes
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.sameness import choose_cure, compare_operations
from interestingness.judging.sampling import Samples, fails_often_enough, sample
from interestingness.judging.symptom import Stage, Symptom
from interestingness.ptx.poison import initialise_registers

KIND = Kind.JIT_DIVERGENCE
_ADDRESSES = "a result that depends on addresses"
_UNSET = "a result that depends on unset registers"
_POISON = 0xA5A5A5A5A5A5A5A5


def detect(evidence: Evidence) -> Bug | None:
    if not (evidence.lab.gpu and evidence.is_runnable):
        return None
    samples = sample(evidence)
    same = partial(agree, evidence.case, compares_output=samples.compares_output)
    steady = [runs[0] for runs in samples.runs.values() if all(same(runs[0], other) for other in runs)]
    if not steady or all(same(steady[0], outcome) for outcome in samples.outcomes):
        return None
    # While the workers look for the operations, the host and the interpreter say which level is right.
    guess = next((outcome for outcome in steady if passes(evidence.case, outcome)), steady[0])
    steps: list[Callable[[], object]] = [
        lambda: evidence.interpretation,
        lambda: running.find_host_outcome(evidence),
        lambda: evidence.is_ptx or validity.find_unset_variable(evidence),
        lambda: _describe(evidence, samples, guess),
    ]
    in_parallel(lambda step: step(), steps)
    witnesses = {
        "the host": running.find_host_outcome(evidence),
        "the interpreter": evidence.interpretation.outcome,
    }
    sides = [each for witness in witnesses.values() for each in steady if witness and same(witness, each)]
    expected = next(iter(sides), guess)
    agreeing = [name for name, outcome in witnesses.items() if outcome and same(outcome, expected)]
    bug = _describe(evidence, samples, expected)
    blame, reason = _blame(evidence, agreeing, bug)
    if blame is not Blame.TEST and (finding := validity.find_address_dependence(evidence, bug)):
        blame, reason = Blame.UNKNOWN, f"The interpreter found, at {finding}."
        bug = replace(bug, complaints=frozenset({_ADDRESSES}))
    bug = replace(
        bug,
        blame=blame,
        reasons=(*bug.reasons, reason),
        runs_on_host="the host" in agreeing,
        interpretable="the interpreter" in agreeing or bool(evidence.interpretation.faults),
    )
    return running.with_guards(_with_gpu_checks(evidence, bug), evidence)


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    if not evidence.is_runnable:
        return None
    expected = evidence.run(_good_level(evidence, bug))
    if not expected.launches:
        return None
    level = _bad_level(evidence, bug)

    def fails(run: int) -> bool:
        return not _same(evidence, bug, expected, evidence.rerun(level) if run else evidence.run(level))

    return fails_often_enough(bug.failure_rate, fails)


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    assert bug.expected
    if evidence.is_ptx:
        if not evidence.is_runnable:
            return "it has no launch"
        objection = validity.object_to_interpretation(evidence, bug, evidence.interpretation, None)
        expected = evidence.interpretation.outcome if bug.interpretable and bug.blame is Blame.JIT else None
    else:
        objection = running.object_to_source(evidence, bug)
        expected = evidence.host.outcome if bug.runs_on_host and not objection else None
    if objection:
        return objection
    if not evidence.is_runnable:
        return f"it does not build: {evidence.build.signature}"
    good, bad = _good_level(evidence, bug), _bad_level(evidence, bug)
    reference = expected or evidence.run(good)
    if not running.ends_alike(reference, bug.expected):
        return f"it should now end in: {reference}"

    def fails(run: int) -> bool:
        return _fails_alike(evidence, bug, reference, evidence.rerun(bad) if run else evidence.run(bad))

    if not fails_often_enough(bug.failure_rate, fails):
        return f"at -O{bad}: {evidence.run(bad)}"
    # A bug that starts above -O1 is rare; one that starts at -O1 is likely to be another.
    for level in dict.fromkeys((good, max(bug.passing))):
        if not (evidence.run(level).launches and _same(evidence, bug, reference, evidence.run(level))):
            return f"it does not pass at -O{level}"
    if bug.operations:
        cured = operations.run_shielded(evidence, bad, choose_cure(bug.operations), evidence.limits)
        if not _same(evidence, bug, reference, cured):
            return "other operations than the input's go wrong"
    return _object_to_undefined_behaviour(evidence, bug, reference)


def confirm(evidence: Evidence, bug: Bug) -> str | None:
    expected = evidence.run(_good_level(evidence, bug))
    steady = bug.passing + bug.failing if bug.failure_rate >= 1 else bug.passing
    for level, outcome in zip(steady, in_parallel(evidence.run, steady), strict=True):
        if _same(evidence, bug, expected, outcome) != (level in bug.passing):
            return f"it behaves otherwise at -O{level}"
    interpretation = evidence.interpretation if evidence.interpretation.outcome else evidence.interpret(None)
    return validity.object_to_interpretation(evidence, bug, interpretation, expected) or (
        None if interpretation.outcome else validity.object_to_complaints(_sanitize(evidence, bug), bug)
    )


def _describe(evidence: Evidence, samples: Samples, expected: Outcome) -> Bug:
    """The symptom, its levels and its operations, if `expected` is the right result."""

    def describe() -> Bug:
        def is_wrong(outcome: Outcome) -> bool:
            return not agree(evidence.case, expected, outcome, samples.compares_output)

        level = max(level for level, runs in samples.runs.items() if any(map(is_wrong, runs)))
        wrong = list(filter(is_wrong, samples.runs[level]))
        rate = len(wrong) / len(samples.runs[level])
        runs = dict(samples.runs)
        found: list[str] = []

        def fill_in(other: int) -> None:
            if other not in runs and rate == 1:
                runs[other] = [evidence.rerun(other, limits=samples.limits)]
            elif other == level and rate == 1:
                arguments = expected, wrong[0], samples.limits, samples.compares_output
                found.extend(operations.find_operations(evidence, level, *arguments))

        in_parallel(fill_in, ALL_LEVELS)
        failing = tuple(sorted(level for level in runs if any(map(is_wrong, runs[level]))))
        passing = tuple(sorted(set(runs) - set(failing)))
        difference = describe_difference(expected, wrong[0])
        reasons = [f"JIT {name_levels(failing)} and {name_levels(passing)} differ on the same PTX."]
        if rate < 1:
            reasons.append(f"It failed {len(wrong)} of {len(runs[level])} runs at -O{level}.")
        if found:
            reasons.append(f"Hiding {', '.join(found)} from the JIT's optimiser cures it.")
        return Bug(
            KIND,
            Blame.UNKNOWN,
            f"wrong at JIT {name_levels(failing)}: {difference}",
            name_symptom(expected, wrong[0]),
            reasons=tuple(reasons),
            passing=passing,
            failing=failing,
            operations=tuple(found),
            expected=expected,
            actual=wrong[0],
            compares_output=samples.compares_output,
            failure_rate=rate,
            limits=samples.limits,
        )

    return evidence.once(("divergence", id(expected)), describe)


def _blame(evidence: Evidence, agreeing: list[str], bug: Bug) -> tuple[Blame, str]:
    if bug.actual and bug.actual.ending in (Ending.JIT_HANG, Ending.JIT_CRASH):
        return Blame.JIT, "The JIT fails before anything runs, so no fault of the program's can be the cause."
    if fault := running.find_test_fault(evidence):
        return Blame.TEST, fault
    if evidence.interpretation.faults:
        ruling = blame_undefined_ptx(evidence)
        return ruling.blame, ruling.reason
    if not agreeing:
        return Blame.UNKNOWN, "Neither the host nor the interpreter can say which level is right."
    reason = f"At {name_levels(bug.passing)} the result is that of {' and '.join(agreeing)}"
    if "the interpreter" in agreeing:
        return Blame.JIT, f"{reason}, which finds no undefined behaviour in the PTX."
    return Blame.UNKNOWN, f"{reason}, but GCC's PTX could not be checked for undefined behaviour."


def _with_gpu_checks(evidence: Evidence, bug: Bug) -> Bug:
    """Where the interpreter cannot judge, the GPU looks for undefined behaviour."""
    assert bug.expected
    if evidence.interpretation.outcome or bug.blame is Blame.TEST:
        return bug
    complaints = _sanitize(evidence, bug)
    checks = ("a run with poisoned registers", "repeated runs", *sanitizer.describe(evidence.lab.gpu))
    if not _survives_poison(evidence, bug, bug.expected):
        complaints |= {_UNSET}
    if complaints and evidence.is_ptx:
        bug = replace(bug, blame=Blame.TEST)
    reasons = tuple(f"On the GPU it shows: {complaint}." for complaint in sorted(complaints))
    return replace(bug, complaints=complaints, checks=checks, reasons=bug.reasons + reasons)


def _object_to_undefined_behaviour(evidence: Evidence, bug: Bug, expected: Outcome) -> str | None:
    if objection := validity.object_to_interpretation(evidence, bug, evidence.interpretation, expected):
        return objection
    if evidence.interpretation.outcome is None:
        if not _same(evidence, bug, expected, evidence.rerun(_good_level(evidence, bug))):
            return "its result changes from run to run"
        if not _survives_poison(evidence, bug, expected):
            return validity.object_to_complaints(frozenset({_UNSET}), bug)
    if _ADDRESSES not in bug.complaints and (finding := validity.find_address_dependence(evidence, bug)):
        return f"the interpreter found: {finding}"
    return validity.object_to_unset_variable(evidence, bug)


def _survives_poison(evidence: Evidence, bug: Bug, expected: Outcome) -> bool:
    poisoned = evidence.rerun(
        _good_level(evidence, bug), lambda module: initialise_registers(module, _POISON)
    )
    return _same(evidence, bug, expected, poisoned)


def _sanitize(evidence: Evidence, bug: Bug) -> frozenset[str]:
    level, case = _good_level(evidence, bug), evidence.case
    return sanitizer.sanitize(evidence.lab.gpu, evidence.build, level, case.environment, evidence.lab.timeout)


def _fails_alike(evidence: Evidence, bug: Bug, expected: Outcome, actual: Outcome) -> bool:
    if _same(evidence, bug, expected, actual):
        return False
    # A kernel that traps on a wrong value may come to store that value instead.
    stores_instead = evidence.is_ptx and bug.operations and bug.actual and bug.actual.ending is Ending.ABORT
    return name_symptom(expected, actual) in (bug.signature, WRONG_VALUES if stores_instead else None)


def _same(evidence: Evidence, bug: Bug, first: Outcome, second: Outcome) -> bool:
    return agree(evidence.case, first, second, bug.compares_output)


def _good_level(evidence: Evidence, bug: Bug) -> int:
    return next((level for level in evidence.lab.levels if level in bug.passing), bug.passing[0])


def _bad_level(evidence: Evidence, bug: Bug) -> int:
    return next((level for level in evidence.lab.levels[::-1] if level in bug.failing), bug.failing[-1])


SYMPTOM = Symptom(
    KIND,
    rank=60,
    stage=Stage.RUNNING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    confirm=confirm,
    compare=compare_operations,
    is_in_ptx=lambda bug: True,
    keyword=lambda bug: "wrong-code",
)
