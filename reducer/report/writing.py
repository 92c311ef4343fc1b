"""`report.txt`: what was observed, in the order in which a maintainer needs it."""

import re
from dataclasses import dataclass, field
from functools import partial

from interestingness.bug import Blame, Bug, Kind
from interestingness.case import Language
from interestingness.evidence import Evidence
from interestingness.interpreter.findings import Finding, Severity
from interestingness.lab import Lab
from interestingness.outcome import Ending, name_levels
from interestingness.ptx.syntax import split_image
from interestingness.symptoms.ice import COMPILER_HANG
from interestingness.toolchain.ptxas import find_ptxas
from reducer.engine import size
from reducer.report import heading, names, versions
from reducer.report.difference import find_difference
from reducer.report.expectation import RUN_KINDS, is_in_jit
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
    return fill(
        "report.txt",
        summary=heading.write_summary(main, operations),
        component=heading.choose_component(main),
        keywords=heading.choose_keywords(main),
        version=lab.toolchain.version if lab.toolchain else "unknown",
        cases=[_describe(each, part.commands, lab) for each, part in zip(reproducers, parts, strict=True)],
        culprit=_CULPRITS[main.bug.blame],
        reasons=list(map(scrub_text, main.bug.reasons)),
        studies=studies,
        has_cures=bool(cures),
        shared_cures=[row.label for row in cures if row.original is Answer.PASSES],
        lone_cures=[row.label for row in cures if row.original is Answer.FAILS],
        conclusion=versions.conclude(studies.releases),
        checks=list(dict.fromkeys(scrub_text(check) for each in reproducers for check in each.bug.checks)),
        notes=list(map(scrub_text, (*result.notes, *studies.notes))),
        complete=result.complete,
        sizes=[size.size(each.case) for each in (result.original, main)],
        unit=size.unit(main.case.language),
        compiler=lab.toolchain and scrub_text(attempt(lab.toolchain.describe) or "").strip(),
        compiler_name=lab.toolchain and lab.toolchain.name,
        gpu=lab.gpu,
        ptxas=attempt(lambda: find_ptxas().version) if not lab.gpu and is_in_jit(main.bug) else None,
        script=names.SCRIPT,
    )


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
    if bug.kind in RUN_KINDS and bug.expected and bug.actual:
        if bug.expected.output == bug.actual.output and bug.expected.succeeded and bug.actual.succeeded:
            return "a defined result", bug.summary
        return str(bug.expected), str(bug.actual)
    expected = {Kind.DUMP_SCAN: "the scan passes", Kind.CUSTOM: "that command fails"}
    return "the PTX compiles" if is_in_jit(bug) else expected.get(bug.kind, "it builds"), bug.summary


def _name_witnesses(bug: Bug) -> tuple[str, str]:
    """Where the expected and the actual result were seen, to follow each in brackets."""
    if bug.kind not in RUN_KINDS:
        return f" (as at {name_levels(bug.passing)})" * bool(bug.passing and is_in_jit(bug)), ""
    right = [f"at JIT {name_levels(bug.passing)}"] * bool(bug.passing) + ["on the host"] * bug.runs_on_host
    right += [f"with {' '.join(bug.reference_flags)}"] * bool(bug.reference_flags)
    wrong = f"at JIT {name_levels(bug.failing)}" if bug.failing else "on a PTX interpreter, not on a GPU"
    wrong += f", in {bug.failure_rate:.0%} of the runs" * (bug.failure_rate < 1)
    return f" (as {' and '.join(right)})" * bool(right), f" ({wrong})"


def _quote_message(evidence: Evidence, bug: Bug) -> str:
    if bug.actual and bug.actual.ending is Ending.JIT_ERROR:
        log = bug.actual.detail
    elif (
        bug.kind in (Kind.ICE, Kind.REJECTS_VALID, Kind.LINK_ERROR)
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
