"""Variables and their uses in Fortran."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interestingness.source.directives.program import Access, Effect, Program, Shape, Variable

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


class FortranProgram(Program):
    ROUTINES = ("program", "function", "subroutine", "module_procedure")
    HOLDERS = ("module", "submodule", "internal_procedures", "preproc_if", "preproc_ifdef", "preproc_else")
    LOOPS = ("do_loop",)

    def routine_name(self, routine: Node) -> str:
        return self.spell(child_of(header_of(routine), "name"))

    def loop_index(self, loop: Node) -> str:
        control = child_of(child_of(loop, "do_statement"), "loop_control_expression")
        return self.spell(control and control.named_children[0])

    def variable(self, name: str, position: int) -> Variable | None:
        modules = (child for child in self.root.named_children if child.type == "module")
        found = super().variable(name, position)
        while not found and name not in self.routines and (module := next(modules, None)):
            found = super().variable(name, module.start_byte)
        return found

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
                attributes.setdefault(self.spell(name), set()).update(words, ["dimension"] * is_sized)
        for spelling, words in attributes.items():
            shape = Shape.ARRAY if "dimension" in words else Shape.SCALAR
            yield spelling, Variable(positions[spelling], shape, "value" in words)

    def _access(self, identifier: Node) -> Access | None:
        name, position = self.spell(identifier), identifier.start_byte
        access = Access(position, name, Effect.READ, position)
        node = identifier
        while parent := node.parent:
            is_first = parent.start_byte == node.start_byte
            if not is_first or parent.type not in ("call_expression", "derived_type_member_expression"):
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
