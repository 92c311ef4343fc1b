"""Finds golden checks: comparisons with a constant whose failure ends the program.

A test that passes fails none of them.  So giving one the constant that it sees never changes such a test.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from interestingness.core.case import Case, Language
from interestingness.source.comments import strip_comments
from interestingness.source.directives.forms import is_fixed

Span = tuple[int, int]


@dataclass(frozen=True)
class Check:
    expression: Span
    constant: Span
    comparison: Span
    statement: Span
    """In Fortran, from `if` to the end of its condition."""
    asserts: bool = False
    """The comparison is `==`, and must hold."""


_NONZERO = r"\(?\s*(?:-?\s*[1-9]\d*|EXIT_FAILURE)\s*\)?"
_CALL = r"(?:[\w:]+\s*\([^;{}]*\)\s*;\s*)"
_C_FAILURE = re.compile(
    rf"\)\s*(?:\{{\s*{_CALL}*?)?(?:(?:std::|::|__builtin_)?(?:(?:abort|trap)\s*\(\s*\)|_?exit\s*{_NONZERO})"
    rf"|(?P<returns>return)\b\s*{_NONZERO})\s*;"
)
_C_ASSERT = re.compile(r"\bassert\s*\(")
_C_RETURN = re.compile(r"\breturn\b([^;{}]*!=[^;{}]*);")
_C_MAIN = re.compile(r"\bmain\s*\([^(){}]*\)\s*(?:\w[^{}()]*;\s*)?\{")
_C_HIDDEN = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#(?:\\\n|[^\n])*""", re.M)
_C_OPERATOR = re.compile(r"<<=|>>=|<<|>>|<=|>=|->|!=|==|&&|\|\||[=&|^?,]")
_C_CONSTANT = re.compile(r"[-+]?\s*\.?\d(?:[eEpP][-+]|[\w.])*")

_FORTRAN_STOP = r"(?:error[ \t]*stop\b|stop[ \t]*\(?0*[1-9]|call[ \t]+(?:abort\b|exit[ \t]*\([ \t]*[1-9]))"
_FORTRAN_FAILURE = re.compile(
    rf"\)[ \t]*(?:&\s*&?[ \t]*)?(?:then\s+(?:(?:print|write)\b.*\s+)*)?{_FORTRAN_STOP}", re.I
)
_FORTRAN_HIDDEN = re.compile(r""""[^"\n]*"|'[^'\n]*'|!.*""")
_FORTRAN_OPERATOR = re.compile(r"/=|==|\.(?:ne|eq|or|and|not|n?eqv)\.", re.I)
_FORTRAN_CONSTANT = re.compile(r"[-+]?\s*(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?(?:_\w+)?", re.I)
_FORTRAN_UNIT = re.compile(r"^(?![ \t]*end)[^\n]*?\b(?:function|subroutine|program)[ \t]+\w", re.M | re.I)
_COMMA = re.compile(",")
_BRACKET = re.compile(r"[][(){}]")


def find_checks(case: Case) -> list[Check]:
    """In the order of the text, and none within another."""
    if case.should_fail:
        return []
    found = _find_in_fortran(case) if case.language is Language.FORTRAN else _find_in_c(case.text)
    checks: list[Check] = []
    for check in sorted(found, key=lambda check: check.comparison):
        if not checks or check.comparison[0] >= checks[-1].comparison[1]:
            checks.append(check)
    return checks


def _find_in_c(source: str) -> Iterator[Check]:
    code = _C_HIDDEN.sub(
        lambda m: (" " if m[0].lstrip()[0] == "#" else "$") * len(m[0]), strip_comments(source)
    )
    head = _C_MAIN.search(code)
    main = range(head.end(), _find_partner(code, head.end() - 1)) if head else range(0)
    for failure in _C_FAILURE.finditer(code):
        opening = _find_partner(code, failure.start())
        follows_if = re.search(r"\bif\s*$", code[max(opening - 80, 0) : opening])
        if follows_if and (not failure["returns"] or opening in main):
            yield from _split_c(code, (opening + 1, failure.start()), asserts=False)
    for call in _C_ASSERT.finditer(code):
        yield from _split_c(code, (call.end(), _find_partner(code, call.end() - 1)), asserts=True)
    for result in _C_RETURN.finditer(code, main.start, main.stop):
        yield from _split_c(code, result.span(1), asserts=False)


