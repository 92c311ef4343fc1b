"""Turns changes to the logical text into edits that respect the source form, and spells common changes."""

import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from tree_sitter import Node

from interestingness.source.directives.forms import is_fixed
from interestingness.source.fortran.source import Source, Statement, source_of
from reducer.engine.edit import Change, Edit, Pass, Subject, apply
from reducer.passes.directives.edits import without_spans
from reducer.passes.fortran import layout

Changes = list[Change]

_REST_OF_LINE = re.compile(r"[ \t\r]*(?:(\n|\Z)|;[ \t]*)")
_LONG_LINE = re.compile(rf"^.{{{layout.FREE_WIDTH + 1}}}", re.M)


def fortran_pass(lister: Callable[[Source, Subject], Iterable[Changes]]) -> Pass:
    """The lister may write free form with lines of any length, and changes within others are dropped."""

    @functools.wraps(lister)
    def edits(subject: Subject) -> Iterator[Edit]:
        source = source_of(subject.case)
        return (finish(source, changes) for changes in lister(source, subject) if changes)

    return edits


def disjoint(changes: Iterable[Change]) -> Edit:
    kept: list[Change] = []
    for change in sorted(set(changes), key=lambda c: (c.start, c.start != c.end, -c.end)):
        if not kept or kept[-1].end <= change.start:
            kept.append(change)
        elif kept[-1].end < change.end and not change.text:
            kept.append(Change(kept[-1].end, change.end))
    return tuple(kept)


def finish(source: Source, changes: Iterable[Change]) -> Edit:
    edit, text = disjoint(changes), source.case.text
    if is_fixed(source.case) or (
        any(change.text for change in edit) and _LONG_LINE.search(apply(text, edit))
    ):
        return (difference(text, layout.lay_out(source.case, apply(source.code, edit))),)
    return edit


def difference(old: str, new: str) -> Change:
    def shared(first: str, second: str) -> int:
        return len(os.path.commonprefix([first, second]))  # noqa: RUF071 (these are no paths)

    head = shared(old, new)
    tail = shared(old[head:][::-1], new[head:][::-1])
    return Change(head, len(old) - tail, new[head : len(new) - tail])


def delete_span(source: Source, start: int, end: int) -> Change:
    """With its line, if it has that to itself."""
    code = source.code
    end = min(end, len(code))
    end = start + len(code[start:end].rstrip())
    line_start = code.rfind("\n", 0, start) + 1
    before = code[line_start:start].rstrip()
    rest = _REST_OF_LINE.match(code, end)
    if rest is None or rest[1] is None:
        return Change(start, rest.end() if rest else end)
    return (
        Change(line_start + len(before.removesuffix(";")), end) if before else Change(line_start, rest.end())
    )


def delete_node(source: Source, node: Node) -> Change:
    return delete_span(source, node.start_byte, node.end_byte)


def removable(statement: Statement) -> Statement:
    """The statement, or what cannot stand without it: its one-line `if`, its `atomic` or loop directive."""
    while owner := statement.block.owner:
        construct = owner.construct
        if not (statement.block.is_inline or (construct and (construct.loop or construct.has("atomic")))):
            break
        statement = owner
    return statement


def delete(source: Source, statements: Iterable[Statement]) -> Changes:
    return [delete_span(source, whole.start, whole.end) for whole in map(removable, statements)]


def insert_before(source: Source, statement: Statement, lines: Sequence[str]) -> Change:
    statement = removable(statement)
    line_start = source.code.rfind("\n", 0, statement.start) + 1
    indent = source.code[line_start : statement.start]
    if indent.strip():
        return Change(statement.start, statement.start, "".join(f"{line}\n" for line in lines))
    return Change(line_start, line_start, "".join(f"{indent}{line}\n" for line in lines))


def without_members(members: Sequence[Node], doomed: Collection[Node]) -> Changes:
    """Delete nodes of a list with their commas."""
    if len(doomed) == len(members):
        return [Change(members[0].start_byte, members[-1].end_byte)]
    spans = [(member.start_byte, member.end_byte) for member in members]
    return without_spans(spans, [index for index, member in enumerate(members) if member in doomed])


def rewritten(source: Source, start: int, end: int, changes: Iterable[Change]) -> str:
    """A stretch of the code, with those of the changes made that lie in it."""
    inside = (
        Change(c.start - start, c.end - start, c.text) for c in changes if start <= c.start and c.end <= end
    )
    return apply(source.code[start:end], disjoint(inside)).strip()


def substitute(node: Node, expression: str) -> Change:
    """Put an expression in the place of another, in parentheses where it might need them."""
    parent = node.parent
    is_operand = parent is not None and parent.type in OPERATIONS
    return replace_node(node, f"({expression})" if is_operand and not is_primary(expression) else expression)


OPERATIONS = (
    *("math_expression", "unary_expression", "logical_expression"),
    *("relational_expression", "concatenation_expression"),
)


def is_primary(expression: str) -> bool:
    count = 1
    while count:
        expression, count = re.subn(r"\([^()]*\)", "_", expression)
    return (
        re.fullmatch(r"[\w%]+(?: _)?|\d*\.\d*(?:[ed][-+]?\d+)?\w*|\.(?:true|false)\.", expression, re.I)
        is not None
    )


def replace_node(node: Node, text: str = "") -> Change:
    return Change(node.start_byte, node.end_byte, text)


def name_at(source: Source, position: int) -> Node:
    """Fortran reserves no word.  In a name such as `device` or `value`, the innermost node is a keyword."""
    node = source.program.node_at(position)
    return node.parent if node.parent and not node.is_named else node
