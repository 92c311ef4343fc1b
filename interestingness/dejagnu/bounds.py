"""Constant subscripts that are out of bounds.  A test that is only scanned meets no sanitizer."""

import re

from interestingness.core.case import Case, Language
from interestingness.source.c.usage import CUsage
from interestingness.source.directives.constructs import around, constructs_of
from interestingness.source.directives.syntax import MAPPING_CLAUSES, Word
from interestingness.source.usage import Expression

_SECTION = re.compile(r"\w+\s*\[\s*(\d{0,18})\s*(?::\s*(\d{0,18})\s*)?\]")


def complaints(case: Case) -> frozenset[str]:
    """For C and C++; gfortran warns of these by itself."""
    if case.language is Language.FORTRAN:
        return frozenset()
    usage, constructs = CUsage(case, is_whole=True), constructs_of(case)
    found = set()
    for element in usage.program.nodes("subscript_expression"):
        array, index = (
            usage.translate(element.child("argument")),
            _number(usage.translate(element.child("index"))),
        )
        variable = usage.variable(array.text, element.start) if array.operator == "name" else None
        if variable is None or index is None:
            continue
        extent = _number(usage.extent(variable))
        if extent is not None and index not in range(extent):
            found.add("a constant subscript outside its array")
        clauses = [clause for each in around(constructs, element.start) for clause in each.directive.clauses]
        mapped = [item for clause in clauses if clause.name in MAPPING_CLAUSES for item in clause.items]
        if any(_is_outside(item, index, extent) for item in mapped if item.variable == array.text):
            found.add("a constant subscript outside its array section, or a section outside its array")
    return frozenset(found)


def _number(expression: Expression) -> int | None:
    return int(expression.text) if expression.operator == "number" else None


def _is_outside(item: Word, index: int, extent: int | None) -> bool:
    if not (section := _SECTION.match(item.text)):
        return False
    start = int(section[1] or 0)
    length = "1" if section[2] is None else section[2]
    end = start + int(length) if length else extent
    if end is None:
        return index < start
    return index not in range(start, end) or (extent is not None and end > extent)
