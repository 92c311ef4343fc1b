"""Gets rid of variables: substitutes, merges and deletes them, and turns arrays into scalars."""

import itertools
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from interestingness.source.directives.syntax import LIST_CLAUSES, MAPPING_CLAUSES
from interestingness.source.fortran.source import Block, Source, Statement, Unit
from interestingness.source.fortran.types import declaration_of, is_plain, type_of, type_of_name
from interestingness.source.fortran.usage import child_of
from interestingness.source.usage import Effect
from reducer.engine.edit import Change, Subject
from reducer.passes.directives.edits import adds_misuse
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import (
    Changes,
    delete,
    finish,
    fortran_pass,
    name_at,
    replace_node,
    substitute,
)
from reducer.passes.fortran.flow import Deletions, inputs_of, is_local, is_set_in, target_of


@fortran_pass
def substitute_forward(source: Source, _: Subject) -> Iterator[Changes]:
    """An assignment goes, and its right-hand side takes the place of the variable."""
    for block in source.blocks():
        actions = block.actions
        for index, statement in enumerate(actions):
            name = target_of(source, statement)
            if name and _is_own(source, block.unit, name):
                yield _forward(source, statement, name, actions[index + 1 :])


def _forward(source: Source, statement: Statement, name: str, following: Sequence[Statement]) -> Changes:
    assert statement.node
    unit, value = statement.block.unit, statement.node.named_children[-1]
    operands = source.program.names_in(value)
    reads: list[int] = []
    is_stale = is_overwritten = False
    for later in following:
        found = [a for a in source.all_accesses([later]) if a.name == name]
        is_overwritten = target_of(source, later) == name
        if found and (is_stale or (not is_overwritten and is_set_in(source, [later], name))):
            if is_overwritten and len(found) == 1:
                break
            return []
        reads += (access.position for access in found if access.effect is Effect.READ)
        if is_overwritten:
            break
        is_stale = is_stale or is_set_in(source, [later], *operands)
    if not reads or (not is_overwritten and _is_read_after(source, statement.block, name)):
        return []
    if type_of(source, value) != type_of_name(source, name, statement.start) or (
        len(reads) > 1 and value.named_children
    ):
        return []
    changes = [substitute(name_at(source, at), source.text_of(value)) for at in reads]
    if len(naming.uses(source, name, unit.span)) == len(reads) + 1:
        changes += naming.forget(source, [name], unit.span)
    return changes + delete(source, [statement])


def _is_read_after(source: Source, block: Block, name: str) -> bool:
    """Whether the value that the variable has at the end of the block may be needed."""
    while owner := block.owner:
        if owner.kind == "do_loop" and name in inputs_of(source, block.actions):
            return True
        block = owner.block
        for later in block.actions[block.actions.index(owner) + 1 :]:
            if any(a.name == name and a.effect is not Effect.WRITE for a in source.all_accesses([later])):
                return True
            if target_of(source, later) == name:
                return False
    return False


def _variables(source: Source, unit: Unit) -> list[str]:
    """The unit's own, in the order in which they are first set."""
    written = (a.name for a in source.all_accesses(unit.body.actions) if Effect.WRITE in a.effect)
    return [
        name for name in dict.fromkeys(written) if name not in unit.parameters and _is_own(source, unit, name)
    ]


def _is_own(source: Source, unit: Unit, name: str) -> bool:
    return name != unit.result and is_local(source, unit, name) and is_plain(source, name, unit.body.end)


@fortran_pass
def delete_variables(source: Source, _: Subject) -> Iterator[Changes]:
    """What sets it goes, and what reads it gets a constant."""
    deletions = Deletions(source)
    for unit in source.units:
        for name in _variables(source, unit):
            changes = naming.forget(source, [name], unit.span)
            doomed = []
            for position in naming.uses(source, name, unit.span):
                statement = source.statement_at(position)
                if statement and (change := _as_constant(source, statement, position)):
                    changes.append(change)
                elif (
                    statement
                    and statement.node
                    and statement.kind != "do_loop"
                    and not statement.is_specification
                ):
                    doomed.append(statement)
                else:
                    break
            else:
                if deletions.orphans(doomed) <= {name}:
                    yield changes + delete(source, doomed)


def _as_constant(source: Source, statement: Statement, position: int) -> Change | None:
    """For a read of a scalar or an element."""
    access = next((access for access in source.accesses(statement) if access.position == position), None)
    if access is None or access.effect is not Effect.READ:
        return None
    node = name_at(source, position)
    node = node.parent if access.is_element and node.parent else node
    found = type_of(source, node)
    literal = found.literal(1) if found and not found.is_array else None
    return replace_node(node, literal) if literal else None


