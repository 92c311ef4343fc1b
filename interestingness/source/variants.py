"""Rewritten forms of a program, for experiments: each takes away one freedom that the compiler has."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from interestingness.core.case import Case, Language
from interestingness.source import tree
from interestingness.source.directives import syntax
from interestingness.source.directives.constructs import Construct, around, constructs_of, usage_of
from interestingness.source.directives.syntax import Directive
from interestingness.source.fortran.source import source_of
from interestingness.source.fortran.types import declaration_of, is_plain
from interestingness.source.usage import Effect

_Change = tuple[int, int, str]
_RESTRICT = ("restrict", "__restrict", "__restrict__")
_PARTITIONS = ("gang", "worker", "vector", "independent", "auto", "seq")


def without_restrict(case: Case) -> Case:
    """With no promise that pointers, or Fortran's dummy arguments, do not overlap."""
    if case.language is Language.FORTRAN:
        return _apply(case, _make_targets(case))
    words = _RESTRICT if case.language is Language.C else _RESTRICT[1:]
    qualifiers = tree.walk(tree.parse(case.text, case.language), "type_qualifier", "ms_restrict_modifier")
    found = [
        (each.start_byte, each.end_byte, "") for each in qualifiers if tree.text_of(each, case.text) in words
    ]
    # The macros reach those in headers and in other macros.
    return replace(_apply(case, found), flags=(*case.flags, *(f"-D{word}=" for word in words)))


def on_one_thread(case: Case) -> Case:
    """With one gang or team, and every loop run in order."""
    changes: list[_Change] = []
    for construct in constructs_of(case):
        directive = construct.directive
        if construct.is_standalone:
            continue
        changes += _start_one(construct)
        if directive.family == "acc" and construct.has("loop"):
            changes += _set_clause(directive, _PARTITIONS, "seq")
        elif construct.has("simd"):
            changes += _set_clause(directive, ("safelen", "simdlen"), "safelen(1)")
        elif construct.has("loop"):
            # OpenMP's `loop` implies `simd`, and takes no `safelen`.
            word = directive.words[-1]
            changes.append((word.start, word.end, _spell_loop(case, construct)))
    return _apply(case, changes)


def without_redundancy(case: Case, prints: bool) -> Case:
    """With one gang, team or thread wherever each of them would count itself, or print."""
    constructs = constructs_of(case)
    forks = [each for each in constructs if each.has("parallel", "teams") and not each.loop]
    chosen = [fork for fork in forks if prints or _counts_itself(case, fork)]
    return _apply(case, (change for fork in chosen for change in _start_one(fork)))


def with_bitwise_reductions(case: Case) -> Case:
    """With `|` for each sum and product.  That compiles only if all of them are of integers."""
    code, operator = syntax.code_of(case), "ior" if case.language is Language.FORTRAN else "|"
    changes = []
    for clause in (clause for directive in syntax.parse(case) for clause in directive.clauses):
        if clause.name == "reduction" and clause.modifiers and clause.modifiers[-1] in ("+", "-", "*"):
            place = code.index(clause.modifiers[-1], clause.start)
            changes.append((place, place + 1, operator))
    return _apply(case, changes)


def has_optional_threads(case: Case) -> bool:
    """Whether it has loops that only an optimising build spreads over threads."""
    return any(
        each.has("kernels") if each.directive.family == "acc" else each.has("simd", "loop")
        for each in constructs_of(case)
    )


def _counts_itself(case: Case, fork: Construct) -> bool:
    """Whether it updates a reduction's variable, or any atomically, outside the loops that it shares out."""
    summed = fork.directive.variables(frozenset({"reduction"}))
    for access in usage_of(case).accesses(*fork.body):
        inner = [each for each in around(constructs_of(case), access.position) if each.start > fork.start]
        is_shared_out = any(
            each.loop and not each.directive.clause("seq", "worker", "vector") for each in inner
        )
        is_counted = access.name in summed or any(each.has("atomic", "critical") for each in inner)
        if Effect.WRITE in access.effect and is_counted and not is_shared_out:
            return True
    return False


def _spell_loop(case: Case, construct: Construct) -> str:
    if construct.has("parallel"):
        return "do" if case.language is Language.FORTRAN else "for"
    return "distribute" if construct.has("teams") else "simd safelen(1)"


def _start_one(construct: Construct) -> Iterator[_Change]:
    directive = construct.directive
    if directive.family == "acc":
        names = ["num_gangs"] if construct.has("parallel", "kernels") else []
    else:
        counts = {"teams": "num_teams", "parallel": "num_threads"}
        names = [name for word, name in counts.items() if construct.has(word)]
    for name in names:
        yield from _set_clause(directive, (name,), f"{name}(1)")


def _set_clause(directive: Directive, names: tuple[str, ...], clause: str) -> Iterator[_Change]:
    """Put `clause` in the place of all those of these names."""
    present = [each for each in directive.clauses if each.name in names]
    if not present:
        yield directive.words[-1].end, directive.words[-1].end, f" {clause} "
    for each in present:
        yield each.start, each.end, clause if each is present[0] else ""


def _make_targets(case: Case) -> Iterator[_Change]:
    source = source_of(case)
    for unit in source.units:
        declarations = [each for each in unit.body.statements if each.is_specification and each.node]
        for name in unit.parameters if declarations else ():
            end = declarations[-1].end
            if declaration_of(source, name, end - 1) and is_plain(source, name, end - 1):
                yield end, end, f"\n      target :: {name}"


def _apply(case: Case, changes: Iterable[_Change]) -> Case:
    text = case.text
    for start, end, new in sorted(changes, reverse=True):
        text = text[:start] + new + text[end:]
    if text != case.text and case.language is Language.FORTRAN:
        case = replace(case, flags=(*case.flags, "-ffree-line-length-none"))
    return case.with_text(text)
