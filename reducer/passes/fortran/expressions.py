"""Replaces expressions by their operands, or by constants."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from interestingness.core.text import squeeze
from interestingness.source import tree
from interestingness.source.fortran.source import Source, Statement
from interestingness.source.fortran.types import Type, type_of
from interestingness.source.usage import Effect
from reducer.engine.edit import Subject
from reducer.passes.fortran.editing import OPERATIONS, Changes, fortran_pass, replace_node, substitute
from reducer.passes.fortran.flow import is_check

_COMPOSITE = (*OPERATIONS, "call_expression", "array_literal")
_KEEP_THE_TYPE = ("math_expression", "unary_expression", "logical_expression")
_TRANSPARENT = ("parenthesized_expression", "argument_list", "keyword_argument")
_NOT_VALUES = ("kind", "extent_specifier", "statement_label_reference")


def _expressions(source: Source) -> Iterator[tuple[Statement, Node]]:
    """The values that statements compute, outer ones first."""
    level = [
        (statement, child)
        for statement in source.statements
        if statement.node and not statement.is_specification
        for child in statement.node.named_children
    ]
    while level:
        level = [
            (s, node)
            for s, node in level
            if source.statement_at(node.start_byte) is s and node.type not in _NOT_VALUES
        ]
        yield from ((s, node) for s, node in level if not _is_set(source, s, node))
        level = [(statement, child) for statement, node in level for child in node.named_children]


def _is_set(source: Source, statement: Statement, node: Node) -> bool:
    accesses = source.accesses(statement)
    return any(access.position == node.start_byte and access.effect & ~Effect.READ for access in accesses)


def _operands(node: Node, depth: int = 2) -> Iterator[Node]:
    for child in node.named_children[node.type in ("call_expression", "keyword_argument") :]:
        if child.type in _TRANSPARENT:
            yield from _operands(child, depth)
        else:
            yield child
            if depth > 1 and child.type in _COMPOSITE:
                yield from _operands(child, depth - 1)


def _outermost(node: Node) -> Node:
    """The node with the parentheses round it, but for those that belong to a statement."""
    while (parent := node.parent) and parent.type == "parenthesized_expression":
        if not parent.parent or parent.parent.type not in (
            *OPERATIONS,
            *_TRANSPARENT,
            "assignment_statement",
        ):
            break
        node = parent
    return node


def _fits(new: Type | None, old: Type | None, node: Node) -> bool:
    """An assignment converts numbers and spreads a scalar; elsewhere the type has to stay."""
    if new is None or old is None:
        return False
    is_assigned = node.parent is not None and node.parent.type == "assignment_statement"
    return new == old or (is_assigned and new.is_number and old.category in ("integer", "real"))


@fortran_pass
def to_operands(source: Source, _: Subject) -> Iterator[Changes]:
    composites = [(statement, node) for statement, node in _expressions(source) if node.type in _COMPOSITE]
    copies: dict[tuple[Statement, str], list[Node]] = defaultdict(list)
    for statement, node in composites:
        copies[statement, squeeze(source.spell(node))].append(node)
    for statement, node in composites:
        whole, wanted = _outermost(node), type_of(source, node)
        operands = {
            source.text_of(o): o for o in _operands(node) if o.type not in (*_NOT_VALUES, "number_literal")
        }
        for text in sorted(operands, key=len):
            found = type_of(source, operands[text])
            is_alike = node.type in _KEEP_THE_TYPE and _outermost(operands[text]).parent == node
            if _fits(found, wanted, whole) or (is_alike and None in (found, wanted)):
                # `merge(x, y, x > y)` is a maximum only while both copies of x are the same.
                if len(same := copies[statement, squeeze(source.spell(node))]) > 1 and node == same[0]:
                    yield [substitute(_outermost(each), text) for each in same]
                yield [substitute(whole, text)]


@fortran_pass
def to_constants(source: Source, subject: Subject) -> Iterator[Changes]:
    for statement, node in _expressions(source):
        is_long_number = node.type == "number_literal" and tree.length(node) > 2
        # The constant of a check is not ours to change: the verdict puts the right one there.
        if (node.type not in _COMPOSITE and not is_long_number) or (
            subject.runs and is_check(source, statement)
        ):
            continue
        whole, found = _outermost(node), type_of(source, node)
        is_assigned = whole.parent is not None and whole.parent.type == "assignment_statement"
        if is_assigned and statement.node:
            found = type_of(source, statement.node.named_children[0])
        if found and (is_assigned or not found.is_array) and (literal := found.literal(1)):
            yield [replace_node(whole, literal)]
