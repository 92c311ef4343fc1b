"""Drops an argument from a procedure and all its calls."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from interestingness.source.fortran.source import Source, Unit
from interestingness.source.fortran.types import is_plain, type_of_name, value_of
from interestingness.source.fortran.usage import child_of, parameters_of
from reducer.engine.edit import Subject
from reducer.passes.chunks import chunks
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import Changes, fortran_pass, replace_node, without_members
from reducer.passes.fortran.flow import is_set_in
from reducer.passes.fortran.units import calls_of, interfaces_of


def actual_arguments(source: Source, unit: Unit, call: Node) -> dict[str, Node]:
    """By the name of the dummy argument."""
    arguments = child_of(call, "argument_list")
    return {
        source.spell(node.named_children[0]) if node.type == "keyword_argument" else name: node
        for name, node in zip(unit.parameters, arguments.named_children if arguments else [], strict=False)
    }


@fortran_pass
def drop_arguments(source: Source, _: Subject) -> Iterator[Changes]:
    """Those that are not used; then each that is only read, for the constant that it is given or for 1."""
    for unit in source.units:
        scope = unit.body.start, unit.node.end_byte
        unused = [name for name in unit.parameters if not naming.uses(source, name, scope)]
        for run in chunks(unused):
            yield _without(source, unit, run)
        for name in unit.parameters:
            found = type_of_name(source, name, unit.body.end)
            if name in unused or not found or found.is_array or not is_plain(source, name, unit.body.end):
                continue
            if is_set_in(source, unit.body.statements, name):
                continue
            given = (actual_arguments(source, unit, call).get(name) for call in calls_of(source, unit))
            values = [value for node in given if node and (value := value_of(source, node)) is not None]
            if literal := found.literal(values[0] if values else 1):
                yield naming.replace_uses(source, name, literal, scope) + _without(source, unit, [name])


def _without(source: Source, unit: Unit, names: Sequence[str]) -> Changes:
    changes: Changes = []
    for routine in (unit.node, *interfaces_of(source, unit)):
        dummies = parameters_of(routine)
        doomed = [node for name, node in zip(unit.parameters, dummies, strict=False) if name in names]
        changes += _from_list(dummies, doomed)
        changes += naming.forget(
            source, [source.spell(node) for node in doomed], (routine.start_byte, routine.end_byte)
        )
    for call in calls_of(source, unit, recursive=True):
        actual = actual_arguments(source, unit, call)
        changes += _from_list(list(actual.values()), [actual[name] for name in names if name in actual])
    return changes


def _from_list(members: list[Node], doomed: list[Node]) -> Changes:
    """A subroutine needs no parentheses round no arguments."""
    holder = members[0].parent if doomed else None
    if holder is None:
        return []
    is_subroutine = holder.parent is not None and holder.parent.type.startswith("subroutine")
    return (
        [replace_node(holder)]
        if is_subroutine and len(doomed) == len(members)
        else without_members(members, doomed)
    )