@fortran_pass
def merge_variables(source: Source, _: Subject) -> Iterator[Changes]:
    """A variable takes over from one of its type that is no longer needed."""
    for unit in source.units:
        names = [
            n
            for n in _variables(source, unit)
            if (t := type_of_name(source, n, unit.body.end)) and not t.is_array
        ]
        places = {name: naming.uses(source, name, unit.span) for name in names}
        for new in names:
            first = source.statement_at(places[new][0])
            loops = [s.node for s in first.owners() if s.node and s.kind == "do_loop"] if first else []
            for old in itertools.takewhile(new.__ne__, names):
                if old in map(source.program.loop_index, loops):
                    continue
                is_free = first is not None and places[old][-1] < (first.start if first.bodies else first.end)
                if is_free and type_of_name(source, old, unit.body.end) == type_of_name(
                    source, new, unit.body.end
                ):
                    changes = _merge(source, unit, old, new)
                    if not adds_misuse(source.case, finish(source, changes)):
                        yield changes
                    break


def _merge(source: Source, unit: Unit, old: str, new: str) -> Changes:
    """The name that a data clause lists is the one to stay."""
    mapped = set().union(*(construct.directive.variables(MAPPING_CLAUSES) for construct in source.constructs))
    gone, kept = (old, new) if new in mapped else (new, old)
    changes = naming.replace_uses(source, gone, kept, unit.span) + naming.forget(source, [gone], unit.span)
    for clause in (clause for construct in source.constructs for clause in construct.directive.clauses):
        if clause.name == "copyout" and kept == new and any(item.variable == new for item in clause.items):
            changes.append(Change(clause.start + len("copy"), clause.start + len("copyout")))
    return changes


@fortran_pass
def arrays_to_scalars(source: Source, _: Subject) -> Iterator[Changes]:
    for unit in source.units:
        scope = naming.scope_of(source, unit)
        for name in naming.declared_in(source, unit):
            declared = declaration_of(source, name, unit.body.end)
            found = type_of_name(source, name, unit.body.end)
            if not declared or not found or not found.is_array or declared[1].type == "init_declarator":
                continue
            changes = _without_dimensions(source, name, *declared) + _without_subscripts(source, name, scope)
            if _only_elements_matter(source, name, scope) and not adds_misuse(
                source.case, finish(source, changes)
            ):
                yield changes


def _without_dimensions(source: Source, name: str, declaration: Node, declarator: Node) -> Changes:
    if size := child_of(declarator, "size"):
        return [replace_node(size)]
    line = f"\n{source.text_of(declaration.named_children[0])} {name}"
    span = declaration.start_byte, declaration.end_byte
    if len(declaration.children_by_field_name("declarator")) == 1:
        return [replace_node(declaration, line.lstrip())]
    return [*naming.forget(source, [name], span), Change(span[1], span[1], line)]


def _only_elements_matter(source: Source, name: str, scope: naming.Span) -> bool:
    """Each use is of one element, or sets them all to one value."""
    for position in naming.uses(source, name, scope):
        parent = name_at(source, position).parent
        if (
            parent is None
            or parent.start_byte != position
            or parent.type not in ("call_expression", "assignment_statement")
        ):
            return False
        found = type_of(source, parent if parent.type == "call_expression" else parent.named_children[-1])
        if found is None or found.is_array:
            return False
    return True


def _without_subscripts(source: Source, name: str, scope: naming.Span) -> Changes:
    """A region maps an array by itself, but has to be told to copy a scalar back."""
    changes: Changes = []
    for position in naming.uses(source, name, scope):
        parent = name_at(source, position).parent
        if parent and parent.type == "call_expression":
            changes.append(Change(position + len(name), parent.end_byte))
    for statement in (s for s in source.statements if scope[0] <= s.start < scope[1]):
        if (construct := statement.construct) is None:
            continue
        directive = construct.directive
        items = [
            item
            for c in directive.clauses
            if c.name in LIST_CLAUSES
            for item in c.items
            if item.variable == name
        ]
        changes += (Change(item.start + len(name), item.end) for item in items if item.text != name)
        if construct.offloads and not items and is_set_in(source, [statement], name):
            clause = "copy" if directive.family == "acc" else "map"
            changes.append(Change(directive.end, directive.end, f" {clause}({name})"))
    return changes
