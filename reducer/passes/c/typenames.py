"""Spell types in fewer tokens."""

from collections import defaultdict
from collections.abc import Iterator

from interestingness.source.c.names import SymbolKind, shape_of
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import TAGGED, Node
from reducer.passes.c.editing.draft import Pieces, Plan, deletion
from reducer.passes.c.editing.places import substitution
from reducer.passes.chunks import chunks


def inline_typedefs(program: Program) -> Iterator[Plan]:
    plans = []
    for symbol, declared in program.declared(SymbolKind.TYPEDEF):
        specifier = declared.holder.child("type")
        if (
            not specifier
            or shape_of(declared)
            or not symbol.uses
            or "__attribute" in program[declared.holder]
        ):
            continue
        if specifier.type in TAGGED and specifier.child("body") and len(symbol.uses) > 1:
            continue
        spelling = _plainest(program[specifier]) if specifier.type == "sized_type_specifier" else specifier
        is_alias = declared.holder.type == "alias_declaration"
        plan: dict[Node, Pieces] = dict.fromkeys(symbol.uses, (spelling,))
        plans.append(plan | deletion(declared.holder if is_alias else declared.declarator))
    for run in chunks(plans):
        yield {node: pieces for plan in run for node, pieces in plan.items()}


def shorten_types(program: Program) -> Iterator[Plan]:
    """Each spelling everywhere at once.  Casts that then say nothing go with it."""
    alike = defaultdict(list)
    for node in program.nodes("sized_type_specifier"):
        alike[program[node]].append(node)
    casts = program.nodes("cast_expression")
    for spelling, nodes in alike.items():
        words = _plainest(spelling).split()
        for shorter in dict.fromkeys((" ".join(words), words[-1], "int")):
            if shorter == spelling:
                continue
            plan: dict[Node, Pieces] = dict.fromkeys(nodes, (shorter,))
            for cast in casts if shorter == "int" else ():
                value = cast.child("value")
                if value and program[cast.child("type")] in ("int", spelling) and value.type == "identifier":
                    plan |= substitution(cast, value)
            yield plan


def _plainest(spelling: str) -> str:
    """The shortest name of the same width and signedness, where `long` has 64 bits."""
    words = dict.fromkeys(spelling.split())
    if "char" not in words:
        words.pop("signed", None)
    words.pop("int", None)
    return " ".join(sorted(words, key=lambda word: not word.endswith("signed"))) or "int"
