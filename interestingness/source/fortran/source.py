"""A Fortran file as program units and nested blocks, in which a directive's construct is one statement."""

import functools
import heapq
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from interestingness.core.case import Case
from interestingness.source import tree
from interestingness.source.directives.constructs import Construct, constructs_of, loops_of, usage_of
from interestingness.source.directives.syntax import LIST_CLAUSES
from interestingness.source.fortran.usage import (
    DECLARATIONS,
    FortranUsage,
    child_of,
    declared_name,
    header_of,
    parameters_of,
)
from interestingness.source.usage import Access, Part

_UNITS = ("program", "function", "subroutine", "module_procedure", "module", "submodule", "block_data")
_SPECIFICATIONS = {*DECLARATIONS, "derived_type_definition", "interface", "enum", "preproc_def"} | {
    f"{word}_statement"
    for word in [
        "use",
        "implicit",
        "import",
        "include",
        "parameter",
        "common",
        "data",
        "equivalence",
        "namelist",
        "public",
        "private",
        "save",
    ]
}
_CLAUSES = ("elseif_clause", "else_clause", "case_statement", "elsewhere_clause", "type_statement")
_COMPOUNDS = (
    *("if_statement", "do_loop", "block_construct", "associate_statement", "where_statement"),
    *("select_case_statement", "select_type_statement", "forall_statement"),
)
_END_OF_STATEMENT = re.compile(r"[\n;]|\Z")


