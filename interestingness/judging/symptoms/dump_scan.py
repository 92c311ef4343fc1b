"""A `dg-final` scan of a dump or of the assembler file fails.

That a scan fails says little: an empty file lacks every pattern.  So triage lists what holds the test to its
meaning, and every candidate must be held in the same ways:

- the scan passes with the second compiler, if there is one, and then nothing more is asked; otherwise
- a function whose whole body is checked keeps its code, unless the check passes at another -O level;
- a scan that finds too little keeps what it is about, unless it passes at another -O level;
- the test's other scans that pass still pass;
- the promises that allow the optimisation stay, and so does a call that stands in its way;
- where nothing is promised, the scan passes at another -O level, if it did.
"""

import re
from dataclasses import replace
from pathlib import Path

from interestingness.compilers.compiler import Compiler
from interestingness.compilers.sources import is_linked
from interestingness.core.case import Case
from interestingness.core.errors import MissingTool, UserError
from interestingness.dejagnu import bounds, promises, scans, tcl
from interestingness.dejagnu.scans import Scan
from interestingness.judging import scan_subject, validity
from interestingness.judging.bug import Bug, FailedScan
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage, Symptom

KIND = Kind.DUMP_SCAN
_FAMILIES = {"tree": "tree-optimization", "rtl": "rtl-optimization", "ipa": "ipa"}
_WAYS = {-1: "too few matches", 1: "too many matches"}
_LEVELS = ("-O2", "-O3", "-O1", "-Os")
_PLACE = re.compile(r"\[([^\[\]\n]*):(\d+):(\d+)(?: discrim \d+)?\] ")
_NUMBERED = re.compile(r"(%(?:r|ar)|\$L|\.L[A-Z]*)\d+")
_CALL = re.compile(r"^\s*+(?:.* = )?(?!__builtin_GO|(?:if|switch|return)\b)[A-Za-z_][\w.:]* \(.*\);", re.M)


