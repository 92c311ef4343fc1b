"""From replaced nodes to changes of text, which keep commas, semicolons and pragma lines in order."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from interestingness.source.c.names import Symbol
from interestingness.source.c.syntax import LISTS, Node, is_statement
from reducer.engine.edit import Change, Edit, apply
from reducer.passes.c.editing.draft import Draft, Piece

_COMMA_LISTS = frozenset(
    {"argument_list", "parameter_list", "initializer_list", "enumerator_list", "clause"}
    | {"template_argument_list", "template_parameter_list"}
)
_PASTES = re.compile(r"\w\w|\+\+|--|&&|/\*")
_REST_OF_LINE = re.compile(r"[ \t]*+(\r?\n)?")


def render(draft: Draft) -> Edit:
    return joined(draft.program.text, _inside(draft, draft.program.root))


def joined(text: str, changes: Iterable[Change]) -> Edit:
    """Make one of changes that touch, and keep tokens from running together."""
    merged: list[Change] = []
    for change in sorted(changes, key=lambda change: change[:2]):
        if merged and change.start <= merged[-1].end:
            last = merged.pop()
            change = Change(last.start, max(last.end, change.end), _glue(last.text, change.text))
        merged.append(change)
    spaced = (_spaced(text, change) for change in merged)
    return tuple(change for change in spaced if change.text != text[change.start : change.end])


def erasure(text: str, start: int, end: int) -> Change:
    """Delete a stretch with the blanks after it, or with its lines if it has them to itself."""
    line = text.rfind("\n", 0, start) + 1
    rest = _REST_OF_LINE.match(text, end)
    assert rest is not None
    if not rest[1]:
        return Change(start, rest.end())
    kept = text[line:start].rstrip()
    return Change(line + len(kept), rest.start(1)) if kept else Change(line, rest.end())


def _spaced(text: str, change: Change) -> Change:
    before, after = text[max(change.start - 1, 0) : change.start], text[change.end : change.end + 1]
    whole = _glue(_glue(before, change.text), after)
    return change._replace(text=whole[len(before) : len(whole) - len(after)])


def _glue(left: str, right: str) -> str:
    return f"{left} {right}" if _PASTES.fullmatch(left[-1:] + right[:1]) else left + right


def _inside(draft: Draft, top: Node) -> Iterator[Change]:
    stack = [top]
    while stack:
        node = stack.pop()
        children = draft.touched.get(node, ())
        is_list = node.type in _COMMA_LISTS
        if any(draft.is_deleted(child) and (is_list or child.field == "declarator") for child in children):
            yield from _drop_items(draft, node.children if is_list else node.all("declarator"))
        for child in children:
            if child not in draft.plan:
                stack.append(child)
            elif draft.plan[child]:
                yield from _replace(draft, child)
            elif not is_list and child.field != "declarator":
                yield _delete(draft, child)


def _drop_items(draft: Draft, items: list[Node]) -> Iterator[Change]:
    for is_deleted, run in groupby(range(len(items)), lambda index: draft.is_deleted(items[index])):
        indices = list(run)
        first, last = indices[0], indices[-1]
        if is_deleted and last + 1 < len(items):
            yield Change(items[first].start, items[last + 1].start)
        elif is_deleted and first:
            yield Change(items[first - 1].end, items[last].end)
        elif is_deleted:
            comma = re.compile(r"(\s*,)?").match(draft.program.code, items[last].end)
            # With `()`, no compiler would object if a merged edit left an argument behind.
            is_prototype = items[0].parent.type == "parameter_list" and draft.program[items[0]] != "void"
            end = comma.end() if comma else items[last].end
            yield Change(items[first].start, end, "void" if is_prototype else "")


def _delete(draft: Draft, node: Node) -> Change:
    is_needed = is_statement(node) or (node.type, node.field) == ("declaration", "initializer")
    if is_needed and node.parent.type not in LISTS:
        return Change(node.start, node.end, ";")
    return erasure(draft.program.text, node.start, node.end)


def _replace(draft: Draft, node: Node) -> Iterator[Change]:
    """Pieces that lie in order within the node stay where they are, so that edits inside them can merge."""
    pieces = draft.plan[node]
    kept = [piece for piece in pieces if isinstance(piece, Node) and node.contains(piece)]
    if any(first.end > second.start for first, second in pairwise(kept)):
        kept = []
    text, position, pending = draft.program.text, node.start, ""
    for piece in pieces:
        if isinstance(piece, Node) and piece in kept and (piece is node or piece not in draft.plan):
            gap = text[position : piece.start]
            if pending or gap.strip():
                if text.startswith("#", piece.start) and not pending.endswith("\n"):
                    pending += "\n"
                yield Change(position, piece.start, pending)
            yield from _inside(draft, piece)
            position = piece.end
            pending = "\n" if piece.type == "pragma" else ""
        else:
            pending = _glue(pending, _spell(draft, piece, piece is node or piece in draft.lifted))
    yield Change(position, node.end, pending)


def _spell(draft: Draft, piece: Piece, is_old_self: bool) -> str:
    if not isinstance(piece, Node):
        return piece.name if isinstance(piece, Symbol) else piece
    if draft.is_deleted(piece) and not is_old_self:
        return ";" if is_statement(piece) and piece.parent.type not in LISTS else ""
    old = draft.program.text[piece.start : piece.end]
    changes = _replace(draft, piece) if piece in draft.plan and not is_old_self else _inside(draft, piece)
    shifted = (Change(max(start - piece.start, 0), end - piece.start, text) for start, end, text in changes)
    new = apply(old, joined(old, shifted))
    if new.startswith("#"):
        new = "\n" + new
    return new + "\n" if piece.type == "pragma" else new
