"""Reads directives.  Unknown directives and clauses parse like any other, so later releases' syntax does."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from interestingness.core.case import Case, Language, Model
from interestingness.source.comments import STRING, blank, find_comments
from interestingness.source.directives.forms import flatten

PRAGMA_OPERATOR = r"""\b_Pragma\s*+\(\s*+"(?>(?:\\.|[^"\\\n])*)"\s*+\)"""
_PRAGMA = re.compile(r"^[ \t]*(#[ \t]*pragma[ \t]+(acc|omp))\b(.*)", re.M)
_OPERATOR = re.compile(r"""_Pragma\s*\(\s*"\s*(acc|omp)\b((?>(?:\\.|[^"\\\n])*))"\s*\)""")
_TOKEN = re.compile(rf"#.*|{STRING}|\w+")
_DEFINITION = re.compile(r"#\s*(?:define|undef)\s+(\w+)\s*")
_QUOTING = re.compile(r"\(\s*([\w.]+)\s*\)\s*_Pragma\s*\(\s*#\s*\w+\s*\)")
_ARGUMENT = re.compile(r"\s*(\()\s*(acc|omp)\b")
_SENTINEL = re.compile(r"^[ \t]*(!\$(acc|omp))(.*)", re.M | re.I)
NAME = re.compile(r"(?<![\w.%])(?<!->)[A-Za-z_]\w*")
_WORD = re.compile(r"[\s,]*(\w+)\s*")
_PUNCTUATION = re.compile(r"::|[(\[{}\]),:]")

_FOLLOWERS = {
    "parallel": "loop for do sections workshare master masked",
    "kernels": "loop",
    "serial": "loop",
    "enter": "data",
    "exit": "data",
    "target": "data enter exit update teams parallel simd loop",
    "teams": "distribute loop",
    "distribute": "parallel simd",
    "for": "simd",
    "do": "simd",
    "taskloop": "simd",
    "master": "taskloop",
    "masked": "taskloop",
    "declare": "target simd reduction variant mapper",
    "cancellation": "point",
    "begin": "declare assumes metadirective",
    "end": "parallel kernels serial loop data host_data atomic target teams distribute do simd taskloop "
    "taskgroup task sections single workshare master masked critical ordered scope declare assumes",
}
"""The words that may follow each word in a directive's name."""

MAPPING_CLAUSES = frozenset(
    prefix + name for prefix in ("", "p", "present_or_") for name in ("copy", "copyin", "copyout", "create")
) | {"map", "present", "no_create", "deviceptr", "device_resident", "is_device_ptr", "has_device_addr"}
PRIVATISING_CLAUSES = frozenset(
    {"private", "firstprivate", "lastprivate", "linear", "reduction", "in_reduction", "threadprivate"}
)
LIST_CLAUSES = (
    MAPPING_CLAUSES
    | PRIVATISING_CLAUSES
    | {"cache", "shared", "to", "from", "host", "self", "device", "delete", "attach", "detach", "link"}
    | {"use_device", "use_device_ptr", "use_device_addr", "depend", "aligned", "uniform", "copyprivate"}
    | {"task_reduction", "nontemporal", "allocate", "flush", "enter", "target"}
)
"""Clauses whose items are variables."""
_LIST_COMES_FIRST = frozenset({"linear", "aligned"})


class Word(NamedTuple):
    """A piece of a directive; for Fortran, in lower case."""

    start: int
    end: int
    text: str

    @property
    def names(self) -> list["Word"]:
        """The identifiers in it, but for members."""
        found = NAME.finditer(self.text)
        return [Word(self.start + name.start(), self.start + name.end(), name[0]) for name in found]

    @property
    def variable(self) -> str:
        """`a` for `a[0:n]`, `a(1:n)` and `a%b`."""
        return name[0] if (name := NAME.search(self.text)) else ""


@dataclass(frozen=True)
class Clause:
    name: str
    start: int
    end: int
    modifiers: tuple[str, ...] = ()
    """What precedes the list: `readonly`, `always` and `to`, or a reduction's operator."""
    items: tuple[Word, ...] = ()
    is_argument: bool = False
    """As in `cache(a)` or `routine(f)`: the list belongs to the last word of the directive's name."""


@dataclass(frozen=True)
class Directive:
    family: str
    """`acc` or `omp`."""
    start: int
    end: int
    """From the sentinel to the end of the last continuation line, without its comment or line break.

    Or the whole of `_Pragma ("...")`, or of a macro that stands for it, whose definition holds the words."""
    words: tuple[Word, ...]
    clauses: tuple[Clause, ...]

    @functools.cached_property
    def name(self) -> tuple[str, ...]:
        return tuple(word.text for word in self.words)

    def clause(self, *names: str) -> Clause | None:
        return next((clause for clause in self.clauses if clause.name in names), None)

    def variables(self, names: frozenset[str]) -> set[str]:
        """What the clauses of these names list."""
        return {item.variable for clause in self.clauses if clause.name in names for item in clause.items}


