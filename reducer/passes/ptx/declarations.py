"""Deletes the registers, variables, labels and braces that a function does not need."""

import re
from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.parser import IDENTIFIER
from interestingness.ptx.syntax import Brace, Declaration, Directive, Label, Variable
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.program import RoutineBody, load


def delete_declarations(subject: Subject) -> Iterator[Edit]:
    routines = load(subject.text).routines
    groups = [group for routine in routines for group in _find_unused(routine)]
    for chunk in chunks(groups):
        yield tuple(change for group in chunk for change in group)


def find_used(routine: RoutineBody) -> dict[tuple[str, Variable], list[str]]:
    """The names in use, by the tag of their scope and their declaration."""
    used: dict[tuple[str, Variable], list[str]] = {}
    seen = set()
    for index, node in routine.nodes.items():
        for name in (*effects.reads(node.instruction), *effects.writes(node.instruction)):
            found = routine.scopes[index].find(name)
            if found and found[0] not in seen:
                seen.add(found[0])
                used.setdefault((found[0][len(name) :], found[1]), []).append(name)
    return used


def _find_unused(routine: RoutineBody) -> Iterator[list[Change]]:
    used, named = find_used(routine), _find_named_in_directives(routine)
    occupied: set[str] = set()
    openings: list[int] = []
    for index, (_, _, node) in enumerate(routine.statements):
        tag = routine.scopes[index].tag
        match node:
            case Declaration(variables):
                kept = [each for each in variables if (tag, each) in used]
                if not kept:
                    yield [routine.erase(index)]
                    continue
                occupied.add(tag)
                if len(kept) < len(variables):
                    rest = [str(replace(each, linkage="")).rpartition(" ")[2] for each in kept[1:]]
                    yield [routine.change(index, ", ".join([str(kept[0]), *rest]) + ";")]
            case Label(name) if name in routine.readers or name in named:
                occupied.add(tag)
            case Label() if not _names_directive(routine, index):
                yield [routine.erase(index)]
            case Label():
                yield [routine.erase(index), routine.erase(index + 1)]
            case Brace(True):
                openings.append(index)
            case Brace(False):
                opening = openings.pop()
                if not (routine.scopes[index].variables or routine.scopes[index].ranges or tag in occupied):
                    yield [routine.erase(opening), routine.erase(index)]


def _names_directive(routine: RoutineBody, index: int) -> bool:
    following = [statement.node for statement in routine.statements[index + 1 : index + 2]]
    return any(isinstance(node, Directive) and node.name.startswith(("call", "branch")) for node in following)


def _find_named_in_directives(routine: RoutineBody) -> set[str]:
    """Jump tables and debugging sections name labels."""
    nodes = (each.node for each in (*routine.statements, *routine.unit.module.statements))
    texts = (
        node.arguments
        for node in nodes
        if isinstance(node, Directive) and node.name in ("section", "branchtargets")
    )
    return {name for text in texts for name in re.findall(IDENTIFIER, text)}
