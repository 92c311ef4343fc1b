"""Variables and their uses in Fortran."""

import functools
import re
from collections.abc import Iterator

from tree_sitter import Node

from interestingness.core.case import Case
from interestingness.source.grammars import parse_bytes
from interestingness.source.tree import nodes_between, outwards
from interestingness.source.usage import (
    DEEPEST,
    ONE,
    UNKNOWN,
    ZERO,
    Access,
    Call,
    Condition,
    CountedLoop,
    Effect,
    Expression,
    Part,
    Shape,
    Usage,
    Variable,
)

DECLARATIONS = ("variable_declaration", "variable_modification")
_INQUIRIES = frozenset(
    {"size", "shape", "lbound", "ubound", "kind", "len", "huge", "tiny", "epsilon", "bit_size", "sizeof"}
    | {"allocated", "associated", "present", "c_sizeof", "storage_size", "acc_is_present"}
)
_ADDRESSES = frozenset({"loc", "c_loc"})
_DEFINING = ("loop_control_expression", "triplet_spec", "concurrent_control", "parameter_assignment")
_NAMING = (
    *("parameters", "function_result", "included_items", "use_alias", "keyword_statement"),
    *("public_statement", "private_statement", "subroutine_call", "sized_declarator"),
    *DECLARATIONS,
)
_ESCAPING = ("variable_group", "data_set", "equivalence_set", "allocate_statement", "sized_allocation")
_ROUTINES = ("program", "function", "subroutine", "module_procedure")
_HOLDERS = ("module", "submodule", "internal_procedures", "preproc_if", "preproc_ifdef", "preproc_else")
"""The other nodes that routines are defined in."""
_DESIGNATORS = ("call_expression", "derived_type_member_expression")
_BRANCHES = ("elseif_clause", "else_clause")
_UNKNOWN_BRANCHES = ("case_statement", "type_statement", "where_statement", "forall_statement")
_OPERATORS = {
    **{".eq.": "==", ".ne.": "!=", "/=": "!=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="},
    **{".and.": "&&", ".or.": "||", ".not.": "=="},
}
_INTRINSICS = {
    "mod": "%",
    "iand": "&",
    "ior": "|",
    "ieor": "^",
    "shiftl": "<<",
    "shiftr": ">>",
    "min": "min",
    "max": "max",
}


def declared_name(declarator: Node) -> Node:
    while declarator.type != "identifier" and declarator.named_children:
        declarator = declarator.named_children[0]
    return declarator


def child_of(node: Node | None, *types: str) -> Node | None:
    return next((child for child in node.named_children if child.type in types), None) if node else None


def header_of(unit: Node) -> Node | None:
    """The statement that opens a program unit; a main program need not have one."""
    return child_of(unit, f"{unit.type}_statement")


def parameters_of(routine: Node) -> list[Node]:
    parameters = child_of(header_of(routine), "parameters")
    return parameters.named_children if parameters else []


def _control_of(loop: Part) -> list[Node]:
    """The index, bounds and step of a loop that counts."""
    assert isinstance(loop, Node)
    control = child_of(child_of(loop, "do_statement"), "loop_control_expression")
    return control.named_children if control else []


