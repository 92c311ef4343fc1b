"""Shrinks launch dimensions, and loop bounds together with the arrays and sections that they run over."""

import re
from collections import defaultdict
from collections.abc import Iterator

from interestingness.core.case import Case
from interestingness.source import tree
from interestingness.source.directives.constructs import constructs_of, usage_of
from interestingness.source.directives.syntax import LIST_CLAUSES
from reducer.engine.edit import Change
from reducer.passes.directives.edits import DIMENSIONS, guarded

_NUMBER = re.compile(r"(?<![\w.])[1-9]\d{0,17}(?![\w.])")
_WARP = 32
_SIZES = ("loop_control_expression", "size", "type_qualifier", "parameter_assignment", "preproc_def")
_CONSTANTS = re.compile(r"\b(?:parameter|const|constexpr)\b")
_LARGEST_FILE = 200_000


def smaller_counts(count: int) -> list[int]:
    """Enough points that a few rounds find the least count that fails."""
    points = {1, 2, count - 1, *(count * eighths // 8 for eighths in range(1, 8))}
    return sorted(point for point in points if 0 < point < count)


@guarded
def shrink_dimensions(case: Case) -> Iterator[list[Change]]:
    for construct in constructs_of(case):
        for clause in construct.directive.clauses:
            if clause.name not in (*DIMENSIONS, "gang", "worker", "vector", "tile"):
                continue
            for item in clause.items:
                keyword, _, value = item.text.rpartition(":")
                value = value.strip()
                is_vector = clause.name.startswith("vector") and "static" not in keyword
                for least in (_WARP,) if is_vector else (1, 2):
                    if value != "*" and (not value.isdecimal() or int(value) > least):
                        yield [Change(item.end - len(value), item.end, str(least))]


@guarded
def shrink_bounds(case: Case) -> Iterator[list[Change]]:
    """Every size and bound of one value shrinks at once, and with it those one less, as in `a(0:63)`."""
    if len(case.text) > _LARGEST_FILE:
        return
    places: dict[int, set[tuple[int, int]]] = defaultdict(set)
    code = usage_of(case).code
    for start, end in _bounds(case):
        for number in _NUMBER.finditer(code, start, end):
            places[int(number[0])].add(number.span())
    for size in sorted(places, reverse=True):
        if size + 1 in places and size > 8:
            continue
        family = [size, size - 1] if size - 1 in places and size > 9 else [size]
        for count in smaller_counts(size):
            yield [Change(*span, str(count - size + old)) for old in family for span in places[old]]


def _bounds(case: Case) -> Iterator[tuple[int, int]]:
    usage = usage_of(case)
    kinds = (*_SIZES, "array_declarator", "for_statement", "declaration", "variable_declaration")
    for node in tree.walk(tree.parse(usage.plain + "\n", case.language), *kinds):
        if node.type == "for_statement":
            part = node.child_by_field_name("condition")
        elif node.type == "array_declarator":
            has_values = node.parent is not None and node.parent.type == "init_declarator"
            part = None if has_values else node.child_by_field_name("size")
        elif node.type in _SIZES:
            part = node
        else:
            words = usage.spell(node)
            is_count = _CONSTANTS.search(words) and not re.search(r"[{\[(]", words.partition("=")[2])
            part = node.named_children[-1] if is_count else None
        if part:
            yield part.start_byte, part.end_byte
    for directive in usage.directives:
        yield from ((clause.start, clause.end) for clause in directive.clauses if clause.name in LIST_CLAUSES)
