"""Variables and their uses in C and C++."""

from collections.abc import Iterator

from tree_sitter import Node

from interestingness.source.directives.program import Access, Effect, Program, Shape, Variable, outwards

_DECLARATIONS = ("declaration", "parameter_declaration", "optional_parameter_declaration")
_NAMES = ("identifier", "field_identifier", "qualified_identifier", "operator_name", "destructor_name")
_UNEVALUATED = ("sizeof_expression", "alignof_expression", "decltype", "attribute_specifier")


def _layers(declarator: Node | None) -> list[Node]:
    """From a declarator inwards to the name that it declares."""
    layers = []
    while declarator is not None:
        layers.append(declarator)
        if declarator.type in _NAMES:
            break
        inner = (child for child in declarator.named_children if child.type.endswith(("declarator", *_NAMES)))
        declarator = declarator.child_by_field_name("declarator") or next(inner, None)
    return layers


def _parameters(function: Node) -> list[Node]:
    lists = [
        layer.child_by_field_name("parameters")
        for layer in _layers(function.child_by_field_name("declarator"))
    ]
    return next((found.named_children for found in reversed(lists) if found), [])


class CProgram(Program):
    ROUTINES = ("function_definition",)
    HOLDERS = (
        *("namespace_definition", "declaration_list", "linkage_specification", "template_declaration"),
        *("struct_specifier", "class_specifier", "field_declaration_list"),
        *("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"),
    )
    LOOPS = ("for_statement",)

    def routine_name(self, routine: Node) -> str:
        return self._declared_name(routine.child_by_field_name("declarator")).rpartition("::")[2]

    def loop_index(self, loop: Node) -> str:
        first = loop.child_by_field_name("initializer")
        if first and first.type == "declaration":
            return self._declared_name(first.child_by_field_name("declarator"))
        return self.spell(first and first.child_by_field_name("left"))

    def _declared_name(self, declarator: Node | None) -> str:
        return self.spell(_layers(declarator)[-1]) if declarator else ""

    def _declare(self, scope: Node) -> Iterator[tuple[str, Variable]]:
        for declaration in _parameters(scope) if scope.type in self.ROUTINES else scope.named_children:
            if declaration.type not in _DECLARATIONS:
                continue
            for declarator in declaration.children_by_field_name("declarator"):
                *outer, name = _layers(declarator)
                kinds = [layer.type for layer in outer if layer.type != "parenthesized_declarator"]
                shape = Shape.SCALAR
                if kinds[-1:] == ["array_declarator"]:
                    shape = Shape.ARRAY if declaration.type == "declaration" else Shape.POINTER
                elif kinds[-1:] == ["pointer_declarator"]:
                    shape = Shape.POINTER
                yield self.spell(name), Variable(name.start_byte, shape, "reference_declarator" not in kinds)

    def _access(self, identifier: Node) -> Access | None:
        name, position = self.spell(identifier), identifier.start_byte
        variable = self.variable(name, position)
        if variable and variable.position == position:
            return self._initialisation(identifier)
        if any(node.type in _UNEVALUATED for node in outwards(identifier)):
            return None
        is_address = bool(variable and variable.shape is not Shape.SCALAR)
        access = Access(position, name, Effect.READ, position)
        node = identifier
        while parent := node.parent:
            operator = self.spell(parent.child_by_field_name("operator"))
            is_base = parent.child_by_field_name("argument") == node
            if (parent.type == "subscript_expression" and is_base) or (is_base and operator in ("*", "->")):
                subscripts = self.names_in(parent) - {name}
                access, is_address = access._replace(is_element=True, subscripts=subscripts), False
            elif parent.type == "pointer_expression":
                is_address = True
            elif not (
                parent.type in ("parenthesized_expression", "field_expression")
                or (is_address and parent.type == "cast_expression")
                or (is_address and parent.type == "binary_expression" and operator in ("+", "-"))
            ):
                return self._use(access, node, parent, is_address)
            node = parent
        return access

    def _initialisation(self, identifier: Node) -> Access | None:
        for node in outwards(identifier):
            if node.type == "init_declarator":
                sources = self.names_in(node.child_by_field_name("value"))
                return Access(
                    identifier.start_byte,
                    self.spell(identifier),
                    Effect.WRITE,
                    node.end_byte,
                    sources=sources,
                )
            if node.type in _DECLARATIONS:
                break
        return None

    def _use(self, access: Access, node: Node, parent: Node, is_address: bool) -> Access:
        """`node` denotes the variable, a part of it, or the address of either."""
        left = parent.child_by_field_name("left")
        if parent.type == "update_expression" or (parent.type == "assignment_expression" and left == node):
            is_plain = self.spell(parent.child_by_field_name("operator")) == "="
            effect = Effect.WRITE if is_plain else Effect.READ | Effect.WRITE
            sources = self.names_in(parent.child_by_field_name("right"))
            return access._replace(effect=effect, done=parent.end_byte, sources=sources)
        if parent.type == "argument_list" and parent.parent:
            return self._argument(access, node, parent, is_address)
        if parent.type == "init_declarator":
            target = _layers(parent)
            if is_address or any(layer.type == "reference_declarator" for layer in target):
                return access._replace(effect=Effect.ESCAPE, alias=self.spell(target[-1]))
        if is_address and parent.type == "assignment_expression":
            return access._replace(effect=Effect.ESCAPE, alias=self.spell(left))
        return access._replace(effect=Effect.ESCAPE) if is_address else access

    def _argument(self, access: Access, node: Node, arguments: Node, is_address: bool) -> Access:
        assert arguments.parent
        function = self.spell(arguments.parent.child_by_field_name("function"))
        routine = self.routines.get(function.partition("<")[0].rpartition("::")[2])
        index = arguments.named_children.index(node)
        parameters = _parameters(routine) if routine else []
        declarator = parameters[index].child_by_field_name("declarator") if index < len(parameters) else None
        if not is_address and "&" not in self.spell(declarator):
            return access
        if routine and declarator:
            effect = self.effect_on(routine, self._declared_name(declarator))
        elif index == 0 and function.removeprefix("__builtin_") in ("memset", "memcpy", "memmove", "strcpy"):
            effect = Effect.WRITE
        else:
            effect = Effect.ESCAPE
        names = self.names_in(arguments) - {access.name}
        is_element = access.is_element or (is_address and not self.spell(node).startswith("&"))
        subscripts = names if is_element else frozenset()
        return Access(
            access.position,
            access.name,
            effect,
            arguments.end_byte,
            is_element,
            subscripts,
            names,
            callee=routine,
        )
