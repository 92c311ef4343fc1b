"""The last resort for C and C++: delete a few neighbouring tokens, where what is left still parses."""

from collections.abc import Iterator

from tree_sitter import Node

from interestingness.source import tree
from reducer.engine.edit import Change, Edit, Subject, apply

_LONGEST_RUN = 4
_MOST_TOKENS = 400
"""Each edit costs a parse here and a compilation afterwards, and few succeed."""


def delete_tokens(subject: Subject) -> Iterator[Edit]:
    text, language = subject.text, subject.case.language
    root = tree.parse(text, language)
    tokens = list(_list_tokens(root))
    if root.has_error or len(tokens) > _MOST_TOKENS:
        return
    for length in range(_LONGEST_RUN, 0, -1):
        for first, last in zip(tokens, tokens[length - 1 :], strict=False):
            edit = (Change(first.start_byte, last.end_byte, " "),)
            is_code = "#" not in text[first.start_byte : last.end_byte]
            if is_code and not tree.parse(apply(text, edit), language).has_error:
                yield edit


def _list_tokens(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type.endswith("_literal") or not node.children:
            yield from [node] * (node.type not in ("comment", "preproc_arg"))
        else:
            stack += reversed(node.children)
