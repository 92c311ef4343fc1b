"""Syntax trees of C, C++ and Fortran, whose byte offsets are offsets into the text."""

import functools
from collections.abc import Iterator

from tree_sitter import Node

from interestingness.core.case import Language
from interestingness.source.grammars import parse_bytes


@functools.lru_cache(maxsize=4)
def parse(text: str, language: Language) -> Node:
    """The root.  What does not parse becomes ERROR nodes; a character outside ASCII is seen as `?`."""
    return parse_bytes(text.encode("ascii", errors="replace"), language)


def walk(node: Node, *types: str) -> Iterator[Node]:
    """`node` and the named nodes beneath it in source order, parents first; only those of `types`, if any."""
    stack = [node]
    while stack:
        current = stack.pop()
        if not types or current.type in types:
            yield current
        stack += reversed(current.named_children)


def nodes_between(root: Node, start: int, end: int, *types: str) -> Iterator[Node]:
    """The nodes of these types that overlap the range, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.start_byte < end and start < node.end_byte:
            if node.type in types:
                yield node
            stack += reversed(node.named_children)


def outwards(node: Node | None) -> Iterator[Node]:
    """`node`, its parent, and so on."""
    while node is not None:
        yield node
        node = node.parent


def ancestors(node: Node) -> Iterator[Node]:
    """From the parent up to the root."""
    while node.parent is not None:
        node = node.parent
        yield node


def enclosing(node: Node, *types: str) -> Node | None:
    return next((ancestor for ancestor in ancestors(node) if ancestor.type in types), None)


def text_of(node: Node, text: str) -> str:
    return text[node.start_byte : node.end_byte]


def length(node: Node) -> int:
    return node.end_byte - node.start_byte


def contains(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