def detect(evidence: Evidence) -> Bug | None:
    failing = [scan for scan in _list_scans(evidence.case) if _excess(evidence, scan)]
    if not failing:
        return None
    scan, lab = failing[0], evidence.lab
    reference_flags: tuple[str, ...] = ()
    if lab.against:
        passing = [each for each in failing if _excess(evidence, each, lab.against) == 0]
        if not passing:
            raise UserError(f"--against: `{scan.title}` fails with {lab.against.name} too")
        scan = passing[0]
    elif not _describe_promises(evidence, scan):
        levels = (level for level in _LEVELS if _excess(_with_flags(evidence, (level,)), scan) == 0)
        reference_flags = tuple(filter(None, [next(levels, None)]))
    failed = _find_holds(evidence, scan, reference_flags)
    if lab.against or reference_flags:
        blame, reason = Blame.GCC, f"The scan passes with {_name_reference(evidence, reference_flags)}."
    else:
        blame, reason = Blame.UNKNOWN, "No compiler is known to pass the scan, so it may ask too much."
    holds = _describe_holds(evidence, failed, reference_flags)
    return Bug(
        KIND,
        blame,
        f"{scan.title} fails: {_explain(evidence, scan)}",
        f"{scans.describe(scan.words)}: {_WAYS[failed.excess]}",
        reasons=(reason,),
        checks=("the host compiler's errors and warnings", *(f"held: {hold}" for hold in holds)),
        complaints=validity.find_syntax_complaints(evidence) | bounds.complaints(evidence.case),
        reference_flags=reference_flags,
        scan=failed,
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    assert bug.scan
    if bug.scan.words not in evidence.case.scans:
        return None
    excess = _excess(evidence, _parse(bug.scan.words))
    return None if excess is None else excess == bug.scan.excess


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    failed = bug.scan
    assert failed
    is_held = failed.passes_elsewhere or failed.code is not None or failed.passing or failed.subject.names
    if failed.excess < 0 and not (is_held or bug.kept or evidence.lab.test):
        raise MissingTool(
            f"{bug.summary}.  An empty file fails it too, so say what must stay: --against CC "
            "(a compiler, or one with flags, that passes it), --keep REGEX, --test CMD, "
            "or another dg-final scan that passes"
        )
    if objection := validity.object_to_complaints(bounds.complaints(evidence.case), bug):
        return objection
    if not shows(evidence, bug):
        return "the scan no longer fails in the same way"
    if objection := _find_lost_hold(evidence, failed, bug.reference_flags):
        return objection
    # A scan that holds nothing would stay in the result, and fail there for no reason.
    needed = [scan for scan in _list_scans(evidence.case) if scan.words in (failed.words, *failed.passing)]
    objection = validity.object_to_syntax(evidence, bug)
    evidence.case = replace(evidence.case, scans=tuple(each.words for each in needed))
    if is_linked(evidence.case) and not any(each.stage for each in needed):
        # Nothing has asked the candidate to link, so the result must not.
        evidence.case = replace(evidence.case, action="compile")
    return objection


def _list_scans(case: Case) -> list[Scan]:
    return [scan for scan in map(scans.parse, case.scans) if scan]


def _explain(evidence: Evidence, scan: Scan) -> str:
    if scan.body:
        is_defined = scan.body.find_code(_read(evidence, scan) or "") is not None
        return "its code is not the expected" if is_defined else "there is no such function"
    wanted = "at least 1" if scan.wanted is None else scan.wanted
    return f"it counts {_count(evidence, scan)}, and wants {wanted}"


def _parse(words: tuple[str, ...]) -> Scan:
    scan = scans.parse(words)
    assert scan, "triage has parsed these words"
    return scan


def _read(evidence: Evidence, scan: Scan, other: Compiler | None = None) -> str | None:
    def dump() -> dict[str, str]:
        # The flags in `--against "gcc -O3"` are meant to win over the test's.
        flags = [
            word for word in (other.driver if other else ()) if word.startswith(("-O", "-f", "--param="))
        ]
        case = replace(evidence.case, flags=(*evidence.case.flags, *flags))
        if not scan.stage:
            # The first compiler writes these, so the test need not link, nor keep its main program.
            case = replace(case, action="compile")
        return (other or evidence.lab.compiler).dumps(case, evidence.make_folder(), evidence.limits.build)

    return scan.pick(evidence.once(("dumps", other, bool(scan.stage)), dump), Path(evidence.case.name).stem)


def _count(evidence: Evidence, scan: Scan, other: Compiler | None = None) -> int | None:
    dump = _read(evidence, scan, other)
    return None if dump is None else evidence.once((scan, other), lambda: scan.count(dump))


def _excess(evidence: Evidence, scan: Scan, other: Compiler | None = None) -> int | None:
    """None if there is no such dump."""
    count = _count(evidence, scan, other)
    return None if count is None else scan.excess(count)


def _with_flags(evidence: Evidence, flags: tuple[str, ...]) -> Evidence:
    case = replace(evidence.case, flags=(*evidence.case.flags, *flags))
    return evidence.once(("flags", flags), lambda: evidence.variant(case))


def _find_holds(evidence: Evidence, scan: Scan, reference_flags: tuple[str, ...]) -> FailedScan:
    against, excess = evidence.lab.against, _excess(evidence, scan)
    assert excess
    failed = FailedScan(scan.words, excess, passes_elsewhere=bool(against or reference_flags))
    if against or (scan.body and reference_flags):
        return failed
    if (code := _find_code(evidence, scan)) is not None:
        # The expected body describes the whole function, so no compiler could pass with another.
        return replace(failed, code=code)
    if excess < 0 and not reference_flags:
        subject = scan_subject.find_subject(evidence.case, scan, _read(evidence, scan) or "")
        failed = replace(failed, subject=subject)
    # An empty file passes a scan for none, too.
    others = [other for other in _list_scans(evidence.case) if other.wanted != 0]
    passing = tuple(other.words for other in others if _excess(evidence, other) == 0)
    return replace(failed, passing=passing, promises=tuple(_describe_promises(evidence, scan)))


def _find_lost_hold(evidence: Evidence, failed: FailedScan, reference_flags: tuple[str, ...]) -> str | None:
    scan, against = _parse(failed.words), evidence.lab.against
    if loss := scan_subject.find_loss(failed.subject, evidence.case, scan, _read(evidence, scan) or ""):
        return loss
    if scan.body and failed.code is not None and _find_code(evidence, scan) != failed.code:
        return f"the code of {scan.body.function} has changed"
    for other in map(_parse, failed.passing):
        if other.words not in evidence.case.scans or _excess(evidence, other) != 0:
            return f"{other.title} no longer passes"
    if failed.passes_elsewhere:
        reference = evidence if against else _with_flags(evidence, reference_flags)
        if _excess(reference, scan, against) != 0:
            return f"the scan no longer passes with {_name_reference(evidence, reference_flags)}"
    if failed.promises and (lost := set(failed.promises).difference(_describe_promises(evidence, scan))):
        return f"it no longer holds that {min(lost)}"
    return None


def _describe_holds(evidence: Evidence, failed: FailedScan, reference_flags: tuple[str, ...]) -> list[str]:
    holds = []
    if failed.passes_elsewhere:
        holds.append(f"the scan passes with {_name_reference(evidence, reference_flags)}")
    if failed.code is not None and (body := _parse(failed.words).body):
        holds.append(f"the code of {body.function} stays as it is")
    holds += scan_subject.describe(failed.subject)
    holds += [f"{_parse(words).title} passes" for words in failed.passing]
    return [*holds, *failed.promises]


def _find_code(evidence: Evidence, scan: Scan) -> str | None:
    """That of the function whose body the scan checks, without the numbers of registers and labels."""
    code = scan.body.find_code(_read(evidence, scan) or "") if scan.body else None
    return None if code is None else _NUMBERED.sub(r"\1", code)


def _name_reference(evidence: Evidence, reference_flags: tuple[str, ...]) -> str:
    against = evidence.lab.against
    return (
        f"{against.name} {against.version}, as given by --against" if against else " ".join(reference_flags)
    )


def _describe_promises(evidence: Evidence, scan: Scan) -> list[str]:
    """Only a match that should have been optimised away leads back to the source."""
    case = evidence.case
    if _excess(evidence, scan) != 1 or not promises.may_promise(case):
        return []
    places = _locate_matches(evidence, scan)
    each = [promises.find_promises(case, match) for match in places]
    everywhere = set.intersection(*each) if each else set()
    holds = [f"`{word}` applies to every match" for word in sorted(everywhere)]
    holds += [f"`{word}` applies to a match" for word in sorted(set().union(*each))]
    # The matches may reach what is promised through a pointer or a callee, or have no place at all.
    anywhere = promises.find_promises(case, None)
    holds += [f"`{word}` is in the file" for word in sorted(anywhere & {"readonly"} if places else anywhere)]
    if holds and _is_past_a_call(evidence, scan):
        holds.append("a call comes before the last match")
    return holds


def _locate_matches(evidence: Evidence, scan: Scan) -> list[list[tuple[int, int]]]:
    """For each match that has them, the lines and columns of the source that it comes from."""
    if scan.family != "tree" or not re.fullmatch(r"[\w-]+", scan.dump):
        return []
    flag = f"-fdump-tree-{scan.dump}-lineno"
    case = (
        evidence.lab.compiler.with_device_flags(evidence.case, [flag]) if scan.stage == "offload-" else None
    )
    marked = _read(_with_flags(evidence, case.flags[-1:] if case else (flag,)), scan) or ""
    plain, lines = _PLACE.sub("", marked), marked.split("\n")
    located = []
    for match in tcl.matches(scan.pattern, plain):
        first = plain.count("\n", 0, match.start())
        marks = _PLACE.findall("\n".join(lines[first : first + match[0].rstrip().count("\n") + 1]))
        located.append(
            [(int(row), int(column)) for file, row, column in marks if file.endswith(evidence.case.name)]
        )
    return [places for places in located if places]


def _is_past_a_call(evidence: Evidence, scan: Scan) -> bool:
    """Whether a call lies between the matches; for a single one, earlier in its function."""
    dump = _read(evidence, scan) or ""
    found = list(tcl.matches(scan.pattern, dump))
    start = found[0].start() if scan.wanted else dump.rfind("\n{\n", 0, found[-1].start())
    return bool(_CALL.search(dump, dump.rfind("\n", 0, max(start, 0)) + 1, found[-1].end()))


def _choose_component(case: Case, bug: Bug) -> str:
    return _FAMILIES.get(_parse(bug.scan.words).family if bug.scan else "", "target")


SYMPTOM = Symptom(
    KIND,
    rank=55,
    stage=Stage.SCANNING,
    detect=detect,
    shows=shows,
    object_to=object_to,
    expected="the scan passes",
    keyword=lambda bug: "missed-optimization",
    component=_choose_component,
)
