"""The tokens of a source, for questions that no comment, string or layout may sway."""

import functools
import itertools
from collections.abc import Iterator

from interestingness.core.case import Case, Language
from interestingness.source import tree
from interestingness.source.directives.forms import joined_lines


@functools.lru_cache(maxsize=4)
def list_tokens(text: str, language: Language = Language.C) -> tuple[str, ...]:
    """The leaves of the syntax tree, with those of macros' bodies.  A string is one token."""
    return tuple(_list_leaves(text, language))


def find_name(text: str, names: tuple[str, ...]) -> str | None:
    """The first token of a C source that is one of these."""
    if not any(name in text for name in names):
        return None
    return next((token for token in list_tokens(text) if token in names), None)


def find_call(text: str, names: tuple[str, ...], language: Language = Language.C) -> str | None:
    """One of these functions or macros that is called, and not merely declared."""
    if not any(name in text for name in names):
        return None
    tokens = ("", *list_tokens(text, language))
    for before, (name, after) in zip(tokens, itertools.pairwise(tokens[1:]), strict=False):
        if name in names and after == "(" and before not in ("int", "define", "#define", "function"):
            return name
    return None


def find_call_in(case: Case, names: tuple[str, ...]) -> str | None:
    text = case.text
    if case.language is Language.FORTRAN:
        text = "\n".join(joined_lines(case)).lower() + "\n"
    return find_call(text, names, case.language)


def _list_leaves(text: str, language: Language) -> Iterator[str]:
    stack = [tree.parse(text, language)]
    while stack:
        node = stack.pop()
        spelling = tree.text_of(node, text)
        if node.type == "preproc_arg" and spelling != text:
            yield from _list_leaves(spelling, language)
        elif node.children and not node.type.endswith("literal"):
            stack += reversed(node.children)
        elif node.type != "comment" and spelling.strip():
            yield spelling
