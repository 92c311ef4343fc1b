"""Make declarations plainer: attributes, qualifiers, initialisers, fields."""

import re
from collections import defaultdict
from collections.abc import Iterator

from interestingness.source.c.effects import is_automatic
from interestingness.source.c.names import SymbolKind
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import RECORDS, Node
from interestingness.source.c.types import UNKNOWN, Type, declared_type, specified_type
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.definitions import without
from reducer.passes.c.editing.draft import Plan, deletion
from reducer.passes.c.editing.render import erasure, joined
from reducer.passes.chunks import chunks


def delete_attributes(subject: Subject) -> Iterator[Edit]:
    """A whole attribute specifier, or all but one of its attributes."""
    program, text = analyse(subject), subject.text
    for run in chunks([node for node in program.attributes if "vector_size" not in program[node]]):
        yield joined(text, (erasure(text, node.start, node.end) for node in run))
    alike = defaultdict(list)
    for node in program.attributes:
        if found := re.fullmatch(r"\w+\s*\(\(([\w\s]+,[\w\s,]+)\)\)", program[node]):
            alike[found[1]].append(Change(node.start + found.start(1), node.start + found.end(1)))
    for listed, changes in alike.items():
        words = re.findall(r"\w+", listed)
        if "noinline" in words:
            words.insert(0, "noipa")
        for word in words:
            yield tuple(change._replace(text=word) for change in changes)


def delete_qualifiers(program: Program) -> Iterator[Plan]:
    """Each kind everywhere, which keeps types in agreement, and then here and there."""
    alike = defaultdict(list)
    for node in program.nodes("storage_class_specifier", "type_qualifier", "bitfield_clause"):
        alike[program[node] if node.type != "bitfield_clause" else ":"].append(node)
    for whole in (True, False):
        for word, nodes in alike.items():
            if whole or (len(nodes) > 1 and word != "const"):
                yield from (deletion(*run) for run in ([nodes] if whole else chunks(nodes, whole=False)))


def delete_initialisers(program: Program) -> Iterator[Plan]:
    """Statics start as zero anyway.  A list loses its elements from the end."""
    statics = [
        declared.declarator
        for symbol, declared in program.declared(SymbolKind.VARIABLE)
        if declared.value
        and not is_automatic(program, symbol)
        and not (program.is_cxx and program.has_specifier(declared.holder, "const", "constexpr"))
        and not re.search(r"\[\s*\]", program[declared.declarator.children[0]])
    ]
    for run in chunks(statics):
        yield {node: (node.children[0],) for node in run}
    for node in sorted(program.nodes("initializer_list"), key=lambda node: -node.length):
        for kept in dict.fromkeys((1, len(node.children) // 2, len(node.children) - 1)):
            if 0 < kept < len(node.children):
                yield deletion(*node.children[kept:])


def delete_fields(program: Program) -> Iterator[Plan]:
    """A field, with its uses and its place in initialisers."""
    fields = [
        symbol for symbol in program.symbols if symbol.kind is SymbolKind.FIELD and not symbol.is_pinned
    ]
    lists = (
        [(node, _initialised(program, node)) for node in program.nodes("initializer_list")] if fields else []
    )
    for run in chunks(sorted(fields, key=lambda symbol: len(symbol.uses)), whole=False):
        plan = dict(without(program, run))
        for node, kind in lists:
            if isinstance(kind.base, Node) and not kind.shape and not node.typed("initializer_pair"):
                pairs = zip(_fields(kind.base), node.children, strict=False)
                plan |= deletion(*(value for field, value in pairs if field in plan))
        yield plan


def fold_records(program: Program) -> Iterator[Plan]:
    """Define a structure where it is first used."""
    for symbol, declared in program.declared(SymbolKind.TAG):
        record = declared.holder
        uses = [use for use in symbol.uses if not record.contains(use)]
        if record.type not in RECORDS or record.parent.type != "declaration" or not uses or program.is_cxx:
            continue
        first = uses[0].parent
        if not record.parent.all("declarator") and first.parent.parent is record.parent.parent:
            yield {record.parent: (), first: (record,)}


def _fields(body: Node) -> list[Node]:
    return [field for holder in body.children for field in holder.all("declarator")]


def _initialised(program: Program, node: Node) -> Type:
    parent = node.parent
    if parent.type == "compound_literal_expression":
        return specified_type(program, parent.child("type"))
    if parent.type == "initializer_list":
        outer = _initialised(program, parent)
        if outer.shape or not isinstance(outer.base, Node):
            return outer.inner
        parent = dict(zip(parent.children, _fields(outer.base), strict=False)).get(node, node)
    names = program.names_in(parent) if parent.field == "declarator" else []
    found = (
        [one for one in program.symbol[names[0]].declarations if one.declarator is parent] if names else []
    )
    return declared_type(program, found[0]) if found else UNKNOWN
