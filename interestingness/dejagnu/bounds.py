"""Constant subscripts that are out of bounds.  A test that is only scanned meets no sanitizer."""

import re

from interestingness.core.case import Case, Language
from interestingness.source.directives.constructs import around, constructs_of, program_of
from interestingness.source.directives.syntax import MAPPING_CLAUSES

_ELEMENT = re.compile(r"(?<![\w.])(?<!->)([A-Za-z_]\w*)\s*\[\s*(-?\d{1,18})\s*\]")
_SECTION = re.compile(r"\w+\s*\[\s*(\d{0,18})\s*(?::\s*(\d{0,18})\s*)?\]")


def complaints(case: Case) -> frozenset[str]:
    """For C and C++; gfortran warns of these by itself."""
    if case.language is Language.FORTRAN:
        return frozenset()
    program, constructs = program_of(case), constructs_of(case)
    elements = list(_ELEMENT.finditer(program.plain))
    constants = {element.start(): int(element[2]) for element in elements}

    def find_extent(name: str, position: int) -> int | None:
        variable = program.variable(name, position)
        return constants.get(variable.position) if variable else None

    found = set()
    for element in elements:
        name, index, position = element[1], int(element[2]), element.start()
        variable, extent = program.variable(name, position), find_extent(name, position)
        if variable is None or variable.position == position:
            continue
        if extent is not None and not 0 <= index < extent:
            found.add("a constant subscript outside its array")
        clauses = [clause for each in around(constructs, position) for clause in each.directive.clauses]
        mapped = [item for clause in clauses if clause.name in MAPPING_CLAUSES for item in clause.items]
        for item in (item for item in mapped if item.variable == name):
            if section := _SECTION.match(item.text):
                start = int(section[1] or 0)
                length = "1" if section[2] is None else section[2]
                end = start + int(length) if length else extent
                if index < start or (end is not None and not index < end <= (extent or end)):
                    found.add(
                        "a constant subscript outside its array section, or a section outside its array"
                    )
    return frozenset(found)
