"""The two questions: what is wrong with this file, and is this candidate still that bug?"""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from interestingness.compilers.build import NEEDS_ANOTHER_COMPILER, Status
from interestingness.core.case import Case, Model
from interestingness.core.errors import MissingTool, NeedsGpu, UserError
from interestingness.core.limits import Limits
from interestingness.core.text import squeeze
from interestingness.dejagnu.directives import strip_directives
from interestingness.judging import running, unset_memory, validity
from interestingness.judging.bug import Bug, Verdict
from interestingness.judging.comparison import passes
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.lab import Lab
from interestingness.judging.sampling import allow_time, object_to_crowded_run, sample
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import list_symptoms, stage_of, symptom_of
from interestingness.judging.user_test import must_confine_test, object_to_user_test, require_runnable_test
from interestingness.ptx.launch import EXAMPLE, check_launch
from interestingness.ptx.parser import blank_comments, parse
from interestingness.ptx.syntax import split_image
from interestingness.source.directives.ignored import find_ignored

_WRAPPED = "It was built inside `declare target` by the offload compiler; a stand-alone one may differ."
_TWO_MODELS = {
    Model.OPENACC: "It is built with -fopenacc and without -fopenmp, so its OpenMP directives are ignored.",
    Model.OPENMP: "It is built with -fopenmp and without -fopenacc, so its OpenACC directives are ignored.",
}


def triage(case: Case, lab: Lab, expects_hang: bool = False) -> Bug:
    """Raises `UserError` for a file that cannot be tested, such as one that needs a missing GPU."""
    timeout = lab.timeout
    limits = Limits(timeout, timeout, timeout, timeout, expects_hangs=expects_hang)
    with Evidence(case, lab, replace(limits, confines_test=must_confine_test(case, lab))) as evidence:
        _check_launch(evidence)
        require_runnable_test(evidence)
        if objection := object_to_user_test(evidence):
            return Bug(Kind.NONE, Blame.UNKNOWN, f"the input is not interesting: {objection}")
        bug = _detect(evidence) or _explain_absence(evidence)
        if find_ignored(case):
            bug = replace(bug, reasons=(_TWO_MODELS[case.model], *bug.reasons))
        if not bug.is_reducible:
            return bug
        bug = unset_memory.allow_for_input(evidence, bug)
        depends_on_gcc = bug.blame is Blame.GCC or stage_of(bug) is Stage.SCANNING
        if depends_on_gcc and _is_wrapped(evidence):
            bug = replace(bug, reasons=(*bug.reasons, _WRAPPED))
        limits = bug.limits
        if evidence.build.status is not Status.HUNG:
            limits = replace(limits, build=allow_time(evidence.build.seconds, 10, timeout))
        return replace(
            bug,
            complaints=bug.complaints | validity.find_static_complaints(evidence),
            checks=(*bug.checks, *validity.describe_static_checks(evidence)),
            kept=tuple(
                squeeze(line)
                for line in strip_directives(case).text.split("\n")
                if lab.keep and re.search(lab.keep, line)
            ),
            limits=limits,
        )


def judge(case: Case, bug: Bug, lab: Lab, memcheck: bool = False) -> Verdict:
    """`memcheck` adds Valgrind to the strict checks.  It may take seconds."""
    if bug.kept and Counter(bug.kept) - Counter(map(squeeze, case.text.split("\n"))):
        return Verdict(False, "a line that --keep matches is gone")
    symptom = symptom_of(bug)
    with Evidence(case, lab, bug.limits) as evidence:
        try:
            _check_launch(evidence)
            objection = (
                validity.object_to_complaints(validity.find_static_complaints(evidence), bug)
                or symptom.object_to(evidence, bug)
                or object_to_user_test(evidence)
            )
            return Verdict(False, objection) if objection else _make_slow_checks(evidence, bug, memcheck)
        except MissingTool:
            raise
        except UserError as error:
            return Verdict(False, str(error))


def _make_slow_checks(evidence: Evidence, bug: Bug, memcheck: bool) -> Verdict:
    """For a candidate that has passed all others."""
    if not bug.strict:
        objection, uses = None, unset_memory.check(evidence, bug, memcheck=False)
    else:
        with ThreadPoolExecutor(1) as thread:
            on_host = thread.submit(unset_memory.check, evidence, bug, memcheck)
            objection = symptom_of(bug).confirm(evidence, bug) or object_to_crowded_run(evidence, bug)
        uses = on_host.result()
    if objection:
        return Verdict(False, objection)
    if failed := tuple(name for name, is_used in uses.items() if is_used):
        return Verdict(False, unset_memory.OBJECTION, checks=failed)
    return Verdict(True, case=evidence.case, checks=tuple(uses))


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    """Whether the symptom is there, valid or not.  None if the case cannot be built or run."""
    return symptom_of(bug).shows(evidence, bug)


