"""The command line's grammar.  It imports little, so that `--help` answers at once."""

import argparse
import math
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

from interestingness.judging.kinds import Kind
from reducer.options import Options

KINDS = tuple(kind.value for kind in Kind if kind is not Kind.NONE)
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = 20 * 86400
"""`poll` takes its time-out in 31 bits of milliseconds."""

_OTHER_COMMANDS = """\
other commands (each has its own --help):
  reduce-nvptx check FILE      one verdict and its reasons
  reduce-nvptx script FILE     print an interestingness script for cvise, creduce or shrinkray
  reduce-nvptx batch PATH...   reduce files, folders, or the failures in a DejaGnu .sum or .log
  reduce-nvptx attach DIR      send a result to Bugzilla
  reduce-nvptx doctor          what was found, what is missing, and how to install it

exit status: 0 a verified result; 1 nothing to reduce; 2 bad usage, bad input or a missing tool;
3 an internal error or a failed final verification; 130 and 143 on signals"""


def parse(words: Sequence[str]) -> tuple[argparse.Namespace, Options]:
    """`arguments.command` names the module in this package that does the work."""
    words, flags = (
        (words[: words.index("--")], words[words.index("--") + 1 :]) if "--" in words else (words, [])
    )
    command = words[0] if words and words[0] in _COMMANDS and words[0] != "reduce" else "reduce"
    description, declare = _COMMANDS[command]
    parser = argparse.ArgumentParser(
        prog="reduce-nvptx" + f" {command}" * (command != "reduce"),
        description=description,
        epilog=_OTHER_COMMANDS if command == "reduce" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    declare(parser)
    arguments = parser.parse_intermixed_args(
        words[command != "reduce" :], argparse.Namespace(command=command)
    )
    given = {
        field.name: value
        for field in fields(Options)
        if (value := getattr(arguments, field.name, None)) is not None
    }
    if given.get("kind") == "custom" and "test" not in given:
        parser.error("--kind custom needs --test")
    return arguments, Options(**{"jobs": len(os.sched_getaffinity(0)), **given, "flags": tuple(flags)})


def _declare_reduce(parser: argparse.ArgumentParser) -> None:
    _declare_file(parser)
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, help="for the result (default: NAME.reduced)"
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the release and exit")
    _declare_reduction(parser)


def _declare_check(parser: argparse.ArgumentParser) -> None:
    _declare_file(parser)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")


def _declare_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", type=Path, help="files, folders, .sum or .log files"
    )
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, help="for the results (default: batch.reduced)"
    )
    parser.add_argument(
        "--baseline", metavar="OLD.sum", type=Path, help="take only failures that are not in it"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")
    parser.add_argument("--case-time-limit", metavar="TIME", type=_duration, help="for each case")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    _declare_reduction(parser)
    _declare_verdict(parser)


def _declare_attach(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a result folder")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--bug", metavar="N", type=_count, help="attach to this bug")
    target.add_argument("--new", action="store_true", help="file a new bug")
    parser.add_argument("--yes", action="store_true", help="do not ask before sending")
    parser.add_argument("--dry-run", action="store_true", help="show what would be sent, and send nothing")
    parser.add_argument("--url", help="the Bugzilla (default: GCC's)")


def _declare_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cc", help="examine this compiler")
    parser.add_argument("--device", help="examine these GPUs")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def _declare_file(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"{parser.prog} FILE [options] [-- COMPILER FLAGS]"
    parser.add_argument("file", metavar="FILE", help="C, C++, Fortran or PTX; with --log, a FAIL: line")
    parser.add_argument(
        "--log", type=Path, help="the DejaGnu .log that gives a FAIL: line its file and flags"
    )
    _declare_verdict(parser)


def _declare_reduction(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit", metavar="TIME", type=_duration, help="stop reducing after 90s, 5m, 8h..."
    )
    parser.add_argument(
        "--ptxas-versions",
        metavar="LIST",
        nargs="?",
        const="",
        type=lambda words: tuple(filter(None, words.split(","))),
        help="report on these ptxas releases or paths, such as 12.1,12.4 (without a list: all); may download",
    )


def _declare_verdict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", metavar="N", type=_count, help="verdicts at a time (default: all cores)"
    )
    parser.add_argument(
        "--cc", help="your own GCC: stand-alone or offloading, installed or in its build tree"
    )
    parser.add_argument("--levels", type=_levels, help="the JIT levels to compare (default: 0,4)")
    parser.add_argument("--launch", help="how to run a bare kernel: 'k<<<1, 32>>>(u32[32] = 0, u32 = 5)'")
    parser.add_argument(
        "--test", metavar="CMD", type=_command, help="a further condition; it is given the file"
    )
    parser.add_argument(
        "--kind", metavar="KIND", choices=KINDS, help="look only for one of: " + ", ".join(KINDS)
    )
    parser.add_argument("--keep", metavar="REGEX", type=_pattern, help="keep the lines that match")
    parser.add_argument(
        "--against", metavar="CC", help="the compiler, with any flags, that a dump scan passes with"
    )
    parser.add_argument("--device", help="GPUs by number (0,2) or name (default: all like the first)")
    parser.add_argument("--timeout", metavar="TIME", type=_duration, help="for the first run (default: 60s)")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("reduce-nvptx", version("reduce-nvptx"))
        parser.exit()


def _duration(words: str) -> float:
    parts = re.findall(r"(\d+\.?\d*|\.\d+)([smhd]?)", words)
    seconds = math.fsum(float(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != words or not 0 < seconds <= _LONGEST:
        raise argparse.ArgumentTypeError(f"{words!r} is not a time such as 90s, 5m or 8h, up to 20d")
    return seconds


def _count(word: str) -> int:
    if not (word.isascii() and word.isdigit() and int(word)):
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number above 0")
    return int(word)


def _levels(words: str) -> tuple[int, ...]:
    levels = {word.strip() for word in words.split(",")}
    if len(levels) < 2 or not levels <= set("01234"):
        raise argparse.ArgumentTypeError(f"{words!r} is not two or more levels from 0 to 4, such as 0,4")
    return tuple(sorted(map(int, levels)))


def _pattern(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{pattern!r} is not a regular expression: {error}") from None


def _command(command: str) -> str:
    """The test runs in another folder, so a script of the user's gets its full path."""
    if os.path.isfile(command):
        return shlex.quote(os.path.abspath(command))
    start = re.match(r"\s*((?:(?:ba)?sh|python3?|perl)\s+)?([\w./+-]+)(?=\s|$)", command)
    if start and os.path.isfile(start[2]):
        return f"{start[1] or ''}{shlex.quote(os.path.abspath(start[2]))}{command[start.end() :]}"
    if not command.strip():
        raise argparse.ArgumentTypeError("the command is empty")
    return command.strip()


_COMMANDS: dict[str, tuple[str, Callable[[argparse.ArgumentParser], None]]] = {
    "reduce": (
        "Reduce a test that shows a bug in GCC's nvptx back end or NVIDIA's PTX JIT.",
        _declare_reduce,
    ),
    "check": (
        "Say what is wrong with a test, and who is to blame.  Exits 0 if it shows a bug.",
        _declare_check,
    ),
    "script": ("Print an interestingness script for stock cvise, creduce or shrinkray.", _declare_file),
    "batch": ("Reduce many failures, and group those that are the same bug.", _declare_batch),
    "attach": ("Send a result to Bugzilla.", _declare_attach),
    "doctor": ("Say what was found, what is missing, and how to install it.", _declare_doctor),
}
