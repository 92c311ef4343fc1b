"""Removes, renames and adds names, wherever they are listed."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tree_sitter import Node

from interestingness.source.directives.syntax import LIST_CLAUSES
from interestingness.source.fortran.source import Source, Statement, Unit
from interestingness.source.fortran.usage import DECLARATIONS, declared_name
from reducer.engine.edit import Change
from reducer.passes.directives.edits import without_items
from reducer.passes.fortran.editing import (
    Changes,
    delete_node,
    insert_before,
    is_primary,
    name_at,
    substitute,
    without_members,
)

Span = tuple[int, int]

_WRAPPERS = ("sized_declarator", "init_declarator", "pointer_init_declarator", "parameter_assignment")
_LISTS = (
    *DECLARATIONS,
    "public_statement",
    "private_statement",
    "included_items",
    "parameter_statement",
    "save_statement",
)


def scope_of(source: Source, unit: Unit) -> Span:
    return (0, len(source.code)) if unit.node.type == "module" else unit.span


def _listing(source: Source, position: int) -> tuple[Node, Node] | None:
    """If the name there is merely declared or listed: the list, and its member."""
    node = name_at(source, position)
    while node.parent and node.parent.type in _WRAPPERS and node.parent.start_byte == position:
        node = node.parent
    return (node.parent, node) if node.parent and node.parent.type in _LISTS else None


def uses(source: Source, name: str, scope: Span) -> list[int]:
    """The mentions of a name but for its declarations and the lists of directives."""
    return [
        position
        for position in source.mentions(name, scope)
        if position not in source.listed_in_directives
        and (source.is_in_directive(position) or not _listing(source, position))
    ]


def forget(source: Source, names: Collection[str], scope: Span) -> Changes:
    """Take the names out of declarations and directives."""
    doomed: dict[Node, list[Node]] = defaultdict(list)
    for position in (position for name in names for position in source.mentions(name, scope)):
        if not source.is_in_directive(position) and (listing := _listing(source, position)):
            doomed[listing[0]].append(listing[1])
    changes = unlist(source, names, scope)
    for holder, gone in doomed.items():
        members = holder.children_by_field_name("declarator") or holder.named_children
        if len(gone) < len(members):
            changes += without_members(members, gone)
        else:
            changes.append(
                delete_node(
                    source, holder.parent if holder.type == "included_items" and holder.parent else holder
                )
            )
    return changes


def unlist(
    source: Source, names: Collection[str], scope: Span, clauses: Collection[str] = (*LIST_CLAUSES, "routine")
) -> Changes:
    changes: Changes = []
    for construct in source.constructs:
        if scope[0] <= construct.start < scope[1]:
            items = {
                i
                for c in construct.directive.clauses
                if c.name in clauses
                for i in c.items
                if i.variable in names
            }
            changes += without_items(source.code, construct, items.__contains__) if items else []
    return changes


def declared_in(source: Source, unit: Unit) -> list[str]:
    """But for its arguments and its result."""
    declarations = [s.node for s in unit.body.walk() if s.node and s.kind in DECLARATIONS]
    names = (
        source.spell(declared_name(d))
        for node in declarations
        for d in node.children_by_field_name("declarator")
    )
    return [name for name in dict.fromkeys(names) if name not in (*unit.parameters, unit.result)]


def rename(source: Source, names: Mapping[str, str], scope: Span) -> Changes:
    return [
        Change(at, at + len(old), new)
        for old, new in names.items()
        if old != new
        for at in source.mentions(old, scope)
    ]


def fresh_names(taken: Iterable[str], letters: str = "abcdeghrstuvwxyz") -> Iterator[str]:
    used = set(taken)
    numbers = itertools.chain([""], map(str, itertools.count(1)))
    return (name for number in numbers for letter in letters if (name := letter + number) not in used)


def declare(source: Source, unit: Unit, lines: Sequence[str]) -> Changes:
    """Add declarations after the unit's own."""
    return [insert_before(source, unit.body.actions[0], lines)] if lines else []


def replace_uses(source: Source, name: str, expression: str, scope: Span) -> Changes:
    in_clause = expression if is_primary(expression) else f"({expression})"
    return [
        Change(at, at + len(name), in_clause)
        if source.is_in_directive(at)
        else substitute(name_at(source, at), expression)
        for at in uses(source, name, scope)
    ]


def privatise(statement: Statement, names: Collection[str]) -> Changes:
    """Make new variables private in the innermost construct round the statement that can do so."""
    for owner in statement.owners() if names else ():
        construct = owner.construct
        if construct and (construct.loop or construct.has("parallel", "teams", "serial")):
            return [Change(construct.directive.end, construct.directive.end, f" private({', '.join(names)})")]
    return []
