"""Blanks what a file's directives cannot depend on, since the model costs by the line.

This is only a filter in front of the parser.  What it keeps needlessly costs time; what it drops becomes an
undeclared name, of which the guards assume nothing.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from interestingness.source.comments import STRING, blank

_NOISE = re.compile(rf"{STRING}|__attribute(?:__)?\s*\(\((?>(?:[^()]|\([^()]*+\))*)\)\)")
_MARK = re.compile(r"[{};]")
_BRACE = re.compile(r"[{}]")
_WORD = re.compile(r"[A-Za-z_]\w*+")
_OPENS_SCOPE = re.compile(r"\s*+(?:(?:inline\s++)?namespace(?!\s++(?:std\b|__))[\w\s:]*+|extern\s*+)")
"""The library's namespaces are not looked into."""
_NAMESPACE = re.compile(r"\s*+(?:inline\s++)?namespace\b")
_PARAMETERS = re.compile(r"\((?!\s*\*)[^;{]*")
_DECLARED = re.compile(r"\b([A-Za-z_]\w*+)\s*+[=;,\[{():}]")
_NOT_A_VARIABLE = re.compile(r"\s*+(?:typedef|using|enum|template|(?:static\s++)?const(?:expr)?)\b")
_LONGEST_INITIALISER = 2000


class _Item(NamedTuple):
    """A declaration or definition at the level of the file or of a namespace."""

    start: int
    brace: int
    """Where its body or initialiser begins; its end, if it has none."""
    end: int
    is_function: bool


def excerpt(code: str, positions: Sequence[int]) -> str:
    """`code` with only the functions around these sorted positions, and the declarations that they need."""
    bare = _NOISE.sub(lambda found: " " * len(found[0]), code)
    items = list(_split(bare))
    declaring: dict[str, list[_Item]] = {}
    for item in items:
        for name in _declared_names(bare, item):
            declaring.setdefault(name, []).append(item)
    # Where each function's first directive is.  What it calls before that cannot matter to a region.
    holders = {
        item: positions[first]
        for item in items
        if (first := bisect_left(positions, item.brace)) < bisect_left(positions, item.end)
    }
    words: dict[_Item, set[str]] = {}
    pending = list(holders)
    while pending:
        if (item := pending.pop()) not in words:
            middle = holders.get(item, item.start)
            words[item] = declaring.keys() & set(_WORD.findall(bare, middle, item.end))
            pending += (other for word in words[item] for other in declaring[word])
            earlier = declaring.keys() & _WORD.findall(bare, item.start, middle)
            pending += (other for word in earlier for other in declaring[word] if not other.is_function)
    kept = words.keys() - (_find_inert(bare, words) - holders.keys())
    spans = []
    for item in items:
        if item not in kept:
            spans.append((item.start, item.end))
        elif item.end - item.brace > _LONGEST_INITIALISER and _is_table(bare, item):
            spans.append((item.brace + 1, bare.rindex("}", 0, item.end)))
    return blank(code, spans)


def _split(bare: str) -> Iterator[_Item]:
    start, position, brace = 0, 0, None
    while mark := _MARK.search(bare, position):
        position = mark.end()
        head = bare[start : mark.start()]
        if mark[0] == ";":
            yield _Item(start, position if brace is None else brace, position, False)
        elif mark[0] == "{" and not _OPENS_SCOPE.fullmatch(head):
            position = _find_closing(bare, position)
            if _NAMESPACE.match(head):
                yield _Item(start, position, position, False)
            elif brace is not None or "(" not in head or head.rstrip().endswith("="):
                brace = mark.start() if brace is None else brace
                continue
            else:
                yield _Item(start, mark.start(), position, True)
        start, brace = position, None


def _find_closing(bare: str, position: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(bare, position):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return len(bare)


def _declared_names(bare: str, item: _Item) -> list[str]:
    if _NAMESPACE.match(bare, item.start):
        return []
    head = _PARAMETERS.sub("(", bare[item.start : item.brace + 1])
    body, _, tail = bare[item.brace : item.end].rpartition("}")
    return _DECLARED.findall(f"{head}{body}}}{tail}" if "enum" in head else head + tail)


def _is_table(bare: str, item: _Item) -> bool:
    return not item.is_function and bare[item.start : item.brace].rstrip().endswith("=")


def _find_inert(bare: str, words: dict[_Item, set[str]]) -> set[_Item]:
    """The functions that change none of a caller's data: they are given no address, and set no global."""
    active: set[str] = set()
    variables: set[str] = set()
    inert = set()
    for item in words:
        head = bare[item.start : item.brace]
        has_address = bool(re.search(r"[*&\[]", head))
        if item.is_function and not has_address:
            inert.add(item)
        elif item.is_function or (has_address and "typedef" in head):
            active.update(_declared_names(bare, item))
        elif not _PARAMETERS.search(head) and not _NOT_A_VARIABLE.match(head):
            variables.update(_declared_names(bare, item))
    found = {item for item in inert if any(_may_set(bare, item, name) for name in words[item] & variables)}
    while found := found | {item for item in inert if not words[item].isdisjoint(active)}:
        inert -= found
        active.update(name for item in found for name in _declared_names(bare, item))
        found = set()
    return inert


def _may_set(bare: str, function: _Item, name: str) -> bool:
    assigned = rf"\b{name}\b(?:\s*[\[.-][^;=]*?)?\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    handed_on = rf"(?:\+\+|--|[(,=]\s*&)\s*{name}\b|[(,=]\s*{name}\s*[,;)]"
    return bool(re.search(f"{assigned}|{handed_on}", bare[function.brace : function.end]))
