"""A light tree of C or C++ in which a pragma belongs to its statement.

tree-sitter's grammars know no typedefs, and stumble over pragmas, GNU attributes and implicit int.  So they
are shown a masked text, and what was hidden is put back into the tree afterwards.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter

from interestingness.core.case import Case, Language
from interestingness.source import tree
from interestingness.source.comments import STRING, blank, find_comments
from interestingness.source.directives import syntax as directives

LISTS = frozenset({"translation_unit", "declaration_list", "compound_statement", "case_statement"})
LOOPS = frozenset({"for_statement", "while_statement", "do_statement", "for_range_loop"})
RECORDS = frozenset({"struct_specifier", "union_specifier", "class_specifier"})
TAGGED = RECORDS | {"enum_specifier"}
NAMES = frozenset(
    {"identifier", "type_identifier", "field_identifier", "statement_identifier", "namespace_identifier"}
)
LITERALS = frozenset({"number_literal", "char_literal", "true", "false", "null"})
UNCERTAIN = "?"
"""The `operator` of a function definition that did not quite parse."""

_PARENTHESES = r"\((?>(?:[^()]|\((?>(?:[^()]|\((?>(?:[^()]|\([^()]*+\))*)\))*)\))*)\)"
_GAP = r"[ ]{32,}+"
"""Matched only to pass it in one step: an excerpt is mostly blank."""
_HIDDEN = re.compile(
    rf"{STRING}|^[ \t]*+(?P<directive>#(?>(?:\\\r?\n|[^\r\n])*))"
    rf"|(?P<pragma>{directives.PRAGMA_OPERATOR})"
    rf"|\b(?P<attribute>__attribute(?:__)?\s*+{_PARENTHESES}|__extension__\b)|{_GAP}",
    re.M,
)
_TYPEDEF = re.compile(rf"{_GAP}|\btypedef\b[^;{{(]*?(\w++)\s*+;|\busing\s++(\w++)\s*+=")
_AMBIGUOUS_CAST = re.compile(
    rf"{_GAP}|(?:\b(?:return|case|else)|[^\w\s])\s*+(?=(\(\s*+(\w++)\s*+\))\s*+[-+*&(])"
)
_IMPLICIT_INT = re.compile(
    r"(?:\A|[;}])\s*+(?:(?:static|inline)\s++|^)(?!(?:if|for|while|switch)\b)"
    r"(?=\w++\s*+\([^;{}()]*+\)\s*+(?>(?:\w[^;{}()]*+;\s*+)*)\{)",
    re.M,
)
_STANDS_ALONE = re.compile(
    r'(?:#\s*pragma\s++|_Pragma\s*\(\s*"\s*+)'
    r"(?:(?!omp|acc|GCC\s+(?:unroll|ivdep))"
    r"|omp\s+(?:declare\s+(?!simd|variant)|begin|end|barrier|flush|taskwait|taskyield|requires"
    r"|threadprivate|cancel|depobj|scan|error|ordered\s+depend|target\s+(?:update|enter|exit))"
    r"|acc\s+(?:update|wait|enter|exit|declare|cache|init|shutdown|set|routine\s*\())"
)
_BASIC_TYPES = frozenset({"void", "char", "int", "float", "double", "bool"})


class Node:
    """Compared by identity.  `children` are the named ones, in source order."""

    __slots__ = ("children", "end", "field", "operator", "parent", "start", "type")

    def __init__(self, type: str, start: int, end: int, parent: "Node | None", field: str | None = None):
        self.type = type
        self.start = start
        self.end = end
        self.parent: Node = parent or self
        """The root is its own parent."""
        self.field = field
        self.operator = ""
        self.children: list[Node] = []

    def __repr__(self) -> str:
        return f"<{self.type} {self.start}:{self.end}>"

    def child(self, field: str) -> "Node | None":
        for child in self.children:
            if child.field == field:
                return child
        return None

    def all(self, field: str) -> list["Node"]:
        return [child for child in self.children if child.field == field]

    def typed(self, *types: str) -> list["Node"]:
        return [child for child in self.children if child.type in types]

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def start_byte(self) -> int:
        """As tree-sitter calls it, for code that serves Fortran's trees too."""
        return self.start

    @property
    def end_byte(self) -> int:
        return self.end

    @property
    def pragmas(self) -> list["Node"]:
        return [] if self.type == "translation_unit" else self.all("pragma")

    def contains(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end

    def walk(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += node.children[::-1]

    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node.parent is not node:
            node = node.parent
            yield node

    def enclosing(self, *types: str) -> "Node | None":
        return next((node for node in self.ancestors() if node.type in types), None)


class Syntax(NamedTuple):
    root: Node
    code: str
    """The text with its comments blanked."""
    comments: list[Node]
    attributes: list[Node]
    directives: list[Node]
    """Preprocessor lines.  Only the pragmas among them are in the tree."""
    errors: list[Node]
    parallel: dict[int, directives.Directive]
    """The OpenACC and OpenMP directives, by where they start."""


def parse(text: str, language: Language) -> Syntax:
    comments = [Node("comment", *span, None) for span in find_comments(text)]
    code = blank(text, ((node.start, node.end) for node in comments))
    hidden = [
        Node(found.lastgroup, found.start(found.lastgroup), found.start() + len(found[0].rstrip()), None)
        for found in _HIDDEN.finditer(code)
        if found.lastgroup
    ]
    nodes = _parse_masked(blank(code, ((node.start, node.end) for node in hidden)), language)
    root, errors = nodes[0], [node for node in nodes if node.type == "ERROR"]
    root.start, root.end = 0, len(text)
    parallel = {one.start: one for one in directives.parse(Case("", text, language))}
    for node in reversed(hidden):
        if node.type == "attribute":
            _extend_over(root, node, code)
        elif re.match(r"#\s*pragma\b|_Pragma", code[node.start : node.end]):
            node.type = "pragma"
            _attach(root, node, code)
            if node.start in parallel:
                _add_clauses(node, parallel[node.start])
    attributes = [node for node in hidden if node.type == "attribute"]
    lines = [node for node in hidden if node.type != "attribute"]
    return Syntax(root, code, comments, attributes, lines, errors, parallel)


def is_statement(node: Node) -> bool:
    return node.type.endswith("_statement") or node.type == "for_range_loop"


def is_listed(name: Node) -> bool:
    """Whether it is one of the variables of a clause, rather than part of a bound."""
    return name.parent.type == "item" and name.start == name.parent.start


def statements(block: Node) -> list[Node]:
    """What a block holds, or the one statement that stands in the place of a block."""
    if block.type == "else_clause":
        return statements(block.children[-1]) if block.children else []
    return [child for child in block.children if child.field is None] if block.type in LISTS else [block]


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(node.children) == 1:
        node = node.children[0]
    return node


def wrapped(node: Node) -> Node:
    while node.parent.type == "parenthesized_expression":
        node = node.parent
    return node


def with_template(declaration: Node) -> Node:
    while declaration.parent.type == "template_declaration":
        declaration = declaration.parent
    return declaration


def _parse_masked(code: str, language: Language) -> list[Node]:
    """A cast that could be read as an operand is shown as `!`, and implicit int is spelt out."""
    typedefs = {first or second for first, second in _TYPEDEF.findall(code)}
    casts = {
        found.start(1): found
        for found in _AMBIGUOUS_CAST.finditer(code)
        if found[2] and (found[2] in typedefs or found[2].endswith("_t"))
    }
    code = blank(code, (found.span(1) for found in casts.values()), "!")
    gaps = [found.end() for found in _IMPLICIT_INT.finditer(code)] if language is Language.C else []
    shown = "int ".join(code[start:end] for start, end in zip([0, *gaps], [*gaps, None], strict=True))
    nodes = _convert(tree.parse(shown, language))
    if gaps:
        ends = [gap + 4 * count for count, gap in enumerate(gaps, 1)]
        for node in nodes:
            node.start -= 4 * bisect_right(ends, node.start)
            node.end -= 4 * bisect_right(ends, node.end)
            if node.type == "primitive_type" and code[node.start : node.end] != "int" and node.start in gaps:
                node.end = node.start
    for node in nodes:
        if node.type == "unary_expression" and node.start in casts:
            _restore_cast(node, casts[node.start])
        elif (
            node.type == "primitive_type" and node.length and code[node.start : node.end] not in _BASIC_TYPES
        ):
            node.type = "type_identifier"
        elif _is_bracketing(node):
            (inner,) = node.children
            inner.parent, inner.field = node.parent, "condition" if node.field == "condition" else "index"
            node.parent.children[node.parent.children.index(node)] = inner
    return nodes


def _convert(source: tree_sitter.Node) -> list[Node]:
    """All the nodes, parents first.  Long chains of operators are too deep for recursion."""
    cursor = source.walk()
    parent = Node("translation_unit", 0, 0, None)
    nodes = [parent]
    more = cursor.goto_first_child()
    while more:
        current = cursor.node
        assert current is not None
        if current.is_named:
            node = Node(current.type, current.start_byte, current.end_byte, parent, cursor.field_name)
            parent.children.append(node)
            nodes.append(node)
            if node.type == "function_definition" and current.has_error:
                node.operator = UNCERTAIN
            if cursor.goto_first_child():
                parent = node
                continue
        elif cursor.field_name == "operator":
            parent.operator = current.type
        elif current.type == ";" and parent.children and parent.children[-1].type in TAGGED:
            _declare_tag(parent, current.end_byte)
        while more and not cursor.goto_next_sibling():
            more = cursor.goto_parent()
            parent = parent.parent
    return nodes


def _declare_tag(parent: Node, end: int) -> None:
    """The grammar has no node for `struct s { ... };` with its semicolon."""
    specifier = parent.children[-1]
    if specifier.field is None:
        parent.children[-1] = specifier.parent = Node("declaration", specifier.start, end, parent)
        specifier.parent.children.append(specifier)
        specifier.field = "type"


def _is_bracketing(node: Node) -> bool:
    """Brackets that belong to the statement or subscript around them."""
    if node.field == "condition" and node.type in ("parenthesized_expression", "condition_clause"):
        return is_statement(node.parent) and node.parent.type != "for_statement" and len(node.children) == 1
    return node.type == "subscript_argument_list" and len(node.children) == 1


def _restore_cast(node: Node, found: re.Match[str]) -> None:
    node.type, node.operator = "cast_expression", ""
    node.children[0].field = "value"
    descriptor = Node("type_descriptor", *found.span(2), node, "type")
    descriptor.children.append(Node("type_identifier", *found.span(2), descriptor, "type"))
    node.children.insert(0, descriptor)


def _locate(root: Node, hidden: Node) -> tuple[Node, int]:
    """The innermost node around something hidden, and the index of its first child after that."""
    node = root
    while True:
        index = bisect_left(node.children, hidden.start, key=lambda child: child.start)
        if index == 0 or node.children[index - 1].end <= hidden.start:
            return node, index
        node = node.children[index - 1]


def _extend_over(root: Node, attribute: Node, code: str) -> None:
    """An attribute before a declaration, or after a declarator, goes wherever that goes."""
    parent, index = _locate(root, attribute)
    attribute.parent = parent
    before, after = parent.children[index - 1 : index], parent.children[index : index + 1]
    if before and before[0].field == "declarator" and not code[before[0].end : attribute.start].strip():
        inner = before[0]
        if inner.type in NAMES:
            parent.children[index - 1] = outer = Node(
                "attributed_declarator", inner.start, 0, parent, "declarator"
            )
            outer.children, inner.parent = [inner], outer
        parent.children[index - 1].end = attribute.end
    elif after and after[0].field is None and not code[attribute.end : after[0].start].strip():
        after[0].start = attribute.start


def _attach(root: Node, pragma: Node, code: str) -> None:
    parent, index = _locate(root, pragma)
    if index < len(parent.children) and not _STANDS_ALONE.match(code, pragma.start):
        parent, index, pragma.field = parent.children[index], 0, "pragma"
        parent.start = pragma.start
    pragma.parent = parent
    parent.children.insert(index, pragma)


def _add_clauses(pragma: Node, directive: directives.Directive) -> None:
    """A `clause` node holds the `item`s of a list of variables, or else the bare names in its expressions."""
    for clause in directive.clauses:
        node = Node("clause", clause.start, clause.end, pragma)
        pragma.children.append(node)
        for item in clause.items:
            parent = node
            is_number = (directive.family, clause.name) == ("omp", "device")
            if (clause.name in directives.LIST_CLAUSES and not is_number) or clause.name == "routine":
                parent = Node("item", item.start, item.end, node)
                node.children.append(parent)
            parent.children += (Node("identifier", name.start, name.end, parent) for name in item.names)