class FortranUsage(Usage):
    FIRST_SUBSCRIPT = 1

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.plain = self.plain.lower()
        self.root = parse_bytes(self.plain.encode() + b"\n", case.language)
        self._scopes: dict[Node, dict[str, Variable]] = {}

    def node_at(self, position: int) -> Node:
        return self.root.descendant_for_byte_range(position, position + 1) or self.root

    def routine_name(self, routine: Node) -> str:
        return self.spell(child_of(header_of(routine), "name"))

    @functools.cached_property
    def routines(self) -> dict[str, Node]:
        found, stack = [], [self.root]
        while stack:
            node = stack.pop()
            if node.type in _ROUTINES:
                found.append(node)
            stack += (child for child in node.named_children if child.type in _HOLDERS + _ROUTINES)
        return {self.routine_name(node): node for node in found}

    def routine_at(self, position: int) -> Node:
        return next((node for node in outwards(self.node_at(position)) if node.type in _ROUTINES), self.root)

    def variable(self, name: str, position: int) -> Variable | None:
        modules = (child for child in self.root.named_children if child.type == "module")
        found = self._look_up(name, position)
        while not found and name not in self.routines and (module := next(modules, None)):
            found = self._look_up(name, module.start_byte)
        return found

    def _look_up(self, name: str, position: int) -> Variable | None:
        for scope in outwards(self.node_at(position)):
            if scope not in self._scopes:
                self._scopes[scope] = dict(self._declare(scope))
            if found := self._scopes[scope].get(name):
                return found
        return None

    def extent(self, variable: Variable) -> Expression:
        size = child_of(self.node_at(variable.position).parent, "size")
        return self._translate(size.named_children[0]) if size and size.named_child_count == 1 else UNKNOWN

    def statement_after(self, position: int) -> Node | None:
        start = self.next_token(position)
        begun = [n for n in outwards(self.node_at(start)) if n.start_byte == start and n.parent is not None]
        return next((node for node in reversed(begun) if node.type not in _ROUTINES), None)

    def loops(self, start: int, end: int) -> Iterator[Node]:
        return nodes_between(self.root, start, end, "do_loop")

    def loop_index(self, loop: Part) -> str:
        control = _control_of(loop)
        return self.spell(control[0]) if control else ""

    def is_private_index(self, write: Access) -> bool:
        parent = self.node_at(write.position).parent
        return parent is not None and parent.type in ("loop_control_expression", "triplet_spec")

    def controls(self, start: int, position: int) -> list[CountedLoop | Condition]:
        found: list[CountedLoop | Condition] = []
        node = self.node_at(position)
        while (parent := node.parent) and parent.start_byte >= start:
            if parent.type == "do_loop" and node.type != "do_statement":
                if len(control := _control_of(parent)) >= 3:
                    first, limit, step, *_ = (*map(self._translate, control[1:]), ONE)
                    found.append(CountedLoop(self.spell(control[0]), first, limit, step, True))
            elif parent.type in ("if_statement", "elseif_clause") and node.type != "parenthesized_expression":
                if node.type in _BRANCHES:
                    earlier = (n for n in parent.named_children if n.end_byte <= node.start_byte)
                    found += (self._condition(n, False) for n in earlier if n.type == "elseif_clause")
                found.append(self._condition(parent, node.type not in _BRANCHES))
            elif parent.type in _UNKNOWN_BRANCHES:
                found.append(Condition(UNKNOWN, True))
            node = parent
        return found[::-1]

    def _condition(self, branch: Node, is_true: bool) -> Condition:
        return Condition(self._translate(child_of(branch, "parenthesized_expression")), is_true)

    def jumps(self, start: int, end: int) -> Iterator[int]:
        statements = nodes_between(self.root, start, end, "keyword_statement")
        return (node.start_byte for node in statements if self.spell(node) != "continue")

    def calls(self, start: int, end: int) -> Iterator[Call]:
        for call in nodes_between(self.root, start, end, "subroutine_call", "call_expression"):
            if routine := self.routines.get(self.spell(call.named_children[0])):
                names = [self.spell(parameter) for parameter in parameters_of(routine)]
                listed = child_of(call, "argument_list")
                arguments = {}
                for name, node in zip(names, listed.named_children if listed else (), strict=False):
                    if node.type == "keyword_argument":
                        name, node = self.spell(node.named_children[0]), node.named_children[-1]
                    arguments[name] = self._translate(node)
                yield Call(call.start_byte, routine, arguments)

    def target_of(self, access: Access) -> Expression:
        return self._translate(self._designator(access))

    def value_of(self, write: Access) -> Expression:
        node = self._designator(write)
        parent = node.parent
        if parent and parent.type == "sized_declarator":
            parent = parent.parent
        if parent and parent.type in ("assignment_statement", "init_declarator", "parameter_assignment"):
            return self._translate(parent.named_children[-1])
        return UNKNOWN

    def _designator(self, access: Access) -> Node:
        node = self.node_at(access.position)
        while node.parent and node.parent.type in _DESIGNATORS and node.parent.start_byte == access.position:
            node = node.parent
        return node

    def _translate(self, node: Node | None, depth: int = 0) -> Expression:
        if node is None or depth > DEEPEST:
            return UNKNOWN
        children = node.named_children

        def of(nodes: list[Node]) -> tuple[Expression, ...]:
            return tuple(self._translate(each, depth + 1) for each in nodes)

        match node.type:
            case "identifier":
                return Expression("name", text=self.spell(node), position=node.start_byte)
            case "number_literal" if digits := re.fullmatch(r"(\d{1,20})(_\w+)?", self.spell(node)):
                return Expression("number", text=digits[1])
            case "parenthesized_expression" if len(children) == 1:
                return of(children)[0]
            case "math_expression" | "relational_expression" | "logical_expression" | "unary_expression":
                operator = self.spell(node.child_by_field_name("operator"))
                return Expression(_OPERATORS.get(operator, operator), (ZERO, ZERO, *of(children))[-2:])
            case "derived_type_member_expression":
                return Expression(".", of(children[:1]), self.spell(children[-1]))
            case "array_literal":
                return Expression("list", of(children))
            case "call_expression" if self._is_call(node):
                function, arguments = self.spell(children[0]), children[-1].named_children
                if function in _INTRINSICS and len(arguments) == 2:
                    return Expression(_INTRINSICS[function], of(arguments))
                return Expression("unknown", text=function)
            case "call_expression":
                (element,) = of(children[:1])
                for subscript in children[-1].named_children:
                    if self.spell(subscript) == ":":
                        element = Expression(".", (element,), ":")
                    else:
                        element = Expression("[]", (element, *of([subscript])))
                return element
        return UNKNOWN

    def _find_accesses(self, start: int, end: int) -> Iterator[Access | None]:
        holder = self.root.descendant_for_byte_range(start, end) or self.root
        return map(self._access, nodes_between(holder, start, end, "identifier"))

    def _declare(self, scope: Node) -> Iterator[tuple[str, Variable]]:
        attributes: dict[str, set[str]] = {}
        positions: dict[str, int] = {}
        for declaration in scope.named_children:
            if declaration.type not in DECLARATIONS:
                continue
            qualifiers = (child for child in declaration.named_children if child.type == "type_qualifier")
            words = {re.split(r"\W", self.spell(qualifier))[0] for qualifier in qualifiers}
            for declarator in declaration.children_by_field_name("declarator"):
                name = declared_name(declarator)
                positions.setdefault(self.spell(name), name.start_byte)
                is_sized = name.parent is not None and name.parent.type == "sized_declarator"
                attributes.setdefault(self.spell(name), set()).update(
                    words | {"dimension"} if is_sized else words
                )
        for spelling, words in attributes.items():
            shape = Shape.ARRAY if "dimension" in words else Shape.SCALAR
            yield spelling, Variable(positions[spelling], shape, "value" in words)

    def _access(self, identifier: Node) -> Access | None:
        name, position = self.spell(identifier), identifier.start_byte
        access = Access(position, name, Effect.READ, position)
        node = identifier
        while parent := node.parent:
            is_first = parent.start_byte == node.start_byte
            if not is_first or parent.type not in _DESIGNATORS:
                return self._use(access, node, parent, is_first)
            if parent.type == "call_expression":
                if node == identifier and self._is_call(parent):
                    return None
                access = access._replace(is_element=True, subscripts=self.names_in(parent) - {name})
            node = parent
        return access

    def _is_call(self, expression: Node) -> bool:
        """A function call looks just like an array element."""
        base = expression.named_children[0]
        if base.type != "identifier" or ":" in self.spell(expression).partition(")")[0].rpartition("(")[2]:
            return False
        parent = expression.parent
        if parent and parent.type == "assignment_statement" and parent.start_byte == expression.start_byte:
            return False
        variable = self.variable(self.spell(base), base.start_byte)
        return not variable or variable.shape is not Shape.ARRAY

    def _use(self, access: Access, node: Node, parent: Node, is_first: bool) -> Access | None:
        kind = parent.type
        if kind in _NAMING or (is_first and kind in ("keyword_argument", "association")):
            return None
        if (
            is_first and kind in ("assignment_statement", "init_declarator", *_DEFINING)
        ) or kind == "input_item_list":
            sources = self.names_in(parent) - {access.name}
            return access._replace(effect=Effect.WRITE, done=parent.end_byte, sources=sources)
        if kind in ("pointer_association_statement", "association"):
            alias = "" if is_first else self.spell(declared_name(parent))
            return access._replace(effect=Effect.ESCAPE, alias=alias)
        if kind in _ESCAPING:
            return access._replace(effect=Effect.ESCAPE)
        arguments = parent.parent if kind == "keyword_argument" else parent
        if arguments and arguments.type == "argument_list" and arguments.parent:
            return self._argument(access, parent if kind == "keyword_argument" else node, arguments)
        return access

    def _argument(self, access: Access, argument: Node, arguments: Node) -> Access | None:
        call = arguments.parent
        assert call
        name = self.spell(call.named_children[0])
        routine = self.routines.get(name)
        if call.type != "subroutine_call" and not routine:
            if name in _INQUIRIES and argument == arguments.named_children[0]:
                return None
            return access._replace(effect=Effect.ESCAPE) if name in _ADDRESSES else access
        parameters = [self.spell(parameter) for parameter in parameters_of(routine)] if routine else []
        index = arguments.named_children.index(argument)
        if argument.type == "keyword_argument":
            parameters, index = [self.spell(argument.named_children[0])], 0
        effect = (
            self.effect_on(routine, parameters[index])
            if routine and index < len(parameters)
            else Effect.ESCAPE
        )
        names = self.names_in(arguments) - {access.name}
        variable = self.variable(access.name, access.position)
        subscripts = names if variable and variable.shape is Shape.ARRAY else access.subscripts
        return access._replace(
            effect=effect, done=arguments.end_byte, subscripts=subscripts, sources=names, callee=routine
        )
