"""Turns the best cases into files, and has stock tools check those very bytes."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.dejagnu.directives import with_header
from interestingness.interpreter.findings import Severity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame
from interestingness.judging.lab import Lab
from interestingness.judging.sameness import Fingerprint, Likeness
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import compare, stage_of
from interestingness.judging.verdict import triage
from reducer.engine.size import size, size_with_includes, unit
from reducer.pipeline import store
from reducer.result import Reproducer, Result

STEM = "reduced"
PTX = f"{STEM}.ptx"


def name_result(case: Case) -> str:
    return PTX if case.language is Language.PTX else STEM + case.suffix


def refuse_to_overwrite(case: Case, folder: Path) -> None:
    inputs = {case.name, *(name for name, _ in case.extra_sources)}
    outputs = {name_result(case), PTX, "reproduce.c", *(name for name, _ in case.extra_sources)}
    if inputs & outputs and os.path.isdir(case.folder) and folder.samefile(case.folder):
        raise UserError(f"the result would replace the input in {folder}; name another folder with -o")


def ptx_lab(lab: Lab, source: Bug) -> Lab:
    """The conditions on the source do not apply to its PTX, but its kind of failure does."""
    return Lab(gpu=lab.gpu, levels=lab.levels, timeout=lab.timeout, kind=source.kind)


def triage_ptx(kernel: Case, lab: Lab, source: Bug) -> Bug:
    """What is wrong with PTX that GCC made from valid source is GCC's doing, not the test's."""
    bug = triage(kernel, lab, source.limits.expects_hangs)
    return replace(bug, blame=Blame.GCC) if source.blame is Blame.GCC and bug.is_reducible else bug


def is_same_in_ptx(bug: Bug, source: Bug) -> bool:
    def faults(each: Bug) -> set[str]:
        return {finding.kind for finding in each.findings if finding.severity is not Severity.HARMLESS}

    if not bug.is_reducible or faults(bug) - faults(source):
        return False
    return compare(Fingerprint.of(bug), Fingerprint.of(source)) is not Likeness.DIFFERENT


def render_drafts(best: Mapping[str, Case]) -> dict[str, bytes]:
    """The best cases so far.  Only a `result.json` beside them says that they were verified."""
    files: dict[str, bytes] = {}
    for case in best.values():
        files |= list_files(replace(case, name=name_result(case), text=with_header(case)))
    return files


def verify(result: Result, lab: Lab) -> Result:
    """Have stock tools alone show the bug in the examined files."""
    from reducer.report.stock import verify_with_stock_tools

    checks = dict.fromkeys((*result.main.bug.checks, *verify_with_stock_tools(result, lab)))
    main = replace(result.main, bug=replace(result.main.bug, checks=tuple(checks)))
    if not result.source:
        return replace(result, ptx=main)
    return replace(result, source=main, listing="" if result.ptx else _list_ptx(main, lab))


def render(result: Result, report: Mapping[str, bytes]) -> dict[str, bytes]:
    """All the files, with the `result.json` that vouches for them."""
    files = {PTX: text.encode(result.listing)} if result.listing else {}
    for reproducer in filter(None, (result.source, result.ptx)):
        files |= list_files(reproducer.case)
    files |= report
    bug = result.main.bug
    sizes = {"original": {unit(result.original.case.language): size_with_includes(result.original.case)}}
    for name, each in (("source", result.source), ("ptx", result.ptx)):
        if each:
            sizes[name] = {unit(each.case.language): size(each.case)}
    record = {
        "format": store.FORMAT,
        **describe(bug),
        "complete": result.complete,
        "seconds": round(result.seconds, 3),
        "candidates": result.candidates,
        "sizes": sizes,
        "history": result.history,
        "notes": result.notes,
        "files": {name: store.digest(data) for name, data in files.items()},
    }
    return {**files, store.RESULT: (json.dumps(record, indent=1) + "\n").encode()}


def describe(bug: Bug) -> dict[str, object]:
    """What `result.json` and `check --json` say of a bug."""
    return {
        "kind": bug.kind,
        "blame": bug.blame,
        "summary": bug.summary,
        "signature": bug.signature,
        "reasons": bug.reasons,
        "checks": bug.checks,
        "passing": bug.passing,
        "failing": bug.failing,
        "operations": bug.operations,
        "failure_rate": bug.failure_rate,
        "findings": [f"{finding.severity}: {finding}" for finding in bug.findings],
    }


def list_files(case: Case) -> dict[str, bytes]:
    return {name: text.encode(content) for name, content in (*case.extra_sources, (case.name, case.text))}


def _list_ptx(source: Reproducer, lab: Lab) -> str:
    from reducer.report.scrub import scrub_case

    with Evidence(source.case, lab, source.bug.limits) as evidence:
        modules = evidence.own_modules if stage_of(source.bug) is not Stage.COMPILING else []
    return scrub_case(Case(PTX, modules[0], Language.PTX)).text if modules else ""
