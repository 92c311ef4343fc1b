"""The types of variables and expressions, as far as they are evident, and the values of constant ones."""

import operator
import re
from typing import NamedTuple

from tree_sitter import Node

from interestingness.source.fortran.source import Source
from interestingness.source.fortran.usage import child_of, header_of
from interestingness.source.usage import Shape


class Type(NamedTuple):
    category: str
    """`integer`, `real`, `logical`, `complex` or `character`."""
    kind: str = ""
    is_array: bool = False

    @property
    def is_number(self) -> bool:
        return self.category in ("integer", "real") and not self.is_array

    def __str__(self) -> str:
        return f"{self.category}({self.kind})" if self.kind else self.category

    def literal(self, value: int | float) -> str | None:
        suffix = f"_{self.kind}" if self.kind else ""
        if not re.fullmatch(r"\w*", suffix):
            return None
        if self.category == "logical":
            return ".true." if value else ".false."
        if self.category == "real":
            return f"{float(value)!r}{suffix}" if abs(value) < float("inf") else None
        if self.category != "integer":
            return None
        # The most negative number has no literal.
        is_least = -value == 1 << (8 * int(self.kind or 4) - 1) if (self.kind or "4").isdecimal() else False
        return f"-huge(0{suffix}) - 1" if is_least else f"{int(value)}{suffix}"


INTEGER, REAL, LOGICAL = Type("integer"), Type("real"), Type("logical")

_LIKE_FIRST_ARGUMENT = frozenset(
    [
        "abs",
        "dim",
        "iand",
        "ibclr",
        "ibits",
        "ibset",
        "ieor",
        "ior",
        "ishft",
        "ishftc",
        "max",
        "merge",
        "merge_bits",
        "min",
        "mod",
        "modulo",
        "not",
        "shifta",
        "shiftl",
        "shiftr",
        "lshift",
        "rshift",
        "dshiftl",
        "dshiftr",
        "sign",
        "sqrt",
        "exp",
        "log",
        "sin",
        "cos",
        "tan",
        "atan",
        "aint",
        "anint",
        "huge",
        "and",
        "or",
        "xor",
    ]
)
_OF_ONE_TYPE = {
    **dict.fromkeys(["int", "nint", "floor", "ceiling", "popcnt", "poppar", "leadz", "trailz"], INTEGER),
    **dict.fromkeys(["btest", "bge", "bgt", "ble", "blt"], LOGICAL),
    **dict.fromkeys(("real", "float", "sngl"), REAL),
    "dble": Type("real", "8"),
}
_CONVERSIONS = ("int", "nint", "floor", "ceiling", "real")
ELEMENTAL_INTRINSICS = _LIKE_FIRST_ARGUMENT | set(_OF_ONE_TYPE)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def parse_type(spelling: str) -> Type | None:
    spelling = spelling.replace(" ", "").replace("doubleprecision", "real*8")
    found = re.fullmatch(r"(integer|real|logical|complex|character)(?:\*(\d+)|\((?:kind=)?(.*)\))?", spelling)
    if found is None:
        return None
    kind = found[2] or found[3] or ""
    return Type(found[1], "" if kind == "4" else kind)


def implicit_type(name: str) -> Type:
    return INTEGER if name[0] in "ijklmn" else REAL


def declaration_of(source: Source, name: str, position: int) -> tuple[Node, Node] | None:
    """The declaration of the variable, and its declarator there."""
    variable = source.program.variable(name, position)
    if variable is None:
        return None
    node = source.program.node_at(variable.position)
    while node.parent and not node.parent.type.startswith("variable_"):
        node = node.parent
    return (node.parent, node) if node.parent else None


def is_plain(source: Source, name: str, position: int) -> bool:
    """Whether it is only a value, and never allocated, pointed to or asked about its presence."""
    declared = declaration_of(source, name, position)
    attributes = map(source.spell, declared[0].children_by_field_name("attribute")) if declared else ()
    return {"allocatable", "pointer", "target", "optional"}.isdisjoint(attributes)


