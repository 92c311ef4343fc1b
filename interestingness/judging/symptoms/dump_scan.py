"""A `dg-final` scan of a dump or of the assembler file fails.

That a scan fails says little: an empty file lacks every pattern.  So triage lists what holds the test to its
meaning, and every candidate must be held in the same ways:

- the scan passes with the second compiler, if there is one, and then nothing more is asked; otherwise
- a function whose whole body is checked keeps its code, unless the check passes at another -O level;
- the test's other scans that pass still pass;
- the promises that allow the optimisation stay, and so does a call that stands in its way;
- where nothing is promised, the scan passes at another -O level, if it did.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from interestingness.compilers.compiler import Compiler
from interestingness.compilers.sources import is_linked
from interestingness.core import text
from interestingness.core.case import Case
from interestingness.core.errors import MissingTool, UserError
from interestingness.dejagnu import bounds, promises, scans, tcl
from interestingness.dejagnu.scans import Scan
from interestingness.judging import validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptom import Stage, Symptom

KIND = Kind.DUMP_SCAN
_FAMILIES = {"tree": "tree-optimization", "rtl": "rtl-optimization", "ipa": "ipa"}
_HELD = "held: "
_PASSES_ELSEWHERE = f"{_HELD}the scan passes with "
_TOO_FEW, _TOO_MANY = "too few matches", "too many matches"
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
    holds = tuple(_list_holds(evidence, scan, reference_flags))
    if lab.against or reference_flags:
        blame, reason = Blame.GCC, f"The scan passes with {_name_reference(evidence, reference_flags)}."
    else:
        blame, reason = Blame.UNKNOWN, "No compiler is known to pass the scan, so it may ask too much."
    return Bug(
        KIND,
        blame,
        f"{scan.title} fails: {_explain(evidence, scan)}",
        _sign(evidence, scan),
        reasons=(reason,),
        checks=("the host compiler's errors and warnings", *holds),
        complaints=validity.find_syntax_complaints(evidence) | bounds.complaints(evidence.case),
        reference_flags=reference_flags,
        limits=evidence.limits,
    )


def shows(evidence: Evidence, bug: Bug) -> bool | None:
    scan = _find_scan(evidence.case, bug)
    if scan is None or _count(evidence, scan) is None:
        return None
    return _sign(evidence, scan) == bug.signature


def object_to(evidence: Evidence, bug: Bug) -> str | None:
    required = {check for check in bug.checks if check.startswith(_HELD)}
    if bug.signature.endswith(_TOO_FEW) and not (required or bug.kept or evidence.lab.test):
        raise MissingTool(
            f"{bug.summary}.  An empty file fails it too, so say what must stay: --against CC "
            "(a compiler, or one with flags, that passes it), --keep REGEX, --test CMD, "
            "or another dg-final scan that passes"
        )
    if objection := validity.object_to_complaints(bounds.complaints(evidence.case), bug):
        return objection
    scan = _find_scan(evidence.case, bug)
    if scan is None or not shows(evidence, bug):
        return "the scan no longer fails in the same way"
    if lost := required.difference(_list_holds(evidence, scan, bug.reference_flags)):
        return f"it is no longer {min(lost)}"
    # A scan that holds nothing would stay in the result, and fail there for no reason.
    needed = [s for s in _list_scans(evidence.case) if s == scan or _describe_passing(s) in required]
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


def _find_scan(case: Case, bug: Bug) -> Scan | None:
    named = bug.signature.rpartition(": ")[0]
    return next((scan for scan in _list_scans(case) if scans.describe(scan.words) == named), None)


def _sign(evidence: Evidence, scan: Scan) -> str:
    ways = {-1: _TOO_FEW, 1: _TOO_MANY}
    return f"{scans.describe(scan.words)}: {ways.get(_excess(evidence, scan) or 0, 'passes')}"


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


def _list_holds(evidence: Evidence, scan: Scan, reference_flags: tuple[str, ...]) -> Iterator[str]:
    against = evidence.lab.against
    if against or reference_flags:
        reference = evidence if against else _with_flags(evidence, reference_flags)
        if _excess(reference, scan, against) == 0:
            yield _PASSES_ELSEWHERE + _name_reference(evidence, reference_flags)
    if against or (scan.body and reference_flags):
        return
    if scan.body and (code := scan.body.find_code(_read(evidence, scan) or "")) is not None:
        # The expected body describes the whole function, so no compiler could pass with another.
        checksum = zlib.crc32(text.encode(_NUMBERED.sub(r"\1", code)))
        yield f"{_HELD}the code of {scan.body.function} stays as it is (CRC {checksum:08x})"
        return
    for other in _list_scans(evidence.case):
        # An empty file passes a scan for none, too.
        if other.wanted != 0 and _excess(evidence, other) == 0:
            yield _describe_passing(other)
    yield from _describe_promises(evidence, scan)


def _name_reference(evidence: Evidence, reference_flags: tuple[str, ...]) -> str:
    against = evidence.lab.against
    return (
        f"{against.name} {against.version}, as given by --against" if against else " ".join(reference_flags)
    )


def _describe_passing(scan: Scan) -> str:
    return f"{_HELD}{scan.title} passes"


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
    return [_HELD + hold for hold in holds]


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
    scan = _find_scan(case, bug)
    return _FAMILIES.get(scan.family if scan else "", "target")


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
