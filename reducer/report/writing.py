"""`report.txt`: what was observed, in the order in which a maintainer needs it."""

import re
from dataclasses import dataclass, field
from functools import partial

from interestingness.compilers.build import COMPILER_HANG
from interestingness.compilers.ptxas import find_ptxas
from interestingness.core.case import Language
from interestingness.core.outcome import Ending, name_levels
from interestingness.interpreter.findings import Finding, Severity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame
from interestingness.judging.lab import Lab
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of, symptom_of
from interestingness.ptx.syntax import split_image
from reducer.engine import size
from reducer.report import heading, names, versions
from reducer.report.difference import find_difference
from reducer.report.expectation import is_in_jit
from reducer.report.experiments import Row
from reducer.report.sass import Listing
from reducer.report.script import plan_parts
from reducer.report.scrub import scrub_text
from reducer.report.templating import fill
from reducer.report.trial import Answer, attempt
from reducer.report.twin import Twin
from reducer.result import Reproducer, Result

_MOST_LINES = 100
_MOST_MESSAGE_LINES = 25
_MOST_FINDINGS = 10
_BOILERPLATE = re.compile(r"Please (?:submit|include)|with preprocessed source|See <")
_EXCUSING_FLAGS = ("-fno-strict-aliasing", "-fwrapv")
"""A maintainer closes a report of wrong code that one of these cures."""
_CULPRITS = {
    Blame.JIT: "NVIDIA's PTX compiler",
    Blame.GCC: "GCC",
    Blame.TEST: "the test itself",
    Blame.UNKNOWN: "not established",
}


@dataclass
class Studies:
    experiments: list[Row] = field(default_factory=list)
    twin: Twin | None = None
    sass: list[Listing] = field(default_factory=list)
    releases: list[versions.Release] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def write_report(result: Result, lab: Lab, studies: Studies) -> str:
    main, parts = result.main, plan_parts(result, lab)
    reproducers = list(filter(None, (result.source, result.ptx)))
    operations = (result.ptx.bug.operations if result.ptx else ()) or main.bug.operations
    cures = [row for row in studies.experiments if row.reduced is Answer.PASSES]
    culprit, reasons = _name_culprit(main.bug, cures)
    return fill(
        "report.txt",
        summary=heading.write_summary(main, operations),
        component=heading.choose_component(main),
        keywords=heading.choose_keywords(main),
        version=lab.toolchain.version if lab.toolchain else "unknown",
        cases=[_describe(each, part.commands, lab) for each, part in zip(reproducers, parts, strict=True)],
        culprit=culprit,
        reasons=list(map(scrub_text, reasons)),
        studies=studies,
        has_cures=bool(cures),
        untried=[row.label for row in studies.experiments if row.reduced is Answer.NOT_TRIED],
        unsettled_cures=[row.label for row in cures if row.original not in (Answer.PASSES, Answer.FAILS)],
        shared_cures=[row.label for row in cures if row.original is Answer.PASSES],
        lone_cures=[row.label for row in cures if row.original is Answer.FAILS],
        conclusion=versions.conclude(studies.releases),
        checks=list(dict.fromkeys(scrub_text(check) for each in reproducers for check in each.bug.checks)),
        notes=list(map(scrub_text, (*result.notes, *studies.notes))),
        complete=result.complete,
        sizes=[size.size_with_includes(result.original.case), size.size(main.case)],
        unit=size.unit(main.case.language),
        compiler=lab.toolchain and scrub_text(attempt(lab.toolchain.describe) or "").strip(),
        compiler_name=lab.toolchain and lab.toolchain.name,
        gpu=lab.gpu,
        ptxas=attempt(lambda: find_ptxas().version) if not lab.gpu and is_in_jit(main.bug) else None,
        script=names.SCRIPT,
    )


