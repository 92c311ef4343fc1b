"""Turns the best cases into files, and verifies those very bytes."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from interestingness import scratch, text
from interestingness.bug import Blame, Bug, Kind
from interestingness.case import Case, Language
from interestingness.comparison import WRONG_VALUES
from interestingness.dejagnu.directives import with_header
from interestingness.errors import NeedsGpu, UserError, VerificationFailed
from interestingness.evidence import Evidence
from interestingness.interpreter.findings import Severity
from interestingness.lab import Lab
from interestingness.loading import load
from interestingness.operations import choose_cure
from interestingness.verdict import triage
from reducer import store
from reducer.engine.size import size, unit
from reducer.engine.workers import Workers
from reducer.options import Options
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
    bug = triage(kernel, lab, source.limits.is_hasty)
    return replace(bug, blame=Blame.GCC) if source.blame is Blame.GCC and bug.is_reducible else bug


def is_same_in_ptx(bug: Bug, source: Bug) -> bool:
    def faults(each: Bug) -> set[str]:
        return {finding.kind for finding in each.findings if finding.severity is not Severity.HARMLESS}

    if bug.kind is not source.kind or not bug.is_reducible or faults(bug) - faults(source):
        return False
    if bug.kind in (Kind.JIT_CRASH, Kind.INVALID_PTX):
        return bug.signature == source.signature
    if bug.operations and source.operations:
        opcodes = {each.split(".")[0] for each in bug.operations}
        return any(each.split(".")[0] in opcodes for each in choose_cure(source.operations))
    return True


def render_drafts(best: Mapping[str, Case], bug: Bug) -> dict[str, bytes]:
    """The best cases so far.  Only a `result.json` beside them says that they were verified."""
    files: dict[str, bytes] = {}
    for case in best.values():
        files |= _list_files(replace(case, name=name_result(case), text=with_header(case)))
    return files


def verify(draft: Result, lab: Lab) -> Result:
    """Examine the final files afresh in new processes, and then with stock tools alone."""
    from reducer.report.stock import verify_with_stock_tools

    with Workers(2) as fresh:
        source = draft.source and fresh.submit(partial(_finalise, draft.source, lab, None))
        origin = draft.source.bug if draft.source else None
        ptx = draft.ptx and fresh.submit(partial(_finalise, draft.ptx, lab, origin))
        result = replace(draft, source=source.result() if source else None, ptx=ptx.result() if ptx else None)
    checks = verify_with_stock_tools(result, lab)
    main = replace(result.main, bug=replace(result.main.bug, checks=(*result.main.bug.checks, *checks)))
    if not result.source:
        return replace(result, ptx=main)
    return replace(result, source=main, listing="" if result.ptx else _list_ptx(main, lab))


def render(result: Result, lab: Lab, options: Options) -> dict[str, bytes]:
    from reducer.report import files as report

    files = {PTX: text.encode(result.listing)} if result.listing else {}
    for reproducer in filter(None, (result.source, result.ptx)):
        files |= _list_files(reproducer.case)
    files |= report.render(result, lab, options)
    bug = result.main.bug
    sizes = {"original": result.original, "source": result.source, "ptx": result.ptx}
    record = {
        "format": store.FORMAT,
        **describe(bug),
        "complete": result.complete,
        "seconds": round(result.seconds, 3),
        "candidates": result.candidates,
        "sizes": {name: {unit(each.case.language): size(each.case)} for name, each in sizes.items() if each},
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


def _list_files(case: Case) -> dict[str, bytes]:
    return {name: text.encode(content) for name, content in (*case.extra_sources, (case.name, case.text))}


def _finalise(draft: Reproducer, lab: Lab, origin: Bug | None) -> Reproducer:
    """Write the case out as a test, read it back as a user would, and require the same bug of that."""
    from reducer.report.scrub import scrub_case

    lab = ptx_lab(lab, origin) if origin else lab
    preprocess = lab.toolchain.preprocess if lab.toolchain else None
    case = scrub_case(replace(draft.case, name=name_result(draft.case)), preprocess)
    case = case.with_text(with_header(case, _find_expected_output(draft, lab)))
    with scratch.folder() as folder:
        for name, data in _list_files(case).items():
            (folder / name).write_bytes(data)
        case = replace(load(folder / case.name), folder=draft.case.folder)
    try:
        bug = triage_ptx(case, lab, origin) if origin else triage(case, lab, draft.bug.limits.is_hasty)
    except NeedsGpu:
        bug = Bug(Kind.NONE, Blame.UNKNOWN, "it shows no failure")
    if bug.kind is not draft.bug.kind or not bug.is_reducible:
        problem = f"{case.name} is now {bug.kind}, blame {bug.blame}: {bug.summary}"
        if not re.fullmatch(r"[\w .+-]+", draft.case.name, re.A):
            problem += f".  The failure may come from the file's name, {draft.case.name}; try a plainer one"
        raise VerificationFailed(problem)
    if bug.kind in (Kind.ICE, Kind.JIT_CRASH, Kind.INVALID_PTX) and bug.signature != draft.bug.signature:
        raise VerificationFailed(f"{case.name} now fails otherwise: {bug.summary}")
    return Reproducer(case, bug)


def _find_expected_output(draft: Reproducer, lab: Lab) -> bytes | None:
    """A test that only prints a wrong value fails under DejaGnu once `dg-output` names the right one."""
    bug = draft.bug
    if bug.signature != WRONG_VALUES or draft.case.language is Language.PTX:
        return None
    with Evidence(draft.case, lab, replace(bug.limits, host=lab.timeout)) as evidence:
        if bug.runs_on_host:
            return evidence.host.outcome.output if evidence.host.outcome else None
        return evidence.run(bug.passing[0]).output if bug.passing else None


def _list_ptx(source: Reproducer, lab: Lab) -> str:
    from reducer.report.scrub import scrub_case

    with Evidence(source.case, lab, source.bug.limits) as evidence:
        modules = evidence.own_modules if source.bug.kind is not Kind.ICE else []
    return scrub_case(Case(PTX, modules[0], Language.PTX)).text if modules else ""