def _split_c(code: str, span: Span, asserts: bool) -> Iterator[Check]:
    span = _trim(code, span)
    operators = [
        m for m in _find_outermost(code, span, _C_OPERATOR) if m[0] not in ("<<", ">>", "<=", ">=", "->")
    ]
    spelled = [operator[0] for operator in operators]
    joiner, relation = ("&&", "==") if asserts else ("||", "!=")
    if spelled == [relation]:
        if sides := _find_sides(code, span, operators[0], _C_CONSTANT):
            yield Check(*sides, span, span, asserts)
    elif joiner in spelled and not {"=", "?", ",", "||"} - {joiner} & set(spelled):
        for part in _cut(span, [operator for operator in operators if operator[0] == joiner]):
            yield from _split_c(code, part, asserts)


def _find_in_fortran(case: Case) -> Iterator[Check]:
    code = _FORTRAN_HIDDEN.sub(lambda m: (" " if m[0][0] == "!" else "$") * len(m[0]), case.text)
    blanked = code.replace("&", " ")
    for failure in _FORTRAN_FAILURE.finditer(code):
        opening, end = _find_partner(code, failure.start()), failure.start() + 1
        line = code.rfind("\n", 0, max(opening, 0)) + 1
        keyword = re.fullmatch(r"[ \t]*(if[ \t]*)", code[line:opening], re.I)
        if opening < 0 or not keyword or _is_pure(code, line):
            continue
        if is_fixed(case) and not end <= line + len(code[line:].partition("\n")[0].rstrip()) <= line + 72:
            continue
        condition = _trim(blanked, (opening + 1, end - 1))
        joiners = [m for m in _find_outermost(code, condition, _FORTRAN_OPERATOR) if m[0].lower() == ".or."]
        parts = [_trim(blanked, part) for part in _cut(condition, joiners)]
        checks = []
        for part in parts:
            operators = _find_outermost(code, part, _FORTRAN_OPERATOR)
            is_inequality = [operator[0].lower() for operator in operators] in (["/="], [".ne."])
            if is_inequality and (sides := _find_sides(blanked, part, operators[0], _FORTRAN_CONSTANT)):
                checks.append(Check(*sides, part, (line + keyword.start(1), end)))
        if len(checks) == len(parts):
            yield from checks


def _is_pure(code: str, place: int) -> bool:
    """A pure procedure may call nothing that records."""
    if not re.search(r"\b(?:pure|elemental)\b", code, re.I):
        return False
    headings = _FORTRAN_UNIT.findall(code, 0, place)
    return bool(headings and re.search(r"\b(?:pure|elemental)\b", headings[-1], re.I))


def _find_sides(
    code: str, span: Span, operator: re.Match[str], constant: re.Pattern[str]
) -> tuple[Span, Span] | None:
    """The expression and the constant."""
    left, right = (_trim(code, side) for side in _cut(span, [operator]))
    for expression, literal in ((left, right), (right, left)):
        if constant.fullmatch(code, *literal) and expression[0] < expression[1]:
            return expression, literal
    return None


def _cut(span: Span, operators: list[re.Match[str]]) -> list[Span]:
    edges = [span[0], *(edge for operator in operators for edge in operator.span()), span[1]]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _trim(code: str, span: Span) -> Span:
    """Without the blanks and parentheses round it."""
    part = code[span[0] : span[1]]
    start = span[0] + len(part) - len(part.lstrip())
    end = start + len(part.strip())
    inner = start + 1, end - 1
    opens = code.startswith("(", start, end) and not code.startswith("({", start)
    if opens and _find_partner(code, start) == end - 1 and not _find_outermost(code, inner, _COMMA):
        return _trim(code, inner)
    return start, end


def _find_outermost(code: str, span: Span, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    found, depth, place = [], 0, span[0]
    for match in pattern.finditer(code, *span):
        depth += sum(
            1 if bracket in "([{" else -1 for bracket in _BRACKET.findall(code, place, match.start())
        )
        place = match.start()
        if depth == 0:
            found.append(match)
    return found


def _find_partner(code: str, place: int) -> int:
    """Where the bracket at `place` is closed or opened; -1 if nowhere."""
    depth = 0
    places = (
        (m.start() for m in _BRACKET.finditer(code, place)) if code[place] in "([{" else range(place, -1, -1)
    )
    for index in places:
        depth += (code[index] in "([{") - (code[index] in ")]}")
        if depth == 0:
            return index
    return -1