@dataclass(eq=False)
class Statement:
    start: int
    end: int
    block: "Block"
    node: Node | None = None
    construct: Construct | None = None
    bodies: list["Block"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.node.type if self.node else "construct"

    @property
    def is_specification(self) -> bool:
        if self.construct:
            return self.construct.has("routine", "declare", "threadprivate", "requires")
        return self.kind in _SPECIFICATIONS

    @property
    def region(self) -> "Statement | None":
        """The offloaded construct that this stands in."""
        return next((s for s in self.owners() if s.construct and s.construct.offloads), None)

    def owners(self) -> Iterator["Statement"]:
        owner = self.block.owner
        while owner:
            yield owner
            owner = owner.block.owner

    def walk(self) -> Iterator["Statement"]:
        yield self
        for body in self.bodies:
            yield from body.walk()


@dataclass(eq=False)
class Block:
    start: int
    end: int
    unit: "Unit"
    owner: Statement | None
    is_inline: bool = False
    """The one statement of `if (...) statement`."""
    statements: list[Statement] = field(default_factory=list)

    @property
    def actions(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.is_specification]

    def walk(self) -> Iterator[Statement]:
        for statement in self.statements:
            yield from statement.walk()


@dataclass(eq=False)
class Unit:
    node: Node
    name: str
    host: "Unit | None"
    parameters: list[str]
    result: str
    """The variable that holds a function's value."""
    body: Block = field(init=False)
    contained: list["Unit"] = field(default_factory=list)

    @property
    def is_procedure(self) -> bool:
        return self.node.type in ("function", "subroutine")

    @property
    def span(self) -> tuple[int, int]:
        return self.node.start_byte, self.node.end_byte


class Source:
    def __init__(self, case: Case) -> None:
        self.case = case
        usage = usage_of(case)
        assert isinstance(usage, FortranUsage)
        self.program = usage
        self.code = self.program.code
        """The text without comments and continuations, to copy from."""
        self.spell = self.program.spell
        self.constructs = constructs_of(case)
        self.units: list[Unit] = []
        self._construct_starts = [construct.start for construct in self.constructs]
        self._add_units(self.program.root, None)
        self.statements = sorted((s for unit in self.units for s in unit.body.walk()), key=lambda s: s.start)
        self._statement_starts = [statement.start for statement in self.statements]
        self._by_kind: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            self._by_kind[statement.kind].append(statement)

    def text_of(self, part: Node | Statement | Block) -> str:
        if isinstance(part, Node):
            return tree.text_of(part, self.code).strip()
        return self.code[part.start : part.end].strip()

    def blocks(self) -> Iterator[Block]:
        """Outer ones first."""
        level = [unit.body for unit in self.units]
        while level:
            yield from level
            level = [body for block in level for statement in block.statements for body in statement.bodies]

    def of_kind(self, *kinds: str) -> Iterator[tuple[Statement, Node]]:
        found = heapq.merge(*(self._by_kind.get(kind, ()) for kind in kinds), key=lambda s: s.start)
        return ((statement, statement.node) for statement in found if statement.node)

    def statement_at(self, position: int) -> Statement | None:
        """The innermost one."""
        index = bisect_left(self._statement_starts, position + 1) - 1
        if index < 0:
            return None
        nearest = self.statements[index]
        return next((s for s in (nearest, *nearest.owners()) if position < s.end), None)

    @functools.cached_property
    def _mentions(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        fields = (
            child for _, node in self.of_kind("derived_type_definition") for child in node.named_children
        )
        components = {
            declared_name(d) for field in fields for d in field.children_by_field_name("declarator")
        }
        for node in tree.walk(self.program.root, "identifier", "module_name", "type_name", "method_name"):
            if node not in components:
                found[self.spell(node)].append(node.start_byte)
        for clause in (clause for directive in self.program.directives for clause in directive.clauses):
            for name in (name for item in clause.items for name in item.names):
                found[name.text].append(name.start)
        return {name: sorted(positions) for name, positions in found.items()}

    @property
    def names(self) -> set[str]:
        return {*self._mentions, *(unit.name for unit in self.units)}

    def mentions(self, name: str, span: tuple[int, int] | None = None) -> list[int]:
        """Where the name stands, in directives too, but not as the name of a program unit."""
        positions = self._mentions.get(name, [])
        return (
            positions[bisect_left(positions, span[0]) : bisect_left(positions, span[1])]
            if span
            else positions
        )

    @functools.cached_property
    def types_implicitly(self) -> bool:
        """Whether a name that is not declared here has its default type, as nothing else could declare it."""
        modules = {unit.name for unit in self.units} | {"openacc", "omp_lib"}
        used = {self.spell(child_of(node, "module_name")) for _, node in self.of_kind("use_statement")}
        rules = [node for _, node in self.of_kind("implicit_statement") if not child_of(node, "none")]
        return used <= modules and not rules

    @functools.cached_property
    def listed_in_directives(self) -> set[int]:
        """Where a directive lists a variable or routine without using its value."""
        clauses = (clause for directive in self.program.directives for clause in directive.clauses)
        return {item.start for c in clauses if c.name in (*LIST_CLAUSES, "routine") for item in c.items}

    @functools.cached_property
    def collapsed(self) -> dict[Part | None, Construct]:
        """The inner loops that a `collapse` or `tile` clause needs, and the construct of each."""
        return {loop: c for c in self.constructs for loop in list(loops_of(c, self.program))[1:]}

    def is_in_directive(self, position: int) -> bool:
        return self.program.plain[position] == " "

    @functools.cached_property
    def _own_accesses(self) -> dict[Statement | None, list[Access]]:
        found = defaultdict(list)
        for unit in self.units:
            accesses = self.program.accesses_in(unit.node) if unit.host is None else []
            for access in accesses:
                found[self.statement_at(access.position)].append(access)
        return found

    def accesses(self, statement: Statement) -> list[Access]:
        """Those of the statement itself, without its bodies."""
        return self._own_accesses.get(statement, [])

    def all_accesses(self, statements: Sequence[Statement]) -> list[Access]:
        return [access for outer in statements for inner in outer.walk() for access in self.accesses(inner)]

    def _add_units(self, holder: Node, host: Unit | None) -> None:
        for node in holder.named_children:
            if node.type not in _UNITS:
                continue
            header = header_of(node)
            name = self.spell(child_of(header, "name"))
            result = self.spell(child_of(child_of(header, "function_result"), "identifier"))
            parameters = [self.spell(parameter) for parameter in parameters_of(node)]
            unit = Unit(node, name, host, parameters, result or name if node.type == "function" else "")
            self.units.append(unit)
            if host:
                host.contained.append(unit)
            before = node.prev_named_sibling
            start = self._line_end(header) if header else before.end_byte if before else 0
            inner = child_of(node, "internal_procedures")
            end = (inner or node.named_children[-1]).start_byte
            unit.body = self._fill(Block(start, max(start, end), unit, None), node.named_children)
            if inner:
                self._add_units(inner, unit)

    def _line_end(self, node: Node) -> int:
        found = _END_OF_STATEMENT.search(self.program.plain, node.start_byte)
        return found.start() if found else node.end_byte

    def _fill(self, block: Block, children: Sequence[Node]) -> Block:
        nodes = [n for n in children if block.start <= n.start_byte < block.end and n.type != "comment"]
        position, index = block.start, 0
        while True:
            following = bisect_left(self._construct_starts, position)
            construct = self.constructs[following] if following < len(self.constructs) else None
            limit = nodes[index].start_byte if index < len(nodes) else block.end
            if (
                construct
                and construct.start < limit
                and construct is not (block.owner and block.owner.construct)
            ):
                statement = Statement(construct.start, construct.end, block, construct=construct)
                stop = bisect_left(nodes, construct.end, index, key=lambda node: node.start_byte)
                if not construct.is_standalone:
                    statement.bodies.append(
                        self._fill(Block(*construct.body, block.unit, statement), nodes[index:stop])
                    )
                index = stop
            elif index < len(nodes):
                index += nodes[index].type == "statement_label" and index + 1 < len(nodes)
                node = nodes[index]
                statement = Statement(limit, node.start_byte + len(self.spell(node).rstrip()), block, node)
                statement.bodies += self._bodies(statement, node) if node.type in _COMPOUNDS else ()
                index += 1
            else:
                return block
            block.statements.append(statement)
            position = statement.end

    def _bodies(self, statement: Statement, node: Node) -> Iterator[Block]:
        unit, last = statement.block.unit, node.named_children[-1]
        if not last.type.startswith("end_") and "\n" not in self.spell(node).rstrip():
            yield self._fill(Block(last.start_byte, statement.end, unit, statement, True), [last])
            return
        holders = [node, *(child for child in node.named_children if child.type in _CLAUSES)]
        end = last.start_byte if last.type.startswith("end_") else statement.end
        for holder, stop in zip(holders, [*(clause.start_byte for clause in holders[1:]), end], strict=True):
            yield self._fill(Block(self._line_end(holder), stop, unit, statement), holder.named_children)


source_of = functools.lru_cache(maxsize=2)(Source)