@functools.lru_cache(maxsize=4)
def code_of(case: Case) -> str:
    """The text with each directive on one line and no comments; positions stay as they are."""
    if case.language is Language.FORTRAN:
        return flatten(case)
    code = blank(case.text, find_comments(case.text))
    return code.replace("\\\n", "  ").replace("\\\r\n", "   ")


@functools.lru_cache(maxsize=4)
def parse(case: Case) -> tuple[Directive, ...]:
    is_fortran = case.language is Language.FORTRAN
    if not is_fortran and "pragma" not in case.text and "_Pragma" not in case.text:
        return ()
    found = []
    for match in (_SENTINEL if is_fortran else _PRAGMA).finditer(code_of(case)):
        line = match[3].rstrip()
        if is_fortran:
            line = re.sub("[A-Z]+", lambda letters: letters[0].lower(), line)
        found.append(
            _directive(match[2].lower(), match.start(1), match.start(3) + len(line), line, match.start(3))
        )
    if not is_fortran and "_Pragma" in case.text:
        found += _read_operators(code_of(case), "omp" if case.model is Model.OPENMP else "acc")
    return tuple(sorted((each for each in found if each.words), key=lambda each: each.start))


def _read_operators(code: str, family: str) -> Iterator[Directive]:
    """`_Pragma ("acc loop")`, a macro that stands for just that, and one that quotes: `PRAGMA (acc loop)`.

    Of a macro's definitions under `#if` and `#else`, the one of this family counts."""
    fixed: dict[str, re.Match[str]] = {}
    quoting: set[str] = set()
    position = 0
    while token := _TOKEN.search(code, position):
        word, position = token[0], token.end()
        if word == "_Pragma" and (found := _OPERATOR.match(code, token.start())):
            yield _directive(found[1], token.start(), found.end(), found[2].rstrip(), found.start(2))
        elif found := fixed.get(word):
            yield _directive(found[1], token.start(), position, found[2].rstrip(), found.start(2))
        elif word in quoting and (found := _ARGUMENT.match(code, position)):
            *_, (closing, _) = _separators(code, found.start(1))
            position = min(closing + 1, len(code))
            yield _directive(
                found[2], token.start(), position, code[found.end() : closing].rstrip(), found.end()
            )
        elif definition := _DEFINITION.match(code, token.start(), position):
            name, body = definition[1], (definition.end(), token.start() + len(word.rstrip()))
            if _QUOTING.fullmatch(code, *body):
                quoting.add(name)
            elif (found := _OPERATOR.fullmatch(code, *body)) and (found[1] == family or name not in fixed):
                fixed[name] = found
            elif word[1:].lstrip().startswith("undef"):
                fixed.pop(name, None)


def _directive(family: str, first: int, end: int, line: str, offset: int) -> Directive:
    """`line` holds its words and clauses, and stands at `offset`."""
    words: list[Word] = []
    clauses: list[Clause] = []
    position = 0
    while token := _WORD.match(line, position):
        start, position = offset + token.start(1), token.end()
        parts = [] if clauses else _name_parts(token[1], words[-1].text if words else None)
        for part in parts:
            words.append(Word(start, start + len(part), part))
            start += len(part)
        name = parts[-1] if parts else token[1]
        if line.startswith("(", position):
            modifiers, items, position = _list(line, position, name, offset)
            start = offset + (token.end() if parts else token.start(1))
            clauses.append(Clause(name, start, offset + position, modifiers, items, bool(parts)))
        elif not parts:
            clauses.append(Clause(name, start, start + len(name)))
    return Directive(family, first, end, tuple(words), tuple(clauses))


def _name_parts(token: str, previous: str | None) -> list[str]:
    """The words of a directive's name in `token`, if any.  Fortran may run them together: `endparallel`."""
    allowed = list(_FOLLOWERS) if previous is None else _FOLLOWERS.get(previous, "").split()
    if token in allowed:
        return [token]
    for word in allowed:
        if token.startswith(word) and (rest := _name_parts(token[len(word) :], word)):
            return [word, *rest]
    return [token] if previous is None else []


def _list(line: str, opening: int, name: str, offset: int) -> tuple[tuple[str, ...], tuple[Word, ...], int]:
    """The modifiers and items in the parentheses at `opening`, and where those end."""
    groups: list[list[Word]] = [[]]
    start = opening + 1
    for position, mark in _separators(line, opening):
        if mark == ":" and (name not in LIST_CLAUSES or len(groups) > 1):
            continue
        if item := line[start:position].strip():
            begin = offset + line.index(item, start)
            groups[-1].append(Word(begin, begin + len(item), item))
        if mark == ":":
            groups.append([])
        start = position + 1
    if len(groups) == 1 or name in _LIST_COMES_FIRST:
        return (), tuple(groups[0]), min(start, len(line))
    return tuple(word.text for word in groups[0]), tuple(groups[1]), min(start, len(line))


def _separators(line: str, opening: int) -> Iterator[tuple[int, str]]:
    """The commas and colons directly inside the parentheses, then their end."""
    depth = 0
    for mark in _PUNCTUATION.finditer(line, opening):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth == 0:
            yield mark.start(), ")"
            return
        if depth == 1 and mark[0] in (",", ":"):
            yield mark.start(), mark[0]
    yield len(line), ")"
