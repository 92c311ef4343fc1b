"""Put an expression or some statements in the place of another, with the brackets that are needed."""

from interestingness.source.c.effects import WRITES, target_of
from interestingness.source.c.names import SymbolKind
from interestingness.source.c.program import Program, remembered
from interestingness.source.c.syntax import LISTS, LITERALS, Node, unwrapped, wrapped
from reducer.passes.c.editing.draft import Piece, Pieces, Plan

COMMA, ASSIGNMENT, CONDITIONAL, UNARY, POSTFIX = 1, 2, 3, 14, 15
_BINARY = {
    operator: level
    for level, operators in enumerate(
        ("|| or", "&& and", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"), CONDITIONAL + 1
    )
    for operator in operators.split()
}
_LEVELS = {
    "comma_expression": COMMA,
    "assignment_expression": ASSIGNMENT,
    "conditional_expression": CONDITIONAL,
    **dict.fromkeys(
        (
            "cast_expression",
            "unary_expression",
            "pointer_expression",
            "sizeof_expression",
            "update_expression",
        ),
        UNARY,
    ),
}
_COMPILE_TIME = frozenset(
    {"sizeof_expression", "pragma", "gnu_asm_expression", "template_argument_list", "array_declarator"}
    | {"enumerator", "bitfield_clause", "subscript_designator", "static_assert_declaration", "ERROR"}
    | {"macro_type_specifier", "decltype", "parameter_list", "generic_expression", "offsetof_expression"}
)


def level_of(piece: Piece) -> int:
    """How tightly it binds.  Text must be a name or a constant."""
    if isinstance(piece, Node):
        return (
            _BINARY.get(piece.operator, COMMA)
            if piece.type == "binary_expression"
            else _LEVELS.get(piece.type, POSTFIX)
        )
    return POSTFIX


def needed_level(node: Node) -> int:
    """How tightly an expression must bind to stand there without parentheses."""
    parent = node.parent
    if parent.type == "binary_expression":
        return level_of(parent) + 1 if node.field == "right" else level_of(parent)
    if parent.type == "conditional_expression":
        return CONDITIONAL + 1 if node.field == "condition" else CONDITIONAL
    if parent.type in ("cast_expression", "unary_expression", "pointer_expression"):
        return UNARY
    if parent.type == "sizeof_expression" or node.field in ("argument", "function", "left"):
        return POSTFIX
    return COMMA if parent.type.endswith(("_statement", "comma_expression")) else ASSIGNMENT


def bracketed(piece: Piece, level: int) -> Pieces:
    piece = (
        unwrapped(piece)
        if isinstance(piece, Node) and piece.children and piece.children[0].type != "compound_statement"
        else piece
    )
    return (piece,) if level_of(piece) >= level else ("(", piece, ")")


def substitution(node: Node, piece: Piece) -> dict[Node, Pieces]:
    place = wrapped(node)
    return {place: bracketed(piece, needed_level(place))}


def splice(node: Node, pieces: Pieces, directives: Pieces | None = None) -> Plan:
    """Statements in the place of one.  They stay beneath its pragmas, or else beneath `directives`."""
    above = tuple(node.pragmas) if directives is None else directives
    if not pieces:
        return {node: ()}
    first = pieces[0]
    is_single = (
        len(pieces) == 1 and isinstance(first, Node) and first.type not in ("declaration", "if_statement")
    )
    if is_single or (node.parent.type in LISTS and not above):
        return {node: (*above, *pieces)}
    return {node: (*above, "{ ", *pieces, " }")}


@remembered
def values(program: Program, _: None) -> list[Node]:
    """The expressions that are computed at run time and only read, parents first, without parentheses."""
    found = []
    stack = list(reversed(program.functions))
    while stack:
        node = stack.pop()
        if _is_value(program, node):
            found.append(node)
        stack += (child for child in reversed(node.children) if _may_hold_values(program, child))
    return found


def _may_hold_values(program: Program, node: Node) -> bool:
    parent = node.parent
    if node.type in _COMPILE_TIME or node.field in ("type", "function") or node in program.functions:
        return False
    if parent.type == "case_statement":
        return node.field != "value"
    if node.type == "declaration":
        return not program.has_specifier(node, "static", "constexpr")
    return not program.is_atomic(node)


def _is_value(program: Program, node: Node) -> bool:
    if node.type == "identifier":
        symbol = program.symbol.get(node)
        if (
            not symbol
            or symbol.kind not in (SymbolKind.VARIABLE, SymbolKind.PARAMETER)
            or node.field in ("declarator", "name")
        ):
            return False
    elif node.type == "parenthesized_expression" or not (
        node.type.endswith("_expression") or node.type in LITERALS
    ):
        return False
    place = wrapped(node)
    parent = place.parent
    if parent.type in WRITES and target_of(parent) is place:
        return False
    is_object = place.field == "argument" and parent.operator in ("&", ".")
    return not is_object and not parent.type.endswith(("reference_declarator", "binding_declarator"))


def in_directed_header(program: Program, node: Node) -> bool:
    """Whether it is part of the `for (...)` of a loop that must keep its canonical form."""
    while node.parent.type.endswith(("_expression", "declarator", "declaration")):
        node = node.parent
    return node.field != "body" and program.is_directed(node.parent)
