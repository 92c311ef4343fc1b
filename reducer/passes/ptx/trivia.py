"""Deletes comments, debugging information and hints."""

import re
from collections.abc import Iterator

from interestingness.ptx.launch import LINE
from interestingness.ptx.parser import find_comments
from interestingness.ptx.syntax import Directive
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.program import PtxUnit, load

_DEBUGGING = ("file", "loc", "section")
_LINKER_MARKS = ("// BEGIN ", "// END ", "//:")


def delete_debugging(subject: Subject) -> Iterator[Edit]:
    """These directives name each other, so they go together, or the lines and the sections apart."""
    units = load(subject.text).units
    lines_name_sections = "function_name" in subject.text
    choices = (_DEBUGGING, ("loc",), ("loc", "section") if lines_name_sections else ("section",))
    edits = (_delete_directives(units, names) for names in choices)
    return filter(None, dict.fromkeys(edits))


def delete_hints(subject: Subject) -> Iterator[Edit]:
    """`.pragma`, attributes such as `.maxntid`, and linkage."""
    program = load(subject.text)
    changes = list(_delete_directives(program.units, ("pragma",)))
    for routine in program.routines:
        function, unit = routine.function, routine.unit
        declared_once = sum(each.name == function.name for each in unit.module.functions) == 1
        start = unit.module.text.rfind(function.attributes, function.start, function.body_start)
        if function.attributes and declared_once and start >= 0:
            changes.append(unit.erase(start, start + len(function.attributes)))
    return map(tuple, chunks(changes))


def delete_comments(subject: Subject) -> Iterator[Edit]:
    """All but the launch line, and those by which a linked image is read."""
    changes = []
    for unit in load(subject.text).units:
        text = unit.module.text
        for start, end in find_comments(text):
            is_mark = "\0" in subject.text and text.startswith(_LINKER_MARKS, start)
            if not is_mark and not LINE.match(text[start:end]):
                is_alone = not text[text.rfind("\n", 0, start) + 1 : start].strip() and text.startswith(
                    "//", start
                )
                changes.append(unit.erase(start, end) if is_alone else unit.change(start, end, " "))
    return map(tuple, chunks(changes))


def _delete_directives(units: list[PtxUnit], names: tuple[str, ...]) -> Edit:
    changes: list[Change] = []
    for unit in units:
        module = unit.module
        for statements in (module.statements, *(function.body or () for function in module.functions)):
            for start, end, node in statements:
                if isinstance(node, Directive) and node.name in names:
                    changes.append(unit.erase(start, end))
                elif isinstance(node, Directive) and node.name == "target" and "section" in names:
                    options = re.compile(r",\s*debug").finditer(module.text, start, end)
                    changes += [unit.change(*found.span(), "") for found in options]
    return tuple(changes)
