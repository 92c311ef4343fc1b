"""Deletes procedures and modules with their uses, and moves a module's contents into the main program."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from interestingness.source import tree
from interestingness.source.fortran.source import Source, Statement, Unit
from interestingness.source.fortran.types import type_of
from interestingness.source.fortran.usage import child_of
from reducer.engine.edit import Change, Subject
from reducer.passes.chunks import chunks
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import (
    Changes,
    delete,
    delete_node,
    delete_span,
    fortran_pass,
    insert_before,
    name_at,
    replace_node,
)
from reducer.passes.fortran.flow import Deletions, target_of

_MOST_TO_KEEP_SINGLY = 32


def calls_of(source: Source, unit: Unit, recursive: bool = False) -> list[Node]:
    """The calls of a procedure from outside it, and if asked those from within."""
    start, end = unit.span
    names = (name_at(source, at) for at in source.mentions(unit.name) if recursive or not start <= at < end)
    kinds = ("call_expression", "subroutine_call")
    return [
        n.parent for n in names if n.parent and n.parent.type in kinds and n.parent.named_children[0] == n
    ]


def reachable(source: Source, spans: Collection[tuple[int, int]]) -> set[Unit]:
    """The procedures that these stretches call, however indirectly."""
    found: set[Unit] = set()
    while spans:
        more = [
            u
            for u in source.units
            if u.is_procedure and u not in found and any(source.mentions(u.name, s) for s in spans)
        ]
        found.update(more)
        spans = [unit.span for unit in more]
    return found


def interfaces_of(source: Source, unit: Unit) -> list[Node]:
    bodies = (child for _, interface in source.of_kind("interface") for child in interface.named_children)
    return [
        body
        for body in bodies
        if body.type == unit.node.type and source.program.routine_name(body) == unit.name
    ]


def without_definitions(source: Source, doomed: Collection[Unit]) -> Changes:
    """The units go, with their declarations and a `contains` that is left empty; their calls stay."""
    changes = naming.forget(
        source, {unit.name for unit in doomed if unit.is_procedure}, (0, len(source.code))
    )
    changes += [
        delete_node(source, node) for unit in doomed for node in (unit.node, *interfaces_of(source, unit))
    ]
    for host in {unit.host for unit in doomed if unit.host}:
        if all(unit in doomed for unit in host.contained) and (
            inner := child_of(host.node, "internal_procedures")
        ):
            changes.append(delete_node(source, inner))
    modules = {unit.name for unit in doomed if unit.node.type == "module"}
    imports = source.of_kind("use_statement") if modules else ()
    return changes + delete(
        source, (s for s, node in imports if source.spell(child_of(node, "module_name")) in modules)
    )


def without_units(source: Source, doomed: Collection[Unit], deletions: Deletions) -> Changes:
    changes = without_definitions(source, doomed)
    statements: list[Statement] = []
    for call in (call for unit in doomed if unit.is_procedure for call in calls_of(source, unit)):
        statement = source.statement_at(call.start_byte)
        if statement is None or statement.block.unit in doomed:
            continue
        if call.type == "subroutine_call" or _accumulates(source, statement, call):
            statements.append(statement)
        else:
            found = type_of(source, call)
            changes.append(replace_node(call, (found and found.literal(1)) or "1"))
    return [] if deletions.orphans(statements) else changes + delete(source, statements)


def _accumulates(source: Source, statement: Statement, call: Node) -> bool:
    """As in `sum = sum + f(x)`."""
    target = target_of(source, statement)
    calls = tree.walk(statement.node, "call_expression") if statement.node else ()
    others = [c for c in calls if c != call and source.spell(c.named_children[0]) in source.program.routines]
    return not others and len(source.mentions(target, (statement.start, statement.end))) > 1


@fortran_pass
def keep_one_procedure(source: Source, _: Subject) -> Iterator[Changes]:
    """A bug mostly lies in one, and this finds it in one round where halving takes several."""
    procedures = [unit for unit in source.units if unit.is_procedure]
    if not 3 < len(procedures) <= _MOST_TO_KEEP_SINGLY:
        return
    deletions = Deletions(source)
    callees = {unit: reachable(source, [unit.span]) for unit in procedures}
    for unit in sorted(procedures, key=lambda unit: tree.length(unit.node)):
        kept = {unit, *callees[unit], *(caller for caller in procedures if unit in callees[caller])}
        if len(kept) < len(procedures) // 2:
            yield without_units(source, [other for other in procedures if other not in kept], deletions)


@fortran_pass
def delete_units(source: Source, _: Subject) -> Iterator[Changes]:
    deletions = Deletions(source)
    procedures = [unit for unit in source.units if unit.is_procedure]
    if source.case.action == "run":
        bodies = [(unit.body.start, unit.body.end) for unit in source.units if not unit.is_procedure]
        used = reachable(source, bodies)
        yield without_units(source, [unit for unit in procedures if unit not in used], deletions)
    for run in chunks(procedures):
        yield without_units(source, run, deletions)
    for unit in source.units:
        is_main = unit.node.type == "program" and source.case.action in ("run", "link")
        if not unit.is_procedure and not is_main and not _exports_in_use(source, unit):
            yield without_units(source, [unit, *unit.contained], deletions)


def _exports_in_use(source: Source, module: Unit) -> bool:
    return module.node.type == "module" and any(
        not module.span[0] <= position < module.span[1]
        for name in naming.declared_in(source, module)
        for position in naming.uses(source, name, (0, len(source.code)))
    )


@fortran_pass
def dissolve_modules(source: Source, _: Subject) -> Iterator[Changes]:
    """A module that only the main program uses becomes part of it."""
    for module in source.units:
        users = (
            [source.statement_at(at) for at in source.mentions(module.name)]
            if module.node.type == "module"
            else []
        )
        if len(users) != 1 or users[0] is None:
            continue
        main = users[0].block.unit
        clashes = {*naming.declared_in(source, main)} & {*naming.declared_in(source, module)}
        if main.node.type != "program" or clashes or any(unit.contained for unit in module.contained):
            continue
        changes = [delete_span(source, *module.span), *delete(source, [users[0]])]
        skipped = ("implicit_statement", "public_statement", "private_statement")
        moved = [s for s in module.body.statements if s.kind not in skipped]
        rest = [s for s in main.body.statements if s.kind not in ("use_statement", "implicit_statement")]
        if not rest:
            continue
        changes.append(
            insert_before(source, users[0], [source.text_of(s) for s in moved if s.kind == "use_statement"])
        )
        changes.append(
            insert_before(source, rest[0], [source.text_of(s) for s in moved if s.kind != "use_statement"])
        )
        if module.contained:
            lines = ["contains"] * (not main.contained) + [
                source.text_of(unit.node) for unit in module.contained
            ]
            end = main.node.named_children[-1].start_byte
            changes.append(Change(end, end, "".join(f"{line}\n" for line in lines)))
        yield changes
