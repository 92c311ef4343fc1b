"""What a source file promises the optimiser about the statements that a scan matches.

A missed optimisation is missed just as well without the promise that allows it, so no outcome shows that
`readonly` or `restrict` is needed.  But without it the compiler is right, and the test is worthless.
"""

import re
from collections.abc import Iterator, Sequence

from interestingness.core.case import Case, Language
from interestingness.source.directives.constructs import constructs_of, usage_of

_IN_C = re.compile(
    r"\b(?:__)?(const|constexpr|restrict|pure|noexcept|nothrow|nonnull|leaf|aligned|always_inline"
    r"|builtin_unreachable|builtin_assume_aligned|assume)(?:__)?\b"
)
_IN_FORTRAN = re.compile(r"\b(intent\s*\(\s*in\s*\)|contiguous|pure|parameter|value)(?!\w)")
_IN_DIRECTIVES = frozenset({"readonly", "independent", "aligned", "safelen", "nontemporal"})
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_KEYWORDS = re.compile(
    r"void|char|short|int|long|float|double|(?:un)?signed|static|extern|struct|return|if|for|while|sizeof"
    r"|integer|real|kind|call|__attribute__"
)


def may_promise(case: Case) -> bool:
    return any(_list_promises(case))


def find_promises(case: Case, places: Sequence[tuple[int, int]] | None) -> set[str]:
    """The promises about names in the statement at any of these lines and columns; with None, all."""
    plain = usage_of(case).plain
    starts = [0, *(newline.end() for newline in re.finditer("\n", plain))]
    positions = [
        starts[line - 1] + max(column - 1, 0) for line, column in places or () if 0 < line <= len(starts)
    ]
    used = [(position, _names(_statement(case, position))) for position in positions]
    return {
        word
        for word, names, (start, end) in _list_promises(case)
        if places is None
        or any(start <= at < end and (not names or names & mentioned) for at, mentioned in used)
    }


def _list_promises(case: Case) -> Iterator[tuple[str, set[str], tuple[int, int]]]:
    """Each promise's word, the names that it is about, and where it holds."""
    plain = usage_of(case).plain
    for construct in constructs_of(case):
        reach = (construct.start, len(plain)) if construct.is_standalone else construct.body
        for clause in construct.directive.clauses:
            for word in _IN_DIRECTIVES.intersection((clause.name, *clause.modifiers)):
                yield word, {item.variable for item in clause.items if not item.text.isdecimal()}, reach
    for promise in (_IN_FORTRAN if case.language is Language.FORTRAN else _IN_C).finditer(plain):
        if names := _names(_statement(case, promise.start())):
            yield "".join(promise[1].split()), names, (0, len(plain))


def _statement(case: Case, position: int) -> str:
    plain = usage_of(case).plain
    ends = ";\n" if case.language is Language.FORTRAN else ";{}"
    start = max(plain.rfind(end, 0, position) for end in ends) + 1
    return re.split(f"[{ends}]", plain[start : position + 2000], maxsplit=1)[0]


def _names(statement: str) -> set[str]:
    words = _NAME.findall(_IN_C.sub(" ", statement))
    return {word for word in words if not _KEYWORDS.fullmatch(word)}
