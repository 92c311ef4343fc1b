"""Fortran's two source forms: comments, continuation lines and sentinels."""

import functools
import re
from collections.abc import Iterator

from interestingness.core.case import Case, Model

Line = list[tuple[int, int]]
"""A logical line: where its piece of each physical line starts and ends."""

_FIXED_SUFFIXES = {".f", ".for", ".ftn", ".fpp", ".f77"}
_PHYSICAL_LINE = re.compile(r"^[^\r\n]*", re.M)
_CODE = re.compile(r"""(?>(?:[^'"!]++|'[^']*+'|"[^"]*+")*)(?:(['"]).*)?""")
_FREE_SENTINEL = re.compile(r"\s*(?:(!\$(?:acc|omp)|!gcc\$)|(!\$)(?=[\s&]))", re.I)
_FIXED_SENTINEL = re.compile(r"([!c*](?:\$acc|\$omp|gcc\$))|([!c*]\$)(?=[\s\d]{3})", re.I)
_FREE_MARK = re.compile(r"\s*&")
_FIXED_MARK = re.compile(r"(?:.{5}(?<!\t.{4})(?<!\t.{3})(?<!\t..)(?<!\t.)(?<!\t)[^\s0]|\t[1-9])")


def is_fixed(case: Case) -> bool:
    chosen = [flag for flag in case.flags if flag in ("-ffixed-form", "-ffree-form")]
    return chosen[-1] == "-ffixed-form" if chosen else case.suffix.lower() in _FIXED_SUFFIXES


@functools.lru_cache(maxsize=4)
def flatten(case: Case) -> str:
    """The text in free form, with every character in its place, but comments and continuations blanked."""
    text = case.text
    pieces, position = [], 0
    for line in logical_lines(case):
        for number, (start, end) in enumerate(line):
            gap = text[position:start]
            pieces.append(" " * len(gap) if number else re.sub(r"[^\n]", " ", gap))
            pieces.append(text[start:end] if number else _with_free_sentinel(case, start, end))
            position = end
    return "".join([*pieces, re.sub(r"[^\n]", " ", text[position:])])


def joined_lines(case: Case) -> list[str]:
    """The logical lines in free form.  Unlike `flatten`, this mends words and strings that were split."""
    return [
        _with_free_sentinel(case, *line[0]) + "".join(case.text[start:end] for start, end in line[1:])
        for line in logical_lines(case)
    ]


def _with_free_sentinel(case: Case, start: int, end: int) -> str:
    piece = case.text[start:end]
    in_first_column = start == 0 or case.text[start - 1] == "\n"
    return "!" + piece[1:] if in_first_column and piece[:1] in "cC*" and is_fixed(case) else piece


def logical_lines(case: Case) -> Iterator[Line]:
    fixed = is_fixed(case)
    width = _fixed_width(case) if fixed else None
    line: Line = []
    quote, continued = "", False
    for match in _PHYSICAL_LINE.finditer(case.text):
        physical = match[0] if match[0].startswith("#") else match[0][:width]
        sentinel = (_FIXED_SENTINEL if fixed else _FREE_SENTINEL).match(physical)
        if sentinel and sentinel[2] and case.model is not Model.OPENMP:
            continue
        skipped = sentinel.end() if sentinel else 0
        if not sentinel and _is_comment(physical, fixed):
            continue
        if fixed:
            mark = None if physical[0] == "#" else _FIXED_MARK.match(physical)
            continued = bool(mark and line)
        else:
            mark = _FREE_MARK.match(physical, skipped)
        if continued:
            start = skipped = mark.end() if mark else skipped
        else:
            if line:
                yield line
            line, quote = [], ""
            start = skipped if sentinel and sentinel[2] else 0
        end, quote = (len(physical), "") if physical[0] == "#" else _end_of_code(physical, skipped, quote)
        if not fixed and (continued := physical[start:end].rstrip().endswith("&")):
            end = physical.rindex("&", start, end)
        line.append((match.start() + start, match.start() + end))
    if line:
        yield line


def _fixed_width(case: Case) -> int | None:
    widths = [flag.rpartition("-")[2] for flag in case.flags if flag.startswith("-ffixed-line-length-")]
    width = widths[-1] if widths else "72"
    return int(width) or None if width.isdecimal() else None


def _is_comment(physical: str, fixed: bool) -> bool:
    if fixed and physical.startswith("     !"):
        return False
    return physical.lstrip()[:1] in ("", "!") or (fixed and physical[0] in "cC*")


def _end_of_code(physical: str, start: int, quote: str) -> tuple[int, str]:
    """Where the comment begins, and the quote that is still open there."""
    code = _CODE.match(quote + physical[start:])
    assert code
    return start + code.end() - len(quote), code[1] or ""
