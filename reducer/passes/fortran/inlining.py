"""Puts the body of a procedure in the place of its only call."""

from collections.abc import Iterator

from tree_sitter import Node

from interestingness.source.fortran.source import Source, Statement, Unit
from interestingness.source.fortran.types import constant_of, type_of_name
from interestingness.source.fortran.usage import declared_name
from reducer.engine.edit import Subject
from reducer.passes.fortran import naming
from reducer.passes.fortran.arguments import actual_arguments
from reducer.passes.fortran.editing import (
    Changes,
    delete,
    fortran_pass,
    insert_before,
    removable,
    replace_node,
    rewritten,
)
from reducer.passes.fortran.flow import is_set_in
from reducer.passes.fortran.units import calls_of, without_definitions

_OF_ARGUMENTS_ONLY = ("value", "intent", "optional")
_MOVABLE = ("variable_declaration", "implicit_statement", "construct", "use_statement")


@fortran_pass
def inline_calls(source: Source, _: Subject) -> Iterator[Changes]:
    for unit in source.units:
        calls = calls_of(source, unit, recursive=True) if unit.is_procedure and not unit.contained else []
        statement = source.statement_at(calls[0].start_byte) if len(calls) == 1 else None
        if (
            statement
            and statement.block.unit is not unit
            and removable(statement) is statement
            and not statement.is_specification
            and _is_movable(source, unit)
        ):
            yield _inline(source, unit, calls[0], statement)


def _is_movable(source: Source, unit: Unit) -> bool:
    returns = [s for s in unit.body.walk() if source.spell(s.node) == "return"]
    specifications = [s for s in unit.body.statements if s.is_specification]
    has_optional = any("optional" in source.spell(s.node) for s in specifications)
    return (
        not has_optional
        and returns in ([], unit.body.actions[-1:])
        and all(s.kind in _MOVABLE for s in specifications)
    )


def _inline(source: Source, unit: Unit, call: Node, statement: Statement) -> Changes:
    caller = statement.block.unit
    actuals = actual_arguments(source, unit, call)
    if len(actuals) < len(unit.parameters):
        return []
    values = {
        name: node.named_children[-1] if node.type == "keyword_argument" else node
        for name, node in actuals.items()
    }
    shared = {
        name: source.text_of(node) for name, node in values.items() if _can_share(source, unit, name, node)
    }
    names = shared | _local_names(source, unit, caller, set(shared))
    renamed = naming.rename(source, names, unit.span)
    declarations = _declarations(source, unit, names, set(shared), renamed)
    if declarations is None:
        return []
    lines = [f"{names[name]} = {source.text_of(node)}" for name, node in values.items() if name not in shared]
    lines += [
        rewritten(source, s.start, s.end, renamed)
        for s in unit.body.actions
        if source.spell(s.node) != "return"
    ]
    changes = without_definitions(source, [unit])
    if statement is caller.body.actions[0]:
        lines = declarations + lines
    else:
        changes += naming.declare(source, caller, declarations)
    imports = [source.text_of(s) for s in unit.body.statements if s.kind == "use_statement"]
    if imports := [line for line in imports if line not in source.text_of(caller.body)]:
        changes.append(insert_before(source, caller.body.statements[0], imports))
    written = [
        new
        for old, new in names.items()
        if old not in shared and (old in values or is_set_in(source, unit.body.actions, old))
    ]
    changes += [insert_before(source, statement, lines), *naming.privatise(statement, written)]
    return changes + (
        [replace_node(call, names[unit.result])] if unit.result else delete(source, [statement])
    )


def _can_share(source: Source, unit: Unit, name: str, actual: Node) -> bool:
    """Whether the caller's variable or literal can stand for the dummy argument."""
    variable = source.program.variable(name, unit.body.end)
    is_set = is_set_in(source, unit.body.actions, name)
    if actual.type == "identifier" and not constant_of(source, source.spell(actual), actual.start_byte):
        return not (variable and variable.by_value and is_set)
    is_listed = source.listed_in_directives.intersection(source.mentions(name, unit.span))
    return actual.type in ("number_literal", "identifier") and not is_set and not is_listed


def _local_names(source: Source, unit: Unit, caller: Unit, shared: set[str]) -> dict[str, str]:
    """What each of the procedure's own variables is called in the caller."""
    implicit = {
        a.name
        for a in source.all_accesses(unit.body.actions)
        if not source.program.variable(a.name, a.position)
    }
    own = [
        *unit.parameters,
        *naming.declared_in(source, unit),
        *sorted(implicit - set(source.program.routines)),
        unit.result,
    ]
    own = [name for name in dict.fromkeys(own) if name and name not in shared]
    own = [
        name
        for name in own
        if name not in implicit
        or name in (*unit.parameters, unit.result)
        or is_set_in(source, unit.body.actions, name)
    ]
    fresh = naming.fresh_names(source.names)

    def is_taken(name: str) -> bool:
        outside = set(source.mentions(name, caller.span)) - set(source.mentions(name, unit.span))
        return bool(outside) or name == unit.name

    return {name: next(fresh) if is_taken(name) else name for name in own}


def _declarations(
    source: Source, unit: Unit, names: dict[str, str], shared: set[str], renamed: Changes
) -> list[str] | None:
    def copy(node: Node) -> str:
        return rewritten(source, node.start_byte, node.end_byte, renamed)

    lines, undeclared = [], [name for name in names if name not in shared]
    for node in (s.node for s in unit.body.statements if s.node and s.kind == "variable_declaration"):
        declarators = [
            d
            for d in node.children_by_field_name("declarator")
            if source.spell(declared_name(d)) in undeclared
        ]
        for declarator in declarators:
            name = source.spell(declared_name(declarator))
            found = type_of_name(source, name, declarator.start_byte)
            is_sized_by_caller = not source.program.names_in(declarator).isdisjoint(
                {*unit.parameters} - {name}
            )
            if is_sized_by_caller or (name in unit.parameters and (found is None or found.is_array)):
                return None
            undeclared.remove(name)
        attributes = [
            a
            for a in node.children_by_field_name("attribute")
            if not source.spell(a).startswith(_OF_ARGUMENTS_ONLY)
        ]
        if declarators:
            head = ", ".join(map(copy, [node.named_children[0], *attributes]))
            lines.append(f"{head} :: {', '.join(map(copy, declarators))}")
    for name in undeclared:
        if (found := type_of_name(source, name, unit.body.end)) is None:
            return None
        lines.append(f"{found} {names[name]}")
    return lines
