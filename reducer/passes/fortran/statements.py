"""Deletes and unwraps statements, and cuts off what follows a value."""

from collections.abc import Iterator

from interestingness.source.fortran.source import Block, Source, Statement
from interestingness.source.fortran.types import type_of, type_of_name
from interestingness.source.usage import Effect
from reducer.engine.edit import Change, Subject
from reducer.passes.chunks import chunks
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import Changes, delete, fortran_pass, removable, replace_node
from reducer.passes.fortran.flow import Deletions, dead_statements, is_check, jumps
from reducer.passes.fortran.loops import counted, once


@fortran_pass
def delete_statements(source: Source, subject: Subject) -> Iterator[Changes]:
    """Runs of a block's statements; the longest first, whatever block they are in."""
    deletions = Deletions(source)
    regions = [s for s in source.statements if s.construct and s.construct.offloads]
    runs = [run for block in source.blocks() for run in chunks(block.actions) if removable(run[0]) is run[0]]
    for run in sorted(runs, key=lambda run: run[0].start - run[-1].end):
        takes_every_region = regions and run[0].start <= regions[0].start and regions[-1].end <= run[-1].end
        if (subject.runs and takes_every_region) or run[0].node in source.collapsed:
            continue
        if not deletions.orphans(run):
            yield delete(source, run)


@fortran_pass
def delete_dead(source: Source, _: Subject) -> Iterator[Changes]:
    dead = [statement for unit in source.units for statement in dead_statements(source, unit)]
    yield delete(source, dead)


@fortran_pass
def return_early(source: Source, subject: Subject) -> Iterator[Changes]:
    """Hand an intermediate value to a block's last assignment, and delete what then serves nothing."""
    for block in source.blocks() if subject.runs else ():
        if len(block.actions) < 3:
            continue
        *earlier, last = block.actions
        if not last.node or last.kind != "assignment_statement":
            continue
        left, right = last.node.named_children[0], last.node.named_children[-1]
        if not (wanted := type_of(source, left)) or not wanted.is_number:
            continue
        deletions = Deletions(source)
        for index, statement in enumerate(earlier):
            writes = (
                a for a in source.all_accesses([statement]) if Effect.WRITE in a.effect and not a.is_element
            )
            for name in sorted({access.name for access in writes}):
                found = type_of_name(source, name, statement.start)
                if (
                    not found
                    or not found.is_number
                    or (statement.bodies and name in deletions.orphans([statement]))
                ):
                    continue
                cut = dict.fromkeys(earlier[index + 1 :])
                dead = dead_statements(source, block.unit, {**cut, last: name})
                yield [replace_node(right, name), *delete(source, [*cut, *dead])]


def keep_only(source: Source, statement: Statement, body: Block) -> Changes:
    """Put one of its bodies in the place of a statement."""
    if not body.statements:
        return delete(source, [statement])
    return [Change(statement.start, body.statements[0].start), Change(body.statements[-1].end, statement.end)]


@fortran_pass
def unwrap(source: Source, _: Subject) -> Iterator[Changes]:
    deletions = Deletions(source)
    for statement in (statement for block in source.blocks() for statement in block.actions):
        if loop := counted(source, statement):
            yield once(source, [loop], source.text_of(loop.first))
        elif statement.node and not (statement.kind == "do_loop" and jumps(source, [statement])):
            for body in statement.bodies:
                others = [s for other in statement.bodies if other is not body for s in other.statements]
                is_plain = body.statements == body.actions and statement.kind != "associate_statement"
                would_always_fail = any(is_check(source, s) and not s.bodies for s in body.statements)
                if (
                    body.statements
                    and is_plain
                    and not would_always_fail
                    and not (others and deletions.orphans(others))
                ):
                    yield keep_only(source, statement, body)
            yield _tighten(source, statement)
            yield _hoist_declarations(source, statement)


def _tighten(source: Source, statement: Statement) -> Changes:
    """An `if` loses an empty last branch, or its `then` and `end if` round one simple statement."""
    node, bodies = statement.node, statement.bodies
    if not node or statement.kind != "if_statement" or bodies[0].is_inline:
        return []
    if len(bodies) > 1:
        return [] if bodies[-1].statements else [Change(node.named_children[-2].start_byte, bodies[-1].end)]
    inner = bodies[0].statements
    if len(inner) != 1 or inner[0].bodies or not inner[0].node:
        return []
    return [Change(node.named_children[0].end_byte, inner[0].start, " "), Change(inner[0].end, statement.end)]


def _hoist_declarations(source: Source, statement: Statement) -> Changes:
    """A `block` goes, and its variables become the unit's."""
    if statement.kind != "block_construct" or not statement.bodies[0].actions:
        return []
    body, unit = statement.bodies[0], statement.block.unit
    specifications = [s for s in body.statements if s.is_specification]
    if any(s.kind != "variable_declaration" for s in specifications):
        return []
    changes = naming.declare(source, unit, [source.text_of(s) for s in specifications])
    return [
        *changes,
        Change(statement.start, body.actions[0].start),
        Change(body.actions[-1].end, statement.end),
    ]
