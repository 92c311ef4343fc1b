"""`check-function-bodies`: comments that spell out, line by line, the assembler code of a function.

A body is lifted out of its comment when the test is read, since a reduction deletes comments, and is
written back with the header.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from interestingness.core.case import Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import tcl

COMMAND = "check-function-bodies"

_LABEL = re.compile(r"(\S+):(?:\s+\{(.*)\})?")
_OPERATORS = {"(": "(?:", "|": "|", ")": ")", "...": ".*"}
_HOSTS_LABEL = re.compile(r"\\?\.L|[0-9]+:")


@dataclass(frozen=True)
class Dialect:
    """How an assembler file is cut into functions, in Tcl's regular expressions."""

    start: str
    """Its group is the function's name."""
    end: str
    noise: str
    """Lines that are not compared."""
    indent: str


PTX = Dialect(r"^// BEGIN(?: GLOBAL)? FUNCTION DEF: ([a-zA-Z_]\S*)$", r"^\}$", r"^\s*//", r"\t*")
HOST = Dialect(r"^([a-zA-Z_]\S*):$", r"^\s*\.size", r"^\s*(?:[.@]|//|$)", r"\t")


@dataclass(frozen=True)
class Body:
    function: str
    kept_noise: str
    """A pattern for lines that are compared although the dialect calls them noise; empty for none."""
    lines: tuple[str, ...]

    @property
    def words(self) -> tuple[str, ...]:
        """Its form in `Case.scans`."""
        return (COMMAND, self.function, self.kept_noise, *self.lines)

    def make_pattern(self, dialect: Dialect) -> str:
        pieces = []
        for line in self.lines:
            if line in _OPERATORS:
                pieces.append(_OPERATORS[line])
            elif _HOSTS_LABEL.match(line):
                pieces.append(f"{line}\n")
            else:
                pieces.append(f"{dialect.indent}{line}\n")
        return f"^{''.join(pieces)}$"

    def find_code(self, assembly: str) -> str | None:
        """The function's lines that are compared; None if it is not defined."""
        dialect, name, code = _choose_dialect(assembly), None, ""
        for line in assembly.split("\n"):
            if start := tcl.translate(dialect.start).search(line):
                name = start[1]
            elif name is None:
                continue
            elif tcl.search(dialect.end, line):
                if name == self.function:
                    return code
                name, code = None, ""
            elif not tcl.search(dialect.noise, line) or (
                self.kept_noise and tcl.search(self.kept_noise, line)
            ):
                code += f"{line}\n"
        return None

    def is_in(self, assembly: str) -> bool:
        code = self.find_code(assembly)
        return code is not None and tcl.search(self.make_pattern(_choose_dialect(assembly)), code)


def _choose_dialect(assembly: str) -> Dialect:
    return PTX if "// BEGIN PREAMBLE" in assembly else HOST


def parse(words: Sequence[str]) -> Body | None:
    """The inverse of `Body.words`."""
    return Body(words[1], words[2], tuple(words[3:])) if words[0] == COMMAND else None


def read(text: str, prefix: str, terminator: str, kept_noise: str) -> Iterator[tuple[Body, str]]:
    """Each body in the test's comments, and its selector, which may be empty."""
    block: list[str] = []
    for line in text.split("\n"):
        if line.startswith(prefix):
            # This matches the same, and cannot end the comment that it is written back in.
            block.append(line.removeprefix(prefix).strip().replace("*/", r"*\/"))
        elif block and line.startswith(terminator or "*/"):
            label = _LABEL.fullmatch(block[0])
            if label is None:
                raise UserError(f"{COMMAND}: {block[0]!r} should be a function's name and a colon")
            yield Body(label[1], kept_noise, tuple(block[1:])), label[2] or ""
            block = []
    if block:
        raise UserError(f"{COMMAND}: no line that starts with {terminator or '*/'} ends {block[0]!r}")


def strip(text: str, prefix: str, terminator: str) -> str:
    """Without the bodies, and without the comments that held nothing else."""
    kept: list[str] = []
    is_open = False
    for line in text.split("\n"):
        bounds_a_comment = line.startswith("/*") or "*/" in line
        if line.startswith(prefix) and not bounds_a_comment:
            is_open = True
        elif is_open and line.startswith(terminator or "*/"):
            is_open = False
            if line.strip() == "*/" and kept and kept[-1].strip() == "/*":
                kept.pop()
            elif not line.startswith(("!", "//")):
                kept.append(line)
        else:
            kept.append(line)
    return "\n".join(kept)


def write(bodies: Sequence[Body], text: str, language: Language) -> tuple[list[str], str]:
    """The `dg-final` commands for these bodies, and the comments that go before `text`."""
    is_fortran = language is Language.FORTRAN
    opening, terminator = ("", "!end") if is_fortran else ("/*\n", "*/")
    prefix = "!**" if is_fortran else "**"
    while f"\n{prefix}" in f"\n{text}":
        prefix += "*"
    commands, comments = [], ""
    # One command has one pattern of kept noise, so each pattern gets a prefix of its own.
    patterns = list(dict.fromkeys(body.kept_noise for body in bodies))
    prefixes = {each: prefix + (f"{n}*" if patterns[1:] else "") for n, each in enumerate(patterns)}
    for kept_noise, own in prefixes.items():
        command = f'{COMMAND} "{own}" "{terminator if is_fortran else ""}"'
        commands.append(f'{command} "" {{ target *-*-* }} {tcl.quote(kept_noise)}' if kept_noise else command)
    for body in bodies:
        own = prefixes[body.kept_noise]
        lines = "".join(f"{own}\t{line}\n" for line in body.lines)
        comments += f"{opening}{own} {body.function}:\n{lines}{terminator}\n"
    return commands, comments
