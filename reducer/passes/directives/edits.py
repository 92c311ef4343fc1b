"""Changes to directives that keep them well formed, whatever their continuation lines."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from interestingness.core.case import Case
from interestingness.source.directives import guards, syntax
from interestingness.source.directives.constructs import Construct
from interestingness.source.directives.syntax import LIST_CLAUSES, Clause, Directive, Word
from reducer.engine.edit import Change, Edit, Pass, Subject, apply

DIMENSIONS = ("num_gangs", "num_workers", "vector_length", "num_teams", "thread_limit", "num_threads")

_PARSED_QUICKLY = 20_000
"""Beyond so many characters the workers, who check every candidate anyway, are the better place to do it."""


def adds_misuse(case: Case, changes: Iterable[Change]) -> bool:
    if len(case.text) > _PARSED_QUICKLY:
        return False
    return not guards.complaints(case.with_text(apply(case.text, changes))) <= guards.complaints(case)


def guarded(lister: Callable[[Case], Iterable[Iterable[Change]]]) -> Pass:
    """A pass of those edits that add no race, unmapped access or other misuse."""

    @functools.wraps(lister)
    def edits(subject: Subject) -> Iterator[Edit]:
        case = subject.case
        for changes in lister(case) if syntax.parse(case) else ():
            if (edit := tuple(sorted(set(changes)))) and not adds_misuse(case, edit):
                yield edit

    return edits


def without_directive(text: str, directive: Directive) -> Change:
    start = text.rfind("\n", 0, directive.start) + 1
    start = directive.start if text[start : directive.start].strip() else start
    end = text.find("\n", directive.end)
    is_last = end >= 0 and not text[directive.end : end].strip()
    return Change(start, end + 1 if is_last else directive.end)


def without_construct(text: str, construct: Construct) -> list[Change]:
    """The body stays."""
    return [without_directive(text, each) for each in (construct.directive, construct.closing) if each]


def without_clauses(directive: Directive, clauses: Collection[Clause]) -> list[Change]:
    ends = [directive.words[-1].end, *(clause.end for clause in directive.clauses)]
    return [Change(ends[i], clause.end) for i, clause in enumerate(directive.clauses) if clause in clauses]


def without_spans(spans: Sequence[tuple[int, int]], doomed: Collection[int]) -> list[Change]:
    """Delete these members of a list, by index, with their separators.  One at least must stay."""
    first_kept = next(index for index in range(len(spans)) if index not in doomed)
    return [
        Change(spans[index][0], spans[index + 1][0])
        if index < first_kept
        else Change(spans[index - 1][1], spans[index][1])
        for index in sorted(doomed)
    ]


def without_items(text: str, construct: Construct, is_doomed: Callable[[Word], bool]) -> list[Change]:
    """A clause goes with its last item, and a directive that needs a clause goes with its last clause."""
    directive = construct.directive
    changes: list[Change] = []
    emptied = []
    for clause in directive.clauses:
        doomed = [index for index, item in enumerate(clause.items) if is_doomed(item)]
        if doomed and (len(doomed) == len(clause.items) or clause.name not in LIST_CLAUSES):
            emptied.append(clause)
        elif doomed:
            changes += without_spans([(item.start, item.end) for item in clause.items], doomed)
    if is_needed(construct, emptied):
        return without_construct(text, construct)
    return changes + without_clauses(directive, emptied)


def is_needed(construct: Construct, clauses: Collection[Clause]) -> bool:
    """Whether the directive would be malformed, or mean something else, without these clauses."""
    if any(clause.is_argument for clause in clauses):
        return True
    rest = [clause for clause in construct.directive.clauses if clause not in clauses]
    lists_data = construct.has("data", "update", "declare", "host_data") and not construct.has(
        "simd", "atomic"
    )
    return bool(clauses) and lists_data and not any(clause.name in LIST_CLAUSES for clause in rest)