def _detect(evidence: Evidence) -> Bug | None:
    lab, symptoms = evidence.lab, list_symptoms()
    if lab.kind:
        bug = symptoms[lab.kind].detect(evidence)
        return replace(bug, blame=Blame.UNKNOWN) if bug and bug.blame is Blame.TEST else bug
    for symptom in symptoms.values():
        try:
            bug = symptom.detect(evidence)
        except UserError:
            if lab.test is None:
                raise
            bug = None
        if bug and (bug.is_reducible or lab.test is None):
            return bug
    return None


def _explain_absence(evidence: Evidence) -> Bug:
    case, lab = evidence.case, evidence.lab
    if evidence.build.status is Status.REJECTED:
        if NEEDS_ANOTHER_COMPILER in evidence.build.signature:
            raise MissingTool(f"{case.name}: {evidence.build.signature}")
        errors = [line for line in evidence.build.log.splitlines() if re.search("rror|sorry, ", line)][:5]
        raise UserError(f"{case.name} does not compile:\n" + ("\n".join(errors) or evidence.build.signature))
    absent = f"it shows no {lab.kind} failure" if lab.kind else "it shows no failure"
    if not evidence.is_runnable or (lab.kind and list_symptoms()[lab.kind].stage is not Stage.RUNNING):
        if evidence.is_ptx and not lab.kind and ".entry" in blank_comments(case.text):
            raise UserError(
                f"{case.name} compiles; to run it, add --launch or a line like // launch: {EXAMPLE}"
            )
        return Bug(Kind.NONE, Blame.UNKNOWN, absent)
    outcomes = sample(evidence).outcomes if lab.gpu else []
    failed = next((outcome for outcome in outcomes if not passes(case, outcome)), None)
    if (failed or _needs_no_run(evidence)) and (fault := running.find_test_fault(evidence)):
        findings = evidence.interpretation.findings
        return Bug(Kind.NONE, Blame.TEST, "the test is at fault", reasons=(fault,), findings=findings)
    if not lab.gpu:
        raise NeedsGpu(f"{case.name} needs a GPU: it shows no failure without one, and there is none to use")
    if not any(outcome.launches for outcome in outcomes):
        reason = f"It launches no kernel, so it is untested; it ends with {outcomes[0].describe_end()}."
        return Bug(Kind.NONE, Blame.UNKNOWN, "nothing ran on the GPU", reasons=(reason,), actual=outcomes[0])
    if failed is None:
        return Bug(Kind.NONE, Blame.UNKNOWN, f"{absent}: it passes on the GPU", actual=outcomes[0])
    fails_on_host = not evidence.is_ptx and evidence.host.outcome == failed
    reason = (
        "It fails in the same way on the host."
        if fails_on_host
        else (
            "No other level, build or machine passes it, so nothing holds a reduction to a bug; give --test."
        )
    )
    blame = Blame.TEST if fails_on_host else Blame.UNKNOWN
    summary = f"it fails at every level ({failed.describe_end()})"
    return Bug(Kind.NONE, blame, summary, reasons=(reason,), actual=failed)


def _needs_no_run(evidence: Evidence) -> bool:
    """Whether a fault of the test's own is the verdict even though no failing run was seen."""
    if evidence.lab.gpu:
        return False
    if evidence.is_ptx:
        return True
    # An address that is meant for the device may well be a wild one on the host.
    excused = set() if evidence.case.model is Model.PLAIN else {"bad-pointer"}
    return bool(evidence.host.faults - excused) and not evidence.case.should_fail


def _check_launch(evidence: Evidence) -> None:
    if evidence.is_ptx:
        modules = [parse(module) for module in split_image(evidence.case.text)]
        if evidence.launch:
            kernels = [each for module in modules for each in module.definitions.values() if each.is_kernel]
            check_launch(evidence.launch, kernels)


def _is_wrapped(evidence: Evidence) -> bool:
    return not evidence.is_ptx and evidence.lab.compiler.is_wrapped(evidence.case)
