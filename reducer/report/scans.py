"""A failing `dg-final` scan, as stock commands and a line of Tcl."""

from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.compilers.compiler import Compiler
from interestingness.compilers.sources import is_linked
from interestingness.core.case import Model
from interestingness.dejagnu import bodies, scans
from reducer.report.recipe import list_commands
from reducer.result import Reproducer

_STAGES = {"offload-": r"\.(xnvptx-none|mkoffload)\.", "ltrans-": r"\.ltrans[0-9]+\.", "wpa-": r"\.wpa\."}
_MATCHES = "-all -- $env(PATTERN) [read stdin]"


@dataclass(frozen=True)
class ScanCheck:
    glob: str
    stage_option: str
    stage: str
    """The arguments of a `grep` that keeps the names of one compiler's files."""
    pattern: str
    counter: str
    expected: str
    fails_if: str
    """A comparison of `test`, with the count on its left."""
    function: tuple[tuple[str, str], ...] = ()
    """Where one function's code is scanned: the variables that say how to cut it out."""


def find_failing_scan(reproducer: Reproducer) -> scans.Scan:
    assert reproducer.bug.scan
    scan = scans.parse(reproducer.bug.scan.words)
    assert scan
    return scan


def plan_scan(reproducer: Reproducer, toolchain: Compiler) -> tuple[list[list[str]], ScanCheck]:
    """Commands that leave the dumps in the current folder, and how to scan them."""
    case, scan = reproducer.case, find_failing_scan(reproducer)
    stem = Path(case.name).stem
    if is_linked(case) and case.model is not Model.PLAIN and scan.stage:
        commands = list_commands(case, toolchain, f"./{stem}.exe")
        commands[-1].append("-save-temps")
    else:
        commands = list_commands(replace(case, action="compile"), toolchain, f"{stem}.s")
        # nvptx's assembler would write PTX too, but spaced and ordered otherwise.
        commands[-1] = ["-S" if word == "-c" else word for word in commands[-1]]
    pattern = scan.pattern
    function: dict[str, str] = {}
    if scan.body:
        is_ptx = toolchain.writes_ptx(case)
        dialect = bodies.PTX if is_ptx else bodies.HOST
        pattern = scan.body.make_pattern(dialect).replace("\n", r"\n")
        function = {
            "FUNCTION": scan.body.function,
            "START": dialect.start,
            "END": dialect.end,
            "NOISE": dialect.noise,
            "KEPT": scan.body.kept_noise,
        }
    # The suite counts the items of `-inline`, which lists each subexpression too.
    counts_items = scan.wanted and scan.family
    return commands, ScanCheck(
        f"*.[0-9][0-9][0-9]{scan.family[0]}.{scan.dump}" if scan.family else "*.s",
        "-E" if scan.stage else "-vE",
        _STAGES.get(scan.stage, "|".join(_STAGES.values())),
        pattern,
        f"llength [regexp -inline {_MATCHES}]" if counts_items else f"regexp {_MATCHES}",
        f"{'at least 1' if scan.wanted is None else scan.wanted}, for {scan.title}",
        "= 0" if scan.wanted is None else f"!= {scan.wanted}",
        tuple(function.items()),
    )
