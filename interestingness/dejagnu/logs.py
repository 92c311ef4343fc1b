"""The failures in a DejaGnu .sum or .log, each with its file and its exact flags."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness import loading
from interestingness import text as texts
from interestingness.case import Case, Language
from interestingness.dejagnu import commands, suite
from interestingness.errors import UserError
from interestingness.toolchain.find import find_toolchain

SUFFIXES = (".sum", ".log")

_RESULT = re.compile(r"(?:FAIL|XPASS|UNRESOLVED): ([^\s\0]+?),?(?:\s+([^\0]*))?")
_ANY_RESULT = re.compile(r"(?:X?PASS|[XK]?FAIL|UNRESOLVED|UNSUPPORTED|UNTESTED): |\s*=== .* ===$")
_SCRIPT = re.compile(r"Running ([^\0]+\.exp) \.\.\.")
_COMMAND = re.compile(r"Executing on \w+: ([^\0]*)\(timeout = \d+\)")
_SETTING = re.compile(r"Setting ((?:G?OMP|G?OACC|ACC)_\w+) to ([^\0]*)")
_WORDING = re.compile(r"\s(?:\(|scan-|execution\b|output pattern|compilation failed|at line)")
_UNSTABLE = re.compile(r"(?<=internal compiler error).*|(?<=line )\d+")
_OTHER_DEVICE = re.compile(r"-foffload=(?:disable|amdgcn[\w-]*|hsa)|-DACC_DEVICE_TYPE_(?!nvidia)\w+=1")
_LONGEST_LINE = 1 << 16
_COMMANDS_KEPT = 64
"""Probes of the target may run between a test's command and its result."""


@dataclass(frozen=True)
class Variant:
    """One way in which a test was built."""

    flags: tuple[str, ...]
    exact: bool = False
    """Whether `flags` are all of them, as in a .log; a .sum names only those that vary."""
    as_cxx: bool = False
    environment: tuple[tuple[str, str], ...] = ()
    compiler: str | None = None


@dataclass(frozen=True)
class Failure:
    """One test, however many of its lines failed."""

    test: str
    path: Path | None
    """None where the file is not on this machine."""
    variants: tuple[Variant, ...]
    """Those that failed for nvptx, the plainest first.  Empty if it failed only for other devices."""
    lines: tuple[str, ...]


@dataclass(frozen=True)
class _Record:
    line: str
    test: str
    script: str
    """The .exp file that ran it."""
    source: str | None
    variant: Variant


def failures(path: Path, baseline: Path | None = None) -> list[Failure]:
    """The tests that failed, less those results that `baseline` has too.

    The .sum says what failed and the .log how it was built; either is looked for beside the other.
    """
    summary, log = path.with_suffix(".sum"), path.with_suffix(".log")
    records = list(_records(path))
    if path == summary and log.is_file():
        logged = {record.line: record for record in _records(log)}
        records = [logged.get(record.line, record) for record in records]
    elif path == log and summary.is_file():
        # A test's own output may look like a result.
        listed = {record.line for record in _records(summary)}
        records = [record for record in records if record.line in listed]
    known = {_UNSTABLE.sub("", record.line) for record in _records(baseline)} if baseline else set()
    return _gather([record for record in records if _UNSTABLE.sub("", record.line) not in known], path)


def failure_for(fail_line: str, log: Path) -> Failure:
    """The failure behind one line, or behind the start of one that ends at a word."""
    wanted = " ".join(fail_line.split())
    if log.suffix == ".sum" and log.with_suffix(".log").is_file():
        log = log.with_suffix(".log")
    found = _gather([record for record in _records(log) if f"{record.line} ".startswith(f"{wanted} ")], log)
    if len(found) != 1:
        raise UserError(f"{log} has {'several tests' if found else 'no line'} like {wanted!r}")
    return found[0]


def case_for(fail_line: str, log: Path, flags: Sequence[str] = ()) -> Case:
    """The test behind one `FAIL:` line, as it was built.  The user's `flags` come last."""
    failure = failure_for(fail_line, log)
    if not failure.variants:
        raise UserError(f"{failure.test} failed for another device than nvptx")
    return load(failure, failure.variants[0], flags)


