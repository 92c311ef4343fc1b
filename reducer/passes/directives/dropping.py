"""Drops constructs, parts of combined constructs, clauses and list items."""

from collections.abc import Iterator

from interestingness.core.case import Case, Language
from interestingness.source.directives.constructs import LOOP_WORDS, Construct, constructs_of
from interestingness.source.directives.syntax import LIST_CLAUSES, MAPPING_CLAUSES, Clause, Directive
from reducer.engine.edit import Change
from reducer.passes.chunks import chunks
from reducer.passes.directives.edits import (
    DIMENSIONS,
    guarded,
    is_needed,
    without_clauses,
    without_construct,
    without_items,
    without_spans,
)

_OWNERS = {
    "acc": dict.fromkeys(
        ("gang", "worker", "vector", "seq", "auto", "independent", "tile", "collapse"), "loop"
    ),
    "omp": {
        **dict.fromkeys(("num_teams", "thread_limit"), "teams"),
        **dict.fromkeys(("num_threads", "proc_bind", "copyin"), "parallel"),
        **dict.fromkeys(("schedule", "ordered"), "for do"),
        **dict.fromkeys(("safelen", "simdlen", "aligned", "nontemporal"), "simd"),
        **dict.fromkeys(("collapse", "lastprivate", "order"), " ".join(LOOP_WORDS)),
        **dict.fromkeys(("shared", "default"), "teams parallel taskloop"),
        "dist_schedule": "distribute",
        "bind": "loop",
        "linear": "simd for do",
        "reduction": "teams parallel for do simd loop taskloop sections",
    },
}
"""For the clauses of combined constructs: the words that take each."""
_PARTS = (("simd",), ("parallel", "for"), ("parallel", "do"), ("teams", "distribute"))
_KINDS_OF_ATOMIC = ("read", "write", "capture")


@guarded
def serialise(case: Case) -> Iterator[list[Change]]:
    """Leave a region to one thread.  Taken step by step, this would lead through races."""
    constructs = constructs_of(case)
    for region in constructs:
        if region.offloads:
            inner = [construct for construct in constructs if region.holds(construct.start)]
            changes = [change for construct in inner for change in without_construct(case.text, construct)]
            yield changes + on_one_thread(case, region)


def on_one_thread(case: Case, region: Construct) -> list[Change]:
    """Cut the region's own directive down to its first word and its data."""
    directive = region.directive
    changes = _renamed(case, region, directive.name[:1])
    doomed = [
        c for c in directive.clauses if c.name in (*DIMENSIONS, *_OWNERS[directive.family], "reduction")
    ]
    for clause in doomed[:]:
        results = [
            item.text for item in clause.items if item.variable not in directive.variables(MAPPING_CLAUSES)
        ]
        if clause.name in ("reduction", "lastprivate") and results:
            doomed.remove(clause)
            mapping = "copy" if directive.family == "acc" else "map"
            changes.append(Change(clause.start, clause.end, f"{mapping}({', '.join(results)})"))
    return changes + without_clauses(directive, doomed)


@guarded
def drop_constructs(case: Case) -> Iterator[list[Change]]:
    """The directives go, with their `end`; the code stays."""
    constructs = constructs_of(case)
    is_offloaded = any(construct.offloads for construct in constructs)
    for run in chunks(constructs):
        doomed = [c for c in constructs if c in run or any(r.offloads and r.holds(c.start) for r in run)]
        keeps_a_region = any(construct.offloads and construct not in doomed for construct in constructs)
        if keeps_a_region or not is_offloaded or case.action != "run":
            yield [change for construct in doomed for change in without_construct(case.text, construct)]


@guarded
def drop_words(case: Case) -> Iterator[list[Change]]:
    """`target teams distribute parallel for` to `target parallel for`, and the like."""
    for construct in constructs_of(case):
        directive, name = construct.directive, construct.directive.name
        if construct.loop is None and name != ("target", "teams") and name != ("target", "parallel"):
            continue
        shorter = {name[:count] for count in range(1, len(name))}
        shorter |= {
            tuple(word for word in name if word not in part) for part in _PARTS if set(part) <= set(name)
        }
        for kept in sorted(shorter - {name, ()}, key=lambda words: (len(words), words)):
            if _is_a_construct(kept):
                owners = _OWNERS[directive.family]
                orphans = [
                    c
                    for c in directive.clauses
                    if c.name in owners and not set(owners[c.name].split()) & set(kept)
                ]
                yield _renamed(case, construct, kept) + without_clauses(directive, orphans)


def _is_a_construct(name: tuple[str, ...]) -> bool:
    return name[-2:] not in (("distribute", "parallel"), ("teams", "simd")) and name != (
        "target",
        "distribute",
    )


def _renamed(case: Case, construct: Construct, kept: tuple[str, ...]) -> list[Change]:
    def strike(directive: Directive) -> list[Change]:
        doomed = [i for i, word in enumerate(directive.words) if word.text not in (*kept, "end")]
        return without_spans([(word.start, word.end) for word in directive.words], doomed)

    changes = strike(construct.directive)
    if construct.closing:
        return changes + strike(construct.closing)
    if case.language is Language.FORTRAN and construct.loop and not LOOP_WORDS.intersection(kept):
        closing = f"\n!${construct.directive.family} end {' '.join(kept)}"
        changes.append(Change(construct.body_end, construct.body_end, closing))
    return changes


def _optional_clauses(construct: Construct) -> list[Clause]:
    return [
        clause
        for clause in construct.directive.clauses
        if not clause.is_argument and not (construct.has("atomic") and clause.name in _KINDS_OF_ATOMIC)
    ]


@guarded
def drop_clauses(case: Case) -> Iterator[list[Change]]:
    for construct in constructs_of(case):
        for run in chunks(_optional_clauses(construct)):
            if not is_needed(construct, run):
                yield without_clauses(construct.directive, run)
        if construct.closing and construct.loop:
            yield without_construct(case.text, construct)[1:]


@guarded
def drop_items(case: Case) -> Iterator[list[Change]]:
    """Items of a list, modifiers, and the arguments of `gang`, `worker` and `vector`."""
    for construct in constructs_of(case):
        for clause in construct.directive.clauses:
            opening = case.text.find("(", clause.start, clause.end)
            if clause.name in ("gang", "worker", "vector", "async") and opening >= 0:
                yield [Change(clause.start + len(clause.name), clause.end)]
            if clause.name not in LIST_CLAUSES or not clause.items:
                continue
            if len(clause.items) > 1:
                for run in chunks(clause.items, whole=False):
                    yield without_items(case.text, construct, run.__contains__)
            if (
                clause.modifiers
                and (clause.name in MAPPING_CLAUSES or clause.name == "cache")
                and not construct.has("enter", "exit")
            ):
                yield [Change(opening + 1, clause.items[0].start)]
            if clause.name.startswith(("pcopy", "pcreate", "present_or_")):
                yield [Change(clause.start, clause.start + (11 if "_" in clause.name else 1))]
