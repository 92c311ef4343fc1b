"""Which declaration each name refers to.

Names outside functions are told apart by spelling alone, so overloads, and the fields of one name in
different structures, are one symbol.  That errs on the side of seeing too many uses.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from interestingness.source.c.syntax import LOOPS, NAMES, TAGGED, Node, Syntax

PARAMETERS = frozenset({"parameter_declaration", "optional_parameter_declaration"})
_SCOPES = LOOPS | {"compound_statement", "function_definition", "template_declaration", "lambda_expression"}
_UNPARSED = re.compile(r"va_arg\s*\([^,;]*,([^;)]*)|__builtin_offsetof\s*\(([^;)]*)|[=,{(?:]\s*&&\s*(\w+)")
"""Types as arguments, and addresses of labels."""


class SymbolKind(Enum):
    VARIABLE = auto()
    PARAMETER = auto()
    FUNCTION = auto()
    TYPEDEF = auto()
    TAG = auto()
    FIELD = auto()
    LABEL = auto()
    OTHER = auto()
    """Undeclared, or declared in a way that no pass edits."""


class Declared(NamedTuple):
    name: Node
    declarator: Node
    """The name with its stars, bounds and initialiser."""
    holder: Node
    """The declaration, definition or parameter that holds the declarator and its type."""

    @property
    def value(self) -> Node | None:
        return self.declarator.child("value")


@dataclass(eq=False)
class Symbol:
    name: str
    kind: SymbolKind = SymbolKind.OTHER
    function: Node | None = None
    """The definition to which it is local."""
    declarations: list[Declared] = field(default_factory=list)
    uses: list[Node] = field(default_factory=list)
    is_pinned: bool = False
    """It may be named out of sight: in a macro, an attribute, or text that did not parse."""

    @property
    def definition(self) -> Node | None:
        """Of a function that has exactly one."""
        found = [one.holder for one in self.declarations if one.holder.type == "function_definition"]
        return found[0] if len(found) == 1 and self.kind is SymbolKind.FUNCTION else None


def resolve(syntax: Syntax, is_cxx: bool) -> dict[Node, Symbol]:
    """The symbol of each name, in source order."""
    code = syntax.code
    pinned = _hidden_words(syntax)
    scopes: list[tuple[Node, dict[str, Symbol]]] = [(syntax.root, {})]
    found: dict[Node, Symbol] = {}
    for node in syntax.root.walk():
        while len(scopes) > 1 and node.start >= scopes[-1][0].end:
            scopes.pop()
        if node.type in _SCOPES or (node.type == "parameter_list" and not _is_of_definition(node)):
            scopes.append((node, {}))
        elif node.type in NAMES and node.length:
            name = code[node.start : node.end]
            kind, declared = _declared(node)
            key = _prefix(node, is_cxx) + name
            function = next((scope for scope, _ in scopes if scope.type == "function_definition"), None)
            if node.type == "statement_identifier":
                table = next(table for scope, table in scopes if scope is (function or syntax.root))
            elif node.type == "field_identifier" or (declared and _is_shared(kind, declared, code)):
                table = scopes[0][1]
            elif declared:
                table = scopes[-1][1]
            else:
                table = next((table for _, table in reversed(scopes) if key in table), scopes[0][1])
            if key not in table:
                owner = None if table is scopes[0][1] else function
                table[key] = Symbol(name, function=owner, is_pinned=name in pinned)
            found[node] = symbol = table[key]
            if declared:
                symbol.kind = SymbolKind.OTHER if symbol.declarations and symbol.kind is not kind else kind
                symbol.declarations.append(declared)
            else:
                symbol.uses.append(node)
    return found


def shape_of(declared: Declared) -> str:
    """What the declarator makes of its type, from the name outwards: `[*` is an array of pointers."""
    marks = {"pointer": "*", "array": "[", "function": "(", "reference": "&"}
    node, shape = declared.name, ""
    while node is not declared.declarator:
        node = node.parent
        shape += marks.get(node.type.removesuffix("_declarator"), "")
    return shape


def parameters_of(declarator: Node) -> Node | None:
    """The parameter list of a function's declarator or definition."""
    found, node = (
        None,
        declarator.child("declarator") if declarator.type == "function_definition" else declarator,
    )
    while node is not None:
        found = node.child("parameters") or found
        node = node.child("declarator")
    return found


def _declared(name: Node) -> tuple[SymbolKind, Declared | None]:
    parent = name.parent
    if parent.type in TAGGED and name.field == "name":
        is_forward = parent.parent.type == "declaration" and not parent.parent.all("declarator")
        return SymbolKind.TAG, Declared(name, name, parent) if parent.child("body") or is_forward else None
    if parent.type == "labeled_statement":
        return SymbolKind.LABEL, Declared(name, name, parent)
    if parent.type == "alias_declaration" and name.field == "name":
        return SymbolKind.TYPEDEF, Declared(name, name, parent)
    if parent.type == "type_parameter_declaration" or (parent.type == "enumerator" and name.field == "name"):
        return SymbolKind.OTHER, Declared(name, name, parent)
    node = name
    while node.parent.type.endswith("_declarator") and node.field in ("declarator", None):
        node = node.parent
    if node.field != "declarator":
        return SymbolKind.OTHER, None
    declared = Declared(name, node, node.parent)
    return _kind(declared), declared


def _kind(declared: Declared) -> SymbolKind:
    holder = declared.holder
    if holder.type == "type_definition":
        return SymbolKind.TYPEDEF
    if holder.type in PARAMETERS:
        return SymbolKind.PARAMETER if _is_of_definition(holder.parent) else SymbolKind.OTHER
    if shape_of(declared).startswith("("):
        return SymbolKind.FUNCTION
    if holder.type == "field_declaration":
        return SymbolKind.FIELD
    is_simple = holder.parent.type != "function_definition" and declared.name.parent.type[:10] != "structured"
    return SymbolKind.VARIABLE if holder.type == "declaration" and is_simple else SymbolKind.OTHER


def _is_of_definition(parameters: Node) -> bool:
    node = parameters.parent
    while node.type.endswith("_declarator"):
        node = node.parent
    return node.type == "function_definition" and parameters_of(node) is parameters


def _is_shared(kind: SymbolKind, declared: Declared, code: str) -> bool:
    is_extern = kind is SymbolKind.VARIABLE and code.startswith("extern", declared.holder.start)
    return kind in (SymbolKind.FUNCTION, SymbolKind.TAG, SymbolKind.FIELD) or is_extern


def _prefix(name: Node, is_cxx: bool) -> str:
    """C keeps labels, fields and tags apart from other names."""
    if name.type == "statement_identifier":
        return ":"
    if is_cxx:
        return ""
    return "." if name.type == "field_identifier" else "struct " if name.parent.type in TAGGED else ""


def _hidden_words(syntax: Syntax) -> set[str]:
    code = syntax.code
    lines = (code[node.start : node.end] for node in syntax.directives + syntax.attributes)
    naming = [line for line in lines if re.match(r"#\s*(define|if)|__attr[^(]*\(\(.*\(", line, re.S)]
    naming += ("".join(found) for found in _UNPARSED.findall(code))
    naming += (code[node.start : node.end] for node in syntax.errors)
    for directive in syntax.parallel.values():
        naming += re.findall(r"(?:\.|->)\s*(\w+)", code[directive.start : directive.end])
        naming += (word for clause in directive.clauses for word in clause.modifiers)
    return {word for line in naming for word in re.findall(r"\w+", line)}
