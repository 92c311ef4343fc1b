"""Finds a test's `dg-` comments, strips them, and writes a `Case` back as a test.

Invariant: loading `with_header(case)` from the case's folder, and stripping it, gives `case` again;
where the suite would add an -O level, the header spells out -O0.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from interestingness.core import text as texts
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import bodies, scans, suite, tcl

_OPENING = re.compile(r"\{[ \t]++(dg-[-a-z0-9_]++)(?=[ \t])")
_EMPTY_COMMENT = {
    Language.FORTRAN: re.compile(r"^[cC*]\s*+$|!++\s*+$|/\*\s*+\*/"),
    Language.C: re.compile(r"/\*\s*+\*/|//\s*+$"),
}


@dataclass(frozen=True)
class Directive:
    name: str
    arguments: str
    """As Tcl text."""
    line: int

    @property
    def words(self) -> list[str]:
        try:
            return tcl.words(self.arguments)
        except UserError as error:
            raise UserError(f"line {self.line}: {self.name}: {error}") from error


def find_directives(text: str) -> list[Directive]:
    return [
        Directive(name, line[start + 1 : end - 1].lstrip().removeprefix(name), number)
        for number, line in enumerate(text.split("\n"), 1)
        if "dg-" in line
        for name, start, end in _spans(line)
    ]


def _spans(line: str) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each directive in a line."""
    position = 0
    while opening := _OPENING.search(line, position):
        position = tcl.closing_brace(line, opening.start()) or line.rfind("}") + 1
        if position <= opening.start():
            return
        yield opening[1], opening.start(), position


def strip_directives(case: Case) -> Case:
    """Drop the `dg-` comments; the fields hold what they said."""
    if case.language is Language.PTX or "dg-" not in case.text:
        return case
    empty_comment = _EMPTY_COMMENT.get(case.language, _EMPTY_COMMENT[Language.C])
    lines: list[str] = []
    for line in _strip_bodies(case.text).split("\n"):
        spans = list(_spans(line))
        for _, start, end in reversed(spans):
            line = line[:start] + line[end:]
        if spans:
            line = empty_comment.sub(" ", line).rstrip()
        ends_a_macro = lines and lines[-1].rstrip().endswith("\\")
        if line or not spans or ends_a_macro:
            lines.append(line)
    return case.with_text("\n".join(lines))


def _strip_bodies(text: str) -> str:
    for directive in find_directives(text) if bodies.COMMAND in text else ():
        # A candidate from another reducer may hold half a directive.
        with contextlib.suppress(UserError, ValueError):
            command, prefix, terminator, *_ = tcl.words(" ".join(directive.words[:1]))
            if directive.name == "dg-final" and command == bodies.COMMAND and prefix:
                text = bodies.strip(text, prefix, terminator)
    return text


def with_header(case: Case, expected_output: bytes | None = None) -> str:
    """The text as a DejaGnu test.  Given `expected_output`, the test checks for just that."""
    if case.language is Language.PTX:
        return case.text
    text = strip_directives(case).text
    everything = "\n".join((text, *(source for _, source in case.extra_sources)))
    unwanted = suite.supplied_flags(everything, case.language, case.flags, Path(case.folder))
    refusals = [suite.REFUSALS[flag] for flag in unwanted]
    level = ["-O0"] if suite.varies_levels(Path(case.folder)) and not suite.has_level(case.flags) else []
    lines = [f"dg-do {case.action}", f"dg-options {tcl.quote(tcl.join((*level, *case.flags, *refusals)))}"]
    if case.extra_sources:
        names = tuple(name for name, _ in case.extra_sources)
        lines.append(f"dg-additional-sources {tcl.quote(tcl.join(names))}")
    lines += [f"dg-set-target-env-var {tcl.join((n,))} {tcl.quote(value)}" for n, value in case.environment]
    if case.should_fail:
        lines.append('dg-shouldfail ""')
    pattern = case.output_pattern if expected_output is None else _pattern_of(expected_output)
    if pattern is not None:
        lines.append(f"dg-output {tcl.quote(pattern)}")
    finals = [scans.describe(scan) for scan in case.scans if not bodies.parse(scan)]
    commands, comments = bodies.write(list(filter(None, map(bodies.parse, case.scans))), text, case.language)
    lines += [f"dg-final {{ {command} }}" for command in (*finals, *commands)]
    # A `!` in the first column is a comment in fixed form too.
    style = {Language.C: "/* {{ {} }} */\n", Language.CXX: "// {{ {} }}\n", Language.FORTRAN: "! {{ {} }}\n"}
    return "".join(map(style[case.language].format, lines)) + comments + text


def _pattern_of(output: bytes) -> str:
    """DejaGnu reads a program through a terminal, which may turn each newline into two characters."""
    lines = texts.decode(output).rstrip("\r\n").split("\n")
    return "^" + r"\r*\n".join(tcl.escape(line.rstrip("\r")) for line in lines) + r"\s*$"