def _name_culprit(bug: Bug, cures: list[Row]) -> tuple[str, tuple[str, ...]]:
    """With the reasons.  Those are about the input, and experiments on the result may belie them."""
    excuses = " and ".join(row.label for row in cures if row.label in _EXCUSING_FLAGS)
    if not excuses or stage_of(bug) is not Stage.RUNNING:
        return _CULPRITS[bug.blame], bug.reasons
    if bug.blame is Blame.JIT:
        remark = f"It passes with {excuses} too, but as other PTX; the PTX that fails is well defined."
        return _CULPRITS[bug.blame], (*bug.reasons, remark)
    return _CULPRITS[Blame.UNKNOWN], (f"It passes with {excuses}, so the test itself may be at fault.",)


def _describe(reproducer: Reproducer, commands: list[str], lab: Lab) -> dict[str, object]:
    case, bug = reproducer.case, reproducer.bug
    (expected, actual), (right, wrong) = _describe_results(bug), _name_witnesses(bug)
    with Evidence(case, lab, bug.limits) as evidence:
        return {
            "name": case.name,
            "is_ptx": case.language is Language.PTX,
            "listings": [
                (name, _listing(text)) for name, text in ((case.name, case.text), *case.extra_sources)
            ],
            "commands": commands,
            "message": attempt(lambda: _quote_message(evidence, bug)),
            "expected": scrub_text(expected),
            "actual": scrub_text(actual),
            "right": right,
            "wrong": wrong,
            "difference": find_difference(reproducer),
            "findings": [
                (each.severity is Severity.HARMLESS, each, attempt(partial(_quote_line, evidence, each)))
                for each in bug.findings[:_MOST_FINDINGS]
            ],
        }


def _listing(text: str) -> str | None:
    """None for a file that is too large to quote."""
    is_small = text.count("\n") <= _MOST_LINES and len(text) <= 100 * _MOST_LINES and "\0" not in text
    return text.strip("\n") if is_small else None


def _describe_results(bug: Bug) -> tuple[str, str]:
    if stage_of(bug) is Stage.RUNNING and bug.expected and bug.actual:
        if bug.expected.output == bug.actual.output and bug.expected.succeeded and bug.actual.succeeded:
            return "a defined result", bug.summary
        return str(bug.expected), str(bug.actual)
    return "the PTX compiles" if is_in_jit(bug) else symptom_of(bug).expected, bug.summary


def _name_witnesses(bug: Bug) -> tuple[str, str]:
    """Where the expected and the actual result were seen, to follow each in brackets."""
    if stage_of(bug) is not Stage.RUNNING:
        return f" (as at {name_levels(bug.passing)})" if bug.passing and is_in_jit(bug) else "", ""
    right = []
    if bug.passing:
        right.append(f"at JIT {name_levels(bug.passing)}")
    if bug.runs_on_host:
        right.append("on the host")
    if bug.reference_flags:
        right.append(f"with {' '.join(bug.reference_flags)}")
    wrong = f"at JIT {name_levels(bug.failing)}" if bug.failing else "on a PTX interpreter, not on a GPU"
    if bug.failure_rate < 1:
        wrong += f", in {bug.failure_rate:.0%} of the runs"
    return f" (as {' and '.join(right)})" if right else "", f" ({wrong})"


def _quote_message(evidence: Evidence, bug: Bug) -> str:
    if bug.actual and bug.actual.ending is Ending.JIT_ERROR:
        log = bug.actual.detail
    elif (
        stage_of(bug) in (Stage.COMPILING, Stage.LINKING)
        and not bug.failing
        and bug.signature != COMPILER_HANG
    ):
        log = evidence.build.log.replace(f"{evidence.folder}/", "")
    else:
        log = bug.actual.errors.decode(errors="replace") if bug.actual else ""
    lines = [line for line in log.strip().splitlines() if not _BOILERPLATE.match(line)]
    return scrub_text("\n".join(lines[:_MOST_MESSAGE_LINES]))


def _quote_line(evidence: Evidence, finding: Finding) -> str:
    return " ".join(split_image(evidence.build.image)[finding.module].split("\n")[finding.line - 1].split())
