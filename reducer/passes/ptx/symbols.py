"""Deletes functions and variables, with their declarations and the instructions that name them."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from interestingness.ptx.parser import IDENTIFIER, blank_comments
from interestingness.ptx.syntax import Declaration, Directive
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.draft import PtxDraft
from reducer.passes.ptx.program import PtxProgram, PtxUnit, load

_MARKER = re.compile(rf'^//(?: BEGIN [A-Z ]++: |:\w++ ")({IDENTIFIER}).*\n', re.M)
_WORD = re.compile(IDENTIFIER)


def delete_unused_symbols(subject: Subject) -> Iterator[Edit]:
    """Those that the launched kernel does not lead to; without a launch, those that nothing names."""
    program = load(subject.text)
    uses = _find_uses(program)
    if program.launch:
        used, stack = set(), [program.launch.kernel, ""]
        while stack:
            if (name := stack.pop()) not in used:
                used.add(name)
                stack += uses.get(name, ())
    else:
        used = {""}.union(*(names - {user} for user, names in uses.items()))
    for chunk in chunks([name for name in uses if name not in used]):
        if edit := _delete(program, set(chunk), uses):
            yield edit


def delete_symbols(subject: Subject) -> Iterator[Edit]:
    program = load(subject.text)
    uses = _find_uses(program)
    names = [name for name in uses if name and not (program.launch and name == program.launch.kernel)]
    for chunk in chunks(names, whole=program.launch is not None):
        if edit := _delete(program, set(chunk), uses):
            yield edit


def keep_one_function(subject: Subject) -> Iterator[Edit]:
    """A compiler's crash usually lies in one function."""
    program = load(subject.text)
    if not program.launch and len(program.routines) > 2:
        uses = _find_uses(program)
        for routine in program.routines:
            name = routine.function.name
            if edit := _delete(program, uses.keys() - uses[name] - {name, ""}, uses):
                yield edit


def _find_uses(program: PtxProgram) -> dict[str, set[str]]:
    """The symbols that each symbol's definition names.  Those named by `.alias` count for ""."""
    uses: dict[str, set[str]] = {"": set()}
    for unit in program.units:
        code = blank_comments(unit.module.text)
        for function in unit.module.functions:
            uses.setdefault(function.name, set()).update(
                _WORD.findall(code, function.body_start, function.end)
            )
        for variable in unit.module.variables:
            uses.setdefault(variable.name, set()).update(_WORD.findall(variable.initializer or ""))
        for _, _, node in unit.module.statements:
            if isinstance(node, Directive) and node.name == "alias":
                uses[""].update(_WORD.findall(node.arguments))
    return {user: names & uses.keys() for user, names in uses.items()}


def _delete(program: PtxProgram, names: Collection[str], uses: dict[str, set[str]]) -> Edit:
    if len(program.routines) == 1 and program.routines[0].function.name in names and len(uses) == 2:
        return ()
    changes = [change for unit in program.units for change in erase_definitions(unit, names)]
    users = {user for user, used in uses.items() if user not in names and not used.isdisjoint(names)}
    for routine in program.routines if users else ():
        if routine.function.name in users:
            naming = {
                index
                for name in uses[routine.function.name]
                if name in names
                for index in routine.readers.get(name, ())
            }
            edit = PtxDraft(routine).delete(naming).finish(must_go=naming)
            if naming and not edit:
                return ()
            changes += edit
    is_in_initializer = (
        users.difference(routine.function.name for routine in program.routines) if users else ()
    )
    return () if is_in_initializer else tuple(changes)


def erase_definitions(unit: PtxUnit, names: Collection[str]) -> Iterator[Change]:
    """With the comments that mark them for the linker."""
    module = unit.module
    parts = [(each.start, each.end) for each in module.functions] + [each[:2] for each in module.statements]
    yield from (unit.erase(each.start, each.end) for each in module.functions if each.name in names)
    for start, end, node in module.statements:
        if isinstance(node, Declaration) and any(each.name in names for each in node.variables):
            rest = " ".join(f"{each};" for each in node.variables if each.name not in names)
            yield unit.change(start, end, rest) if rest else unit.erase(start, end)
    for (_, start), (end, _) in pairwise([(0, 0), *sorted(parts), (len(module.text), 0)]):
        marks = _MARKER.finditer(module.text, start, end)
        yield from (unit.change(*found.span(), "") for found in marks if found[1] in names)
