"""Runs a program on the host with probes in it, to learn what ran and which values it saw."""

import functools
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from interestingness.source import tree
from interestingness.source.fortran.source import Block, Source, Statement
from interestingness.source.fortran.types import ELEMENTAL_INTRINSICS, Type, type_of
from reducer.engine.edit import Change, apply
from reducer.passes.fortran import layout
from reducer.passes.fortran.editing import disjoint, removable, replace_node
from reducer.passes.fortran.units import reachable

MOST_STATEMENTS = 300
"""Values are followed only once the device's code is down to this."""
_MOST_VALUES = 4000
_REPORT = re.compile(r"@@ (\d+) (-?\d+)$", re.M)

# C's `puts` does the printing, because the probed code may itself be running inside a `print`.
_PROBE = """
subroutine reduce_nvptx_probe(site, seen)
use iso_c_binding
interface
subroutine puts(line) bind(c)
character :: line(*)
end subroutine
subroutine fflush(stream) bind(c)
import
type(c_ptr), value :: stream
end subroutine
end interface
integer(4) :: site
integer(8) :: seen
integer, save :: values = 0
logical, save :: ran(0:{sites}) = .false.
character(48) :: line
if (site >= {blocks} .and. values <= {most}) then
values = values + 1
else if (ran(site) .or. site >= {blocks}) then
return
end if
ran(site) = .true.
write (line, '("@@ ", i0, " ", i0)') site, seen
call puts(trim(line) // c_null_char)
call fflush(c_null_ptr)
end subroutine
"""


@dataclass(frozen=True)
class TracedValue:
    node: Node
    type: Type
    number: int | float


@dataclass(eq=False)
class TracedStep:
    """One execution of an assignment."""

    statement: Statement
    result: TracedValue
    operands: list[TracedValue] | None
    """Its variables and array elements; None if it calls a procedure or is otherwise more than a formula."""


@dataclass
class HostTrace:
    never_ran: list[Block] = field(default_factory=list)
    steps: list[TracedStep] = field(default_factory=list)
    """Of the device's code; empty if there were too many."""


@dataclass(frozen=True)
class _Site:
    statement: Statement
    node: Node
    type: Type
    is_result: bool
    is_formula: bool


def device_statements(source: Source) -> list[Statement]:
    routines = reachable(source, [c.body for c in source.constructs if c.offloads])
    return [s for s in source.statements if not s.is_specification and (s.block.unit in routines or s.region)]


@functools.lru_cache(maxsize=2)
def trace(source: Source, observe: Callable[[str], str | None]) -> HostTrace:
    blocks = [block for block in source.blocks() if block.actions and _takes_probes(source, block)]
    statements = device_statements(source)
    followed = statements if len(statements) <= MOST_STATEMENTS else []
    sites = [site for s in followed if s.block in blocks and removable(s) is s for site in _sites(source, s)]
    reports = [
        (int(site), int(seen))
        for site, seen in _REPORT.findall(observe(_probed(source, blocks, sites)) or "")
    ]
    if not reports:
        return HostTrace()
    ran = {site for site, _ in reports}
    values = [
        (sites[site - len(blocks)], seen) for site, seen in reports if 0 <= site - len(blocks) < len(sites)
    ]
    steps = list(_steps(values)) if len(values) <= _MOST_VALUES else []
    return HostTrace([block for index, block in enumerate(blocks) if index not in ran], steps)


def _takes_probes(source: Source, block: Block) -> bool:
    owners = [block.owner, *block.owner.owners()] if block.owner else []
    is_restricted = any(
        s.kind in ("where_statement", "forall_statement")
        or re.match(r"do\s+concurrent", source.spell(s.node))
        for s in owners
    )
    return not block.is_inline and not is_restricted


def _sites(source: Source, statement: Statement) -> Iterator[_Site]:
    if statement.node is None or statement.kind != "assignment_statement":
        return
    left, right = statement.node.named_children[0], statement.node.named_children[-1]
    if not (result := type_of(source, left)) or not result.is_number:
        return
    leaves = [(leaf, type_of(source, leaf) if leaf else None) for leaf in _leaves(source, right)]
    operands = [(leaf, found) for leaf, found in leaves if leaf and found and found.is_number]
    is_formula = len(operands) == len(leaves)
    for leaf, found in operands if is_formula else ():
        yield _Site(statement, leaf, found, False, True)
    yield _Site(statement, left, result, True, is_formula)


def _leaves(source: Source, node: Node) -> Iterator[Node | None]:
    """The variables and array elements that a formula reads; None for whatever else it depends on."""
    if node.type == "identifier":
        yield node
    elif node.type == "call_expression":
        base = node.named_children[0]
        if source.program.variable(source.spell(base), base.start_byte) and not _calls_procedure(
            source, node
        ):
            yield node
        elif source.spell(base) in ELEMENTAL_INTRINSICS and not _calls_procedure(source, node):
            yield from _leaves(source, node.named_children[-1])
        else:
            yield None
    elif node.type == "derived_type_member_expression" or (
        re.search(r"_[a-z]", source.spell(node)) and node.type == "number_literal"
    ):
        yield None
    elif node.type != "number_literal":
        for child in node.named_children[node.type == "keyword_argument" :]:
            yield from _leaves(source, child)


def _calls_procedure(source: Source, node: Node) -> bool:
    return not source.program.names_in(node).isdisjoint(source.program.routines)


def _probed(source: Source, blocks: list[Block], sites: list[_Site]) -> str:
    """Without directives, so that the probes may do what they like."""
    inserted: dict[int, str] = defaultdict(str)
    for index, block in enumerate(blocks):
        inserted[block.actions[0].start] += f"\ncall reduce_nvptx_probe({index}_4, 0_8)\n"
    for index, site in enumerate(sites, len(blocks)):
        value = source.text_of(site.node)
        bits = f"int({value}, 8)" if site.type.category == "integer" else f"transfer(real({value}, 8), 0_8)"
        inserted[site.statement.end if site.is_result else site.statement.start] += (
            f"\ncall reduce_nvptx_probe({index}_4, {bits})\n"
        )
    changes = [Change(position, position, lines) for position, lines in inserted.items()]
    changes += (Change(directive.start, directive.end) for directive in source.program.directives)
    for prefix in tree.walk(source.program.root, "procedure_qualifier"):
        impure = {"pure": "", "elemental": "impure elemental"}.get(source.spell(prefix), source.spell(prefix))
        changes.append(replace_node(prefix, impure))
    probe = _PROBE.format(blocks=len(blocks), sites=len(blocks) + len(sites), most=_MOST_VALUES)
    return layout.lay_out(source.case, apply(source.code, disjoint(changes)) + probe)


def _steps(values: list[tuple[_Site, int]]) -> Iterator[TracedStep]:
    operands: list[TracedValue] = []
    for site, bits in values:
        number = bits if site.type.category == "integer" else struct.unpack("d", struct.pack("q", bits))[0]
        value = TracedValue(site.node, site.type, number)
        if site.is_result:
            yield TracedStep(site.statement, value, operands if site.is_formula else None)
            operands = []
        else:
            operands.append(value)
