"""The failures in a DejaGnu .sum or .log, each with its file and its exact flags."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.core import text as texts
from interestingness.core.case import Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import suite
from interestingness.inputs import commands, loading
from interestingness.inputs.probes import Harness
from interestingness.inputs.reading import Reading

_NAME = re.compile(r"(.+)\.(?:sum|log)(\.sep)?", re.S)
"""Each job of a parallel run leaves a pair of `.sep` files."""
_BOARD = re.compile(r"Running target (\S[^\0]*)")
_RESULT = re.compile(r"(?:FAIL|XPASS|UNRESOLVED): ([^\s\0]+?),?(?:\s+([^\0]*))?")
_ANY_RESULT = re.compile(r"(?:X?PASS|[XK]?FAIL|UNRESOLVED|UNSUPPORTED|UNTESTED): |\s*=== .* ===$")
_SCRIPT = re.compile(r"Running ([^\0]+\.exp) \.\.\.")
_COMMAND = re.compile(r"Executing on \w+: ([^\0]*)\(timeout = \d+\)")
_SETTING = re.compile(r"Setting ((?:G?OMP|G?OACC|ACC)_\w+) to ([^\0]*)")
_WORDING = re.compile(
    r"\s(?:\(|scan-|check-function-bodies|execution\b|output pattern|compilation failed|at line)"
)
_UNSTABLE = re.compile(r"(?<=internal compiler error).*|(?<=line )\d+")
_OTHER_DEVICE = re.compile(r"-foffload=(?:disable|amdgcn[\w-]*|hsa)|-DACC_DEVICE_TYPE_(?!nvidia)\w+=1")
_OTHER_DEVICES_SCAN = re.compile(r" scan-(?!nvptx)[\w-]+-offload-(?:tree|rtl|ipa)-dump")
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
    board: tuple[str, ...] = ()
    """The flags of its board or multilib."""

    def make_harness(self, cc: str | None) -> Harness:
        return Harness(cc, self.compiler, self.board)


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
    board: str
    """With its variations, as in `unix/-m32`; empty where the log names none."""
    line: str
    test: str
    script: str
    """The .exp file that ran it."""
    source: str | None
    variant: Variant


def is_log(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def failures(path: Path, baseline: Path | None = None) -> list[Failure]:
    """The tests that failed, less those results that `baseline` has too for the same board.

    The .sum says what failed and the .log how it was built; either is looked for beside the other.
    """
    summary, log = _name_pair(path)
    records = list(_records(path))
    if path == summary and log.is_file():
        logged = {(record.board, record.line): record for record in _records(log)}
        records = [logged.get((record.board, record.line), record) for record in records]
    elif path == log and summary.is_file():
        # A test's own output may look like a result.
        listed = {(record.board, record.line) for record in _records(summary)}
        records = [record for record in records if (record.board, record.line) in listed]
    known: dict[str, set[str]] = {}
    for record in _records(baseline) if baseline else ():
        known.setdefault(_UNSTABLE.sub("", record.line), set()).add(record.board)

    def is_new(record: _Record) -> bool:
        boards = known.get(_UNSTABLE.sub("", record.line), set())
        # Lines that were cut out of a .sum name no board, and stand for any.
        return not any(board == record.board or "" in (board, record.board) for board in boards)

    return _gather(list(filter(is_new, records)), path)


def failure_for(fail_line: str, log: Path) -> Failure:
    """The failure on nvptx behind one line, or behind the start of one that ends at a word."""
    wanted = " ".join(fail_line.split())
    if (full := _name_pair(log)[1]).is_file():
        log = full
    found = _gather([record for record in _records(log) if f"{record.line} ".startswith(f"{wanted} ")], log)
    if len(found) != 1:
        raise UserError(f"{log} has {'several tests' if found else 'no line'} like {wanted!r}")
    if not found[0].variants:
        raise UserError(f"{found[0].test} failed for another device than nvptx")
    return found[0]


def read(failure: Failure, variant: Variant, flags: Sequence[str] = (), cc: str | None = None) -> Reading:
    """The test as it was built.  The user's `flags` come last."""
    if failure.path is None:
        raise UserError(f"cannot find {failure.test}; run this in the suite's folder, which holds it")
    harness = variant.make_harness(cc)
    is_c_as_cxx = variant.as_cxx and loading.find_language(failure.path.name) is Language.C
    if is_c_as_cxx:
        harness = replace(harness, language=Language.CXX)
    # A command holds the test's own -m flags too, which the suite's probes did not get.
    named = [flag for flag in variant.flags if not (variant.exact and flag.startswith("-m"))]
    reading = loading.read(failure.path, (*named, *flags), harness=harness)
    case = reading.case
    if variant.exact:
        includes = [flag for flag in case.flags if flag.startswith("-I") and flag not in variant.flags]
        includes = [flag for flag in includes if flag not in flags]
        case = replace(case, flags=suite.apply_refusals((*includes, *variant.flags, *flags)))
    if is_c_as_cxx:
        case = replace(case, name=f"{failure.path.stem}.C")
    environment = tuple(dict((*case.environment, *variant.environment)).items())
    # DejaGnu did report it, whatever its comments say.
    return replace(reading, case=replace(case, environment=environment), exemption=None)


