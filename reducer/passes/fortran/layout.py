"""Writes logical lines out in the file's own source form."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from interestingness.core.case import Case
from interestingness.source.directives.forms import is_fixed, joined_lines

FREE_WIDTH = 132
STRING = r"""'[^']*'|"[^"]*\""""

_FIXED_WIDTH = 72
_STATEMENT = re.compile(rf"(?:{STRING}|[^;])+")
_BLANKS = re.compile(rf"({STRING})|\s+")
_PREFIX = re.compile(r"(\s*)(?:(!\$acc|!\$omp|!gcc\$)\s*|(\d+)\s+)?", re.I)
_UNBREAKABLE = re.compile(rf"(?:{STRING}|[^\s,(])*[,(]?\s*")


def statements_of(case: Case) -> list[str]:
    """One to a line, with its indentation but no other runs of blanks."""
    lines = []
    for line in joined_lines(case):
        indent = line[: len(line) - len(line.lstrip())].expandtabs()
        if line.startswith("#"):
            lines.append(line)
        else:
            parts = (part.strip() for part in _STATEMENT.findall(line))
            lines += (indent + _BLANKS.sub(lambda found: found[1] or " ", part) for part in parts if part)
    return lines


def lay_out(case: Case, free_text: str) -> str:
    """`free_text`, whose lines may have any length, as a text for `case`."""
    free = replace(case, text=free_text, flags=(*case.flags, "-ffree-form"))
    return write(statements_of(free), is_fixed(case))


def write(lines: Iterable[str], fixed: bool) -> str:
    return "".join(f"{physical.rstrip()}\n" for line in lines for physical in _wrap(line, fixed))


def _wrap(line: str, fixed: bool) -> Iterator[str]:
    if line.startswith("#") or (not fixed and len(line) <= FREE_WIDTH):
        yield line
        return
    prefix = _PREFIX.match(line)
    assert prefix
    indent, sentinel, label = prefix[1][:40], prefix[2] or "", prefix[3] or ""
    if fixed:
        current = (sentinel or label).ljust(6) + ("" if sentinel or label else indent[6:])
        continuation, mark, width = sentinel.ljust(5) + "&", "", _FIXED_WIDTH
    else:
        current = f"{indent}{sentinel or label} " if sentinel or label else indent
        continuation, mark, width = f"{indent}{sentinel}&", "&", FREE_WIDTH - 1
    for word in _UNBREAKABLE.findall(line, prefix.end()):
        if len(current + word.rstrip()) > width >= len(continuation + " " + word):
            yield current.rstrip() + mark
            current = continuation + " "
        current += word
        while len(current.rstrip()) > width:
            yield current[:width] + mark
            current = continuation + current[width:]
    yield current