def choose_compiler(logged: str | None, case: Case) -> str | None:
    """The compiler that the test failed with, if it is still here and can build the case for nvptx."""
    try:
        return logged if logged and find_toolchain(case, logged) else None
    except UserError:
        return None


def load(failure: Failure, variant: Variant, flags: Sequence[str] = ()) -> Case:
    if failure.path is None:
        raise UserError(f"cannot find {failure.test}; run this in the suite's folder, which holds it")
    case = loading.load(failure.path, (*variant.flags, *flags))
    if variant.exact:
        includes = [flag for flag in case.flags if flag.startswith("-I") and flag not in variant.flags]
        includes = [flag for flag in includes if flag not in flags]
        case = replace(case, flags=suite.apply_refusals((*includes, *variant.flags, *flags)))
    if variant.as_cxx and case.language is Language.C:
        case = replace(case, language=Language.CXX, name=f"{failure.path.stem}.C")
    return replace(case, environment=tuple(dict((*case.environment, *variant.environment)).items()))


def _lines(path: Path) -> Iterator[str]:
    """Logs run to gigabytes, so they are never held whole."""
    try:
        with path.open("rb") as stream:
            while line := stream.readline(_LONGEST_LINE):
                yield texts.decode(line).rstrip()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def _records(path: Path) -> Iterator[_Record]:
    script, is_dejagnu = "", False
    recent: deque[str] = deque(maxlen=_COMMANDS_KEPT)
    settings: dict[str, str] = {}
    for line in _lines(path):
        is_dejagnu = is_dejagnu or bool(_ANY_RESULT.match(line))
        if command := _COMMAND.fullmatch(line):
            recent.append(command[1])
            settings.clear()
        elif setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2]
        elif started := _SCRIPT.fullmatch(line):
            script = started[1]
            recent.clear()
        elif result := _RESULT.fullmatch(line):
            test, line = result[1], " ".join(line.split())
            parsed = (commands.parse(command, test, path.parent) for command in reversed(recent))
            if built := next(filter(None, parsed), None):
                variant = Variant(built.flags, True, built.as_cxx, tuple(settings.items()), built.compiler)
                yield _Record(line, test, script, built.source, variant)
            else:
                named = _WORDING.split(f" {result[2] or ''}")[0].split()
                as_cxx = test.partition("/")[0].endswith("++")
                yield _Record(line, test, script, None, Variant(commands.own_flags(named), as_cxx=as_cxx))
    if not is_dejagnu:
        raise UserError(f"{path} holds no DejaGnu results")


def _gather(records: Sequence[_Record], log: Path) -> list[Failure]:
    tests: dict[Path | str, list[_Record]] = {}
    for record in records:
        tests.setdefault(_locate(record, log) or record.test, []).append(record)
    return [
        Failure(
            os.path.normpath(same[0].test),
            place if isinstance(place, Path) else None,
            tuple(sorted(filter(_is_for_nvptx, dict.fromkeys(r.variant for r in same)), key=_plainness)),
            tuple(dict.fromkeys(record.line for record in same)),
        )
        for place, same in tests.items()
    ]


def _locate(record: _Record, log: Path) -> Path | None:
    """Where the log says, or else by its name in the suite, since a log may come from another machine."""
    home = Path(os.path.abspath(log.parent))
    roots = [*((home / record.script).parents if record.script else ()), home, *home.parents, Path.cwd()]
    places = [home / record.source] if record.source else []
    places += [root / record.test for root in roots]
    return next((Path(os.path.normpath(place)) for place in places if os.path.isfile(place)), None)


def _is_for_nvptx(variant: Variant) -> bool:
    return not any(map(_OTHER_DEVICE.fullmatch, variant.flags))


def _plainness(variant: Variant) -> tuple[bool, int, bool]:
    """Optimised code is the shorter, and so the quicker to reduce."""
    return variant.as_cxx, len(variant.flags), "-O0" in variant.flags
