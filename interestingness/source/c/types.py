"""Just enough of C's types to tell which expression may stand in the place of which."""

import re
from typing import NamedTuple

from interestingness.source.c.names import Declared, SymbolKind, shape_of
from interestingness.source.c.program import Program, remembered
from interestingness.source.c.syntax import LITERALS, RECORDS, Node, unwrapped

_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_INTEGER_NAME = re.compile(r"(std::)?(__)?(u?int\w*_t|s?size_t|ptrdiff_t|_Bool|__int128|__\w+_TYPE__)")
_INTEGER_BUILTIN = re.compile(r"__builtin_(l*abs|popcount|clz|ctz|clrsb|ffs|parity|bswap|expect)\w*|l*abs")
_DEPTH = 100


class Type(NamedTuple):
    base: str | Node
    """The body of a structure, or one of: integer, floating, void, unknown."""
    shape: str = ""
    """As `names.shape_of` gives it."""

    @property
    def is_number(self) -> bool:
        return self in (INTEGER, FLOATING)

    @property
    def is_scalar(self) -> bool:
        return self.is_number or self.shape.startswith("*")

    @property
    def inner(self) -> "Type":
        """What it points to, holds or returns."""
        return Type(self.base, self.shape[1:]) if self.shape else UNKNOWN


INTEGER, FLOATING, VOID, UNKNOWN = map(Type, ("integer", "floating", "void", "unknown"))


def declared_type(program: Program, declared: Declared) -> Type:
    base = specified_type(program, declared.holder.child("type"))
    return Type(base.base, shape_of(declared) + base.shape)


def result_type(program: Program, function: Node) -> Type:
    symbol = program.functions.get(function)
    found = [declared for declared in symbol.declarations if declared.holder is function] if symbol else []
    return declared_type(program, found[0]).inner if found else UNKNOWN


@remembered
def specified_type(program: Program, specifier: Node | None) -> Type:
    if specifier is None:
        return UNKNOWN
    spelling = program[specifier]
    if specifier.type == "type_descriptor":
        base = specified_type(program, specifier.child("type"))
        marks = re.sub(r"[^*\[]", "", program[specifier.child("declarator")])
        return Type(base.base, marks[::-1] + base.shape)
    if specifier.type in ("primitive_type", "sized_type_specifier", "enum_specifier"):
        return VOID if spelling == "void" else FLOATING if re.search("float|double", spelling) else INTEGER
    if specifier.type in RECORDS and (body := specifier.child("body")):
        return Type(body)
    if _INTEGER_NAME.fullmatch(spelling):
        return INTEGER
    symbol = program.symbol.get(specifier.child("name") or specifier)
    for declared in symbol.declarations if symbol else ():
        if symbol and symbol.kind is SymbolKind.TYPEDEF and declared.holder.end <= specifier.start:
            return declared_type(program, declared)
        if declared.holder.type in RECORDS and (body := declared.holder.child("body")):
            return Type(body)
    return UNKNOWN


def type_of(program: Program, node: Node | None, depth: int = 0) -> Type:
    if node is None or depth > _DEPTH:
        return UNKNOWN
    if (type_of, node) not in program.memory:
        program.memory[type_of, node] = _infer(program, unwrapped(node), depth + 1)
    found: Type = program.memory[type_of, node]
    return found


def _infer(program: Program, node: Node, depth: int) -> Type:
    def of(field: str) -> Type:
        return type_of(program, node.child(field), depth)

    if node.type in LITERALS:
        is_floating = re.fullmatch(r"[-+]?(\d*\..*|\d+[eE].*|0[xX].*[pP].*)", program[node])
        return FLOATING if is_floating else INTEGER
    if node.operator in _COMPARISONS:
        return INTEGER
    match node.type:
        case "identifier":
            symbol = program.symbol.get(node)
            if not symbol or not symbol.declarations:
                return UNKNOWN
            declared = symbol.declarations[-1]
            return INTEGER if declared.holder.type == "enumerator" else declared_type(program, declared)
        case "sizeof_expression" | "alignof_expression":
            return INTEGER
        case "string_literal" | "concatenated_string":
            return Type("integer", "[")
        case "cast_expression" | "compound_literal_expression":
            return specified_type(program, node.child("type"))
        case "unary_expression" | "update_expression":
            return of("argument")
        case "assignment_expression":
            return of("left")
        case "comma_expression":
            return of("right")
        case "pointer_expression" if node.operator == "&":
            return Type(of("argument").base, "*" + of("argument").shape)
        case "pointer_expression" | "subscript_expression":
            return of("argument").inner
        case "field_expression":
            return _field_type(program, node, of("argument"))
        case "call_expression":
            callee = program.callee(node)
            if callee and callee.kind is SymbolKind.FUNCTION:
                return declared_type(program, callee.declarations[-1]).inner
            return INTEGER if callee and _INTEGER_BUILTIN.fullmatch(callee.name) else UNKNOWN
        case "conditional_expression":
            return _common(of("consequence"), of("alternative"))
        case "binary_expression":
            if node.operator in ("%", "&", "|", "^") or (of("left").shape and of("right").shape):
                return INTEGER
            return _common(of("left"), of("right"))
    return UNKNOWN


def _common(first: Type, second: Type) -> Type:
    if first.is_number and second.is_number:
        return FLOATING if FLOATING in (first, second) else INTEGER
    return second if first.is_number else first


def _field_type(program: Program, access: Node, record: Type) -> Type:
    name = access.child("field")
    symbol = program.symbol.get(name) if name else None
    for declared in symbol.declarations if symbol else ():
        if declared.holder.parent is record.base:
            return declared_type(program, declared)
    return UNKNOWN
