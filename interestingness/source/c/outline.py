"""The parts of a C or C++ file that mention certain words.  They are far quicker to parse than the whole."""

import re
from bisect import bisect_right
from typing import NamedTuple

from interestingness.source.check import Span

_HIDDEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#(?:\\\r?\n|/\*.*?\*/|[^\n])*""", re.S
)
_DEFINE = re.compile(r"#\s*define\s+(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_BRACE = re.compile("[{}]")
_OPENS_SCOPE = re.compile(r'(?:\bnamespace\b[^;{}]*|\bextern\s*"[^"]*"\s*)\Z')
_ENDS_DECLARATION = re.compile(r"\s*+(?:\w*+\s*+;)?")
_OLD_PARAMETERS = re.compile(r"\)\s*+(?!__attribute)(?:\w[^;{}()]*+;\s*+)+\Z")


class Excerpt(NamedTuple):
    text: str
    """The chosen definitions, and after them the chosen macros, written as functions and constants."""
    starts: list[int]
    """Where each definition starts in `text`, and last where the macros do."""
    origins: list[int]
    """Where each definition starts in the file."""

    def locate(self, span: Span) -> Span:
        """The place in the file of a place in a definition."""
        index = bisect_right(self.starts, span[0]) - 1
        shift = self.origins[index] - self.starts[index]
        return span[0] + shift, span[1] + shift


class Outline:
    """A file cut into its macros and its outermost declarations and definitions."""

    def __init__(self, text: str) -> None:
        self._macros: list[str] = []
        self._code = _HIDDEN.sub(self._hide, text)
        self._cuts = [0]
        depth = 0
        for brace in _BRACE.finditer(self._code):
            if brace[0] == "}":
                depth = max(depth - 1, 0)
                if depth == 0:
                    self._close(brace.end())
            elif depth > 0 or self._open(brace.start()):
                depth += 1
        self._cuts.append(len(text))

    def select(self, words: set[str]) -> Excerpt:
        places = {bisect_right(self._cuts, at) for word in words for at in _find_word(word, self._code)}
        spans = [(self._cuts[place - 1], self._cuts[place]) for place in sorted(places)]
        pieces = [self._code[start:end] + "\n" for start, end in spans]
        starts = [0]
        for piece in pieces:
            starts.append(starts[-1] + len(piece))
        for macro in self._macros:
            if not words.isdisjoint(re.findall(r"\w+", macro)) or "return" in macro:
                pieces.append(macro)
        return Excerpt("".join(pieces), starts, [start for start, _ in spans])

    def _open(self, brace: int) -> bool:
        """Cut the declarations before an outermost brace.  False if it only opens a namespace."""
        start = self._cuts[-1]
        head = self._code[start:brace]
        old_parameters = _OLD_PARAMETERS.search(head) if head.rstrip().endswith(";") else None
        limit = old_parameters.start() if old_parameters else len(head)
        self._cuts += (start + semicolon.end() for semicolon in re.finditer(";", head[:limit]))
        if _OPENS_SCOPE.search(self._code, self._cuts[-1], brace):
            self._cuts.append(brace + 1)
            return False
        return True

    def _close(self, end: int) -> None:
        rest = _ENDS_DECLARATION.match(self._code, end)
        self._cuts.append(rest.end() if rest else end)

    def _hide(self, found: re.Match[str]) -> str:
        """Blank a comment, a directive, or what is within quotes."""
        hidden = found[0]
        if hidden[0] in "\"'":
            return hidden[0] + "0" * (len(hidden) - 2) + hidden[0]
        if macro := _DEFINE.match(hidden):
            self._macros.append(_write_as_code(*macro.groups()))
        return " " * len(hidden)


def _write_as_code(name: str, parameters: str | None, body: str) -> str:
    body = re.sub(r"\\\r?\n|#", " ", body)
    if parameters is None:
        return f"const int {name} = {body}\n;\n" if body.strip() and ";" not in body else ""
    declared = ", ".join(f"int {parameter}" for parameter in re.findall(r"\w+", parameters))
    return f"void {name} ({declared}) {{ {body}\n; }}\n"


def _find_word(word: str, code: str) -> list[int]:
    """With the word first in the pattern, the search is many times faster than with a boundary first."""
    word = re.escape(word)
    return [found.start() for found in re.finditer(rf"{word}\b(?<!\w{word})", code)]
