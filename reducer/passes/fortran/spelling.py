"""Edits that change how a program is written, not what it does; and lines, for what does not parse."""

import re
from collections.abc import Iterator

from interestingness.source import tree
from interestingness.source.directives.forms import is_fixed, logical_lines
from interestingness.source.fortran.source import Source
from interestingness.source.fortran.usage import child_of, header_of
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.fortran import layout
from reducer.passes.fortran.editing import (
    Changes,
    delete_node,
    delete_span,
    fortran_pass,
    is_primary,
    replace_node,
)

_OLD_OPERATORS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}
_HOLD_ANY_EXPRESSION = (
    "assignment_statement",
    "argument_list",
    "parenthesized_expression",
    "init_declarator",
)


def normalise(subject: Subject) -> Iterator[Edit]:
    """One statement to a line; no comments, blank lines or needless continuations."""
    text = layout.write(layout.statements_of(subject.case), is_fixed(subject.case))
    old, new = subject.text, text
    # Other edits leave ragged lines behind, which are not worth a round each.
    if (
        old.count("\n") > new.count("\n") + 2
        or len(old.split()) != len(new.split())
        or old.count(";") > new.count(";")
    ):
        yield (Change(0, len(old), new),)


@fortran_pass
def delete_lines(source: Source, _: Subject) -> Iterator[Changes]:
    has_preprocessor_lines = re.search(r"^#", source.code, re.M)
    if source.program.root.has_error or has_preprocessor_lines:
        lines = [(line[0][0], line[-1][1]) for line in logical_lines(source.case)]
        if not source.program.root.has_error:
            lines = [line for line in lines if source.code[line[0]] == "#"]
        for run in chunks(lines):
            yield [delete_span(source, *line) for line in run]


@fortran_pass
def drop_optional_words(source: Source, _: Subject) -> Iterator[Changes]:
    groups = [
        list(each(source))
        for each in (_names_after_end, _colons, _old_operators, _parentheses, _program_statements)
    ]
    for run in chunks([group for group in groups if group]):
        yield [change for group in run for change in group]


def _names_after_end(source: Source) -> Iterator[Change]:
    for unit in source.units:
        last = unit.node.named_children[-1]
        if last.type.startswith("end_") and (spelling := source.spell(last).rstrip()) != "end":
            yield Change(last.start_byte + len("end"), last.start_byte + len(spelling))


def _program_statements(source: Source) -> Iterator[Change]:
    for unit in source.units:
        header = header_of(unit.node)
        if (
            header
            and unit.node.type == "program"
            and source.spell(unit.node.named_children[-1]).strip() == "end"
        ):
            yield delete_node(source, header)


def _colons(source: Source) -> Iterator[Change]:
    for _, node in source.of_kind("variable_declaration"):
        colons = next((child for child in node.children if child.type == "::"), None)
        if colons and not child_of(node, "type_qualifier", "init_declarator", "pointer_init_declarator"):
            first = node.children_by_field_name("declarator")[0]
            yield Change(node.named_children[0].end_byte, first.start_byte, " ")


def _old_operators(source: Source) -> Iterator[Change]:
    for node in tree.walk(source.program.root, "relational_expression"):
        operator = node.child_by_field_name("operator")
        if operator and (modern := _OLD_OPERATORS.get(source.spell(operator))):
            yield replace_node(operator, modern)


def _parentheses(source: Source) -> Iterator[Change]:
    for node in tree.walk(source.program.root, "parenthesized_expression"):
        parent = node.parent
        assert parent
        is_operand = parent.type.endswith("_expression")
        if parent.type in _HOLD_ANY_EXPRESSION or (
            is_operand and is_primary(source.text_of(node.named_children[0]))
        ):
            yield from (
                Change(node.start_byte, node.start_byte + 1),
                Change(node.end_byte - 1, node.end_byte),
            )
