"""Comments in C and C++."""

import re
from collections.abc import Iterable

STRING = r"""(?:"(?>(?:\\.|[^"\\\n])*)"|'(?>(?:\\.|[^'\\\n])*)')"""
"""The pattern of a string or character literal."""
_COMMENT = re.compile(rf"""[^/"']++|{STRING}|(/\*.*?\*/|//(?>(?:\\\n|[^\n])*))""", re.S)


def find_comments(source: str) -> list[tuple[int, int]]:
    return [found.span() for found in _COMMENT.finditer(source) if found[1]]


def strip_comments(source: str) -> str:
    """C or C++ with each comment blanked, so that all else keeps its place and its line."""
    return _COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], source)


def blank(text: str, spans: Iterable[tuple[int, int]], mark: str = "") -> str:
    """Spaces, after `mark`, in the place of each span and its line breaks.  The spans are in order."""
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += text[position:start], mark.ljust(end - start)
        position = end
    return "".join([*pieces, text[position:]])