def _name_pair(path: Path) -> tuple[Path, Path]:
    """The .sum and the .log of the run that `path` belongs to."""
    name = _NAME.fullmatch(path.name)
    if name is None:
        return path, path
    summary, log = (path.with_name(f"{name[1]}.{kind}{name[2] or ''}") for kind in ("sum", "log"))
    return summary, log


def _list_board_flags(board: str) -> tuple[str, ...]:
    """A variation is some flags, a board's setting such as `gdb:a=b`, or a flag without its `-m`."""
    flags: list[str] = []
    for variation in map(str.strip, board.split("/")[1:]):
        if variation.startswith("-"):
            flags += variation.split()
        elif variation and not variation.startswith("gdb"):
            flags.append(f"-m{variation}")
    return commands.own_flags(flags)


def _lines(path: Path) -> Iterator[str]:
    """Logs run to gigabytes, so they are never held whole."""
    try:
        with path.open("rb") as stream:
            while line := stream.readline(_LONGEST_LINE):
                yield texts.decode(line).rstrip()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def _records(path: Path) -> Iterator[_Record]:
    board, script, is_dejagnu = "", "", False
    recent: deque[str] = deque(maxlen=_COMMANDS_KEPT)
    settings: dict[str, str] = {}
    for line in _lines(path):
        is_dejagnu = is_dejagnu or bool(_ANY_RESULT.match(line))
        if command := _COMMAND.fullmatch(line):
            recent.append(command[1])
            settings.clear()
        elif setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2]
        elif target := _BOARD.fullmatch(line):
            board = target[1]
            recent.clear()
        elif started := _SCRIPT.fullmatch(line):
            script = started[1]
            recent.clear()
        elif result := _RESULT.fullmatch(line):
            test, line = result[1], " ".join(line.split())
            parsed = (commands.parse(command, test, path.parent) for command in reversed(recent))
            if built := next(filter(None, parsed), None):
                variant = Variant(built.flags, True, built.as_cxx, tuple(settings.items()), built.compiler)
            else:
                named = _WORDING.split(f" {result[2] or ''}")[0].split()
                variant = Variant(commands.own_flags(named), as_cxx=test.partition("/")[0].endswith("++"))
            variant = replace(variant, board=_list_board_flags(board))
            yield _Record(board, line, test, script, built.source if built else None, variant)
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
            tuple(sorted(dict.fromkeys(r.variant for r in same if _is_for_nvptx(r)), key=_plainness)),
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


def _is_for_nvptx(record: _Record) -> bool:
    flags = (*record.variant.board, *record.variant.flags)
    return not any(map(_OTHER_DEVICE.fullmatch, flags)) and not _OTHER_DEVICES_SCAN.search(record.line)


def _plainness(variant: Variant) -> tuple[bool, int, bool]:
    """Optimised code is the shorter, and so the quicker to reduce."""
    return variant.as_cxx, len({*variant.board, *variant.flags}), "-O0" in variant.flags