def type_of_name(source: Source, name: str, position: int) -> Type | None:
    variable = source.program.variable(name, position)
    declared = declaration_of(source, name, position)
    if variable and declared:
        found = parse_type(source.spell(declared[0].child_by_field_name("type")))
        return found and found._replace(is_array=variable.shape is Shape.ARRAY)
    for unit in source.units:
        if unit.result and name in (unit.name, unit.result):
            if prefix := child_of(header_of(unit.node), "intrinsic_type"):
                return parse_type(source.spell(prefix))
            if source.program.variable(unit.result, unit.node.start_byte):
                return type_of_name(source, unit.result, unit.node.start_byte)
    return implicit_type(name) if source.types_implicitly else None


def type_of(source: Source, node: Node) -> Type | None:
    spelling, children = source.spell(node), node.named_children
    match node.type:
        case "identifier":
            return type_of_name(source, spelling, node.start_byte)
        case "number_literal":
            digits, _, kind = spelling.partition("_")
            if "'" in digits or '"' in digits:
                return None
            return Type("integer" if digits.isdecimal() else "real", "8" if "d" in digits else kind)
        case "boolean_literal":
            return LOGICAL
        case "parenthesized_expression" | "unary_expression":
            return type_of(source, children[-1])
        case "math_expression" | "relational_expression" | "logical_expression":
            known = [found for child in children if (found := type_of(source, child))]
            if len(known) < len(children):
                return None if node.type == "math_expression" else LOGICAL
            widest = max(known, key=lambda t: (t.category == "complex", t.category == "real", t.kind or "4"))
            result = widest if node.type == "math_expression" else LOGICAL
            return result._replace(is_array=any(each.is_array for each in known))
        case "call_expression" if children[0].type == "identifier":
            return _type_of_call(source, children[0], children[-1].named_children)
    return None


def _type_of_call(source: Source, base: Node, arguments: list[Node]) -> Type | None:
    name = source.spell(base)
    is_declared = name in source.program.routines or source.program.variable(name, base.start_byte)
    if is_declared:
        found = type_of(source, base)
        if found and found.is_array:
            return found._replace(
                is_array=any(a.type in ("extent_specifier", "array_literal") for a in arguments)
            )
        return found
    first = type_of(source, arguments[0]) if arguments and name in ELEMENTAL_INTRINSICS else None
    if first is None or name in _LIKE_FIRST_ARGUMENT:
        return first
    result = _OF_ONE_TYPE[name]._replace(is_array=first.is_array)
    if name in _CONVERSIONS and len(arguments) == 2:
        kind = source.spell(arguments[1]).rpartition("=")[2].strip()
        return result._replace(kind="" if kind == "4" else kind)
    return result


def constant_of(source: Source, name: str, position: int) -> Node | None:
    """The expression that a scalar named constant stands for."""
    declared = declaration_of(source, name, position)
    if (
        declared
        and declared[1].type == "init_declarator"
        and declared[1].named_children[0].type == "identifier"
    ):
        qualifiers = map(source.spell, declared[0].children_by_field_name("attribute"))
        return declared[1].child_by_field_name("right") if list(qualifiers) == ["parameter"] else None
    for mention in source.mentions(name)[:2]:
        assignment = source.program.node_at(mention).parent
        if assignment and assignment.type == "parameter_assignment" and assignment.start_byte == mention:
            return assignment.named_children[-1]
    return None


def value_of(source: Source, node: Node, depth: int = 0) -> int | None:
    """The value of a constant integer expression."""
    spelling = source.spell(node)
    if node.type == "number_literal" or depth > 20:
        return int(spelling) if spelling.isdecimal() else None
    if node.type == "identifier":
        constant = constant_of(source, spelling, node.start_byte)
        return value_of(source, constant, depth + 1) if constant else None
    if node.type not in ("parenthesized_expression", "unary_expression", "math_expression"):
        return None
    values = [
        found for child in node.named_children if (found := value_of(source, child, depth + 1)) is not None
    ]
    if len(values) < len(node.named_children):
        return None
    if len(values) == 1:
        return -values[0] if node.type == "unary_expression" and spelling.startswith("-") else values[0]
    operation = _ARITHMETIC.get(source.spell(node.child_by_field_name("operator")))
    return int(operation(*values)) if operation else None
