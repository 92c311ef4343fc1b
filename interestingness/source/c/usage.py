"""Variables and their uses in C and C++."""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from interestingness.core.case import Case
from interestingness.source.c.effects import WRITES, target_of
from interestingness.source.c.excerpt import excerpt
from interestingness.source.c.names import Declared, Symbol, SymbolKind
from interestingness.source.c.program import Program, arguments_of
from interestingness.source.c.syntax import Node, is_statement, unwrapped
from interestingness.source.c.types import declared_type, type_of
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

_UNEVALUATED = ("sizeof_expression", "alignof_expression", "decltype", "attribute_specifier", "ERROR")
_JUMPS = ("continue_statement", "break_statement", "return_statement", "goto_statement")
_FILLS = ("memset", "memcpy", "memmove", "strcpy")
_INTEGER = re.compile(r"(-?(?:0[xX][\da-fA-F]{1,16}|[1-9]\d{0,19}|0))[uUlL]*")


class CUsage(Usage):
    FIRST_SUBSCRIPT = 0

    def __init__(self, case: Case, is_whole: bool = False) -> None:
        """Unless it `is_whole`, it knows only the functions with directives, and what they need."""
        super().__init__(case)
        self.plain = re.sub(r"(?m)^[ \t]*+#.*", lambda line: " " * len(line[0]), self.plain)
        starts = [directive.start for directive in self.directives]
        self.program = Program(self.plain if is_whole else excerpt(self.plain, starts), case.language, False)
        self._identifiers = self.program.nodes("identifier")
        self._globals: dict[str, Symbol] = {}
        self._locals: dict[str, list[tuple[int, int, Symbol]]] = {}
        """Where the scope of each begins and ends, in source order."""
        for symbol in self.program.symbols:
            if symbol.kind not in (SymbolKind.VARIABLE, SymbolKind.PARAMETER):
                continue
            declared = symbol.declarations[0]
            if symbol.function is None:
                self._globals[symbol.name] = symbol
            else:
                scope = declared.holder.parent if symbol.kind is SymbolKind.VARIABLE else symbol.function
                self._locals.setdefault(symbol.name, []).append((declared.name.start, scope.end, symbol))
        self._variables: dict[Symbol, Variable] = {}
        self._access_of: dict[Node, Access | None] = {}
        self._unevaluated = {inner for node in self.program.nodes(*_UNEVALUATED) for inner in node.walk()}

    def node_at(self, position: int) -> Node:
        node = self.program.root
        while index := bisect_right(node.children, position, key=lambda child: child.start):
            if node.children[index - 1].end <= position:
                break
            node = node.children[index - 1]
        return node

    @functools.cached_property
    def routines(self) -> dict[str, Node]:
        return {symbol.name: node for node, symbol in self.program.functions.items()} | {
            self.spell(name): node
            for node in self.program.nodes("function_definition")
            if (name := _qualified_name(node))
        }

    def routine_at(self, position: int) -> Node:
        node = self.node_at(position)
        is_function = node.type == "function_definition"
        return node if is_function else node.enclosing("function_definition") or self.program.root

    def variable(self, name: str, position: int) -> Variable | None:
        scopes = self._locals.get(name, [])
        begun = reversed(range(bisect_right(scopes, position, key=lambda scope: scope[0])))
        symbol = next((scopes[n][2] for n in begun if position < scopes[n][1]), self._globals.get(name))
        if symbol is None:
            return None
        if symbol not in self._variables:
            declared = symbol.declarations[0 if symbol.function else -1]
            marks = declared_type(self.program, declared).shape
            shape = {"[": Shape.ARRAY, "*": Shape.POINTER}.get(marks.lstrip("&")[:1], Shape.SCALAR)
            if marks.startswith("[") and symbol.kind is SymbolKind.PARAMETER:
                shape = Shape.POINTER
            self._variables[symbol] = Variable(declared.name.start, shape, "&" not in marks)
        return self._variables[symbol]

    def extent(self, variable: Variable) -> Expression:
        declarator = self.node_at(variable.position).parent
        if variable.shape is Shape.ARRAY and declarator.type == "array_declarator":
            return self.translate(declarator.child("size"))
        return UNKNOWN

    def statement_after(self, position: int) -> Node | None:
        start = self.next_token(position)
        node = self.node_at(start)
        begun = [each for each in (node, *node.ancestors()) if each.start == start]
        return next((n for n in reversed(begun) if is_statement(n) or n.type == "declaration"), None)

    def loops(self, start: int, end: int) -> Iterator[Node]:
        return (loop for loop in self._loops if loop.start < end and start < loop.end)

    @functools.cached_property
    def _loops(self) -> list[Node]:
        return self.program.nodes("for_statement")

    def loop_index(self, loop: Part) -> str:
        assert isinstance(loop, Node)
        first = loop.child("initializer")
        if first and first.type == "declaration":
            declarator = first.child("declarator")
            names = self.program.names_in(declarator) if declarator else []
            return self.spell(names[0]) if names else ""
        return self.spell(first and first.child("left"))

    def is_private_index(self, write: Access) -> bool:
        return False

    def controls(self, start: int, position: int) -> list[CountedLoop | Condition]:
        found: list[CountedLoop | Condition] = []
        node = self.node_at(position)
        while node.parent is not node and (parent := node.parent).start >= start:
            if node.field in ("consequence", "alternative"):
                test = self.translate(parent.child("condition"))
                found.append(Condition(test, node.field == "consequence"))
            elif node.field == "right" and parent.operator in ("&&", "||"):
                found.append(Condition(self.translate(parent.child("left")), parent.operator == "&&"))
            elif parent.type == "switch_statement" and node.field == "body":
                found.append(Condition(UNKNOWN, True))
            elif parent.type == "for_statement" and node.field == "body":
                found.append(self._count(parent))
            node = parent
        return found[::-1]

    def _count(self, loop: Node) -> CountedLoop:
        name = self.loop_index(loop)
        first, test, update = loop.child("initializer"), loop.child("condition"), loop.child("update")
        if not (first and test and update and self.spell(test.child("left")) == name):
            return CountedLoop(name, UNKNOWN, UNKNOWN, UNKNOWN, False)
        declarator = first.child("declarator")
        value = declarator.child("value") if declarator else first.child("right")
        following, step = self._assigned(update), UNKNOWN
        if following.operator in ("+", "-") and following.operands[0].text == name:
            step = following._replace(operands=(ZERO, following.operands[1]))
        limit = self.translate(test.child("right"))
        return CountedLoop(name, self.translate(value), limit, step, test.operator in ("<=", ">="))

    def jumps(self, start: int, end: int) -> Iterator[int]:
        return (jump.start for jump in _between(self._jumps, start, end))

    @functools.cached_property
    def _jumps(self) -> list[Node]:
        return self.program.nodes(*_JUMPS)

    def calls(self, start: int, end: int) -> Iterator[Call]:
        for call in _between(self._calls, start, end):
            if routine := self._callee(call):
                names = map(self.spell, self.program.parameters(routine))
                arguments = map(self.translate, arguments_of(call))
                yield Call(call.start, routine, dict(zip(names, arguments, strict=False)))

    @functools.cached_property
    def _calls(self) -> list[Node]:
        return self.program.nodes("call_expression")

    def _callee(self, call: Node) -> Node | None:
        """Of overloaded functions, we cannot tell which."""
        symbol = self.program.callee(call)
        if symbol is None or symbol.kind not in (SymbolKind.FUNCTION, SymbolKind.OTHER):
            return None
        return symbol.definition if symbol.kind is SymbolKind.FUNCTION else self.routines.get(symbol.name)

    def target_of(self, access: Access) -> Expression:
        return self.translate(self._climb(self.node_at(access.position), False)[0])

    def value_of(self, write: Access) -> Expression:
        name = self.node_at(write.position)
        if declared := self._declared_by(name):
            return self.translate(declared.value)
        return self._assigned(self._climb(name, False)[0].parent)

    def _assigned(self, write: Node) -> Expression:
        if write.type not in WRITES:
            return UNKNOWN
        value = ONE if write.type == "update_expression" else self.translate(write.child("right"))
        if write.operator == "=":
            return value
        return Expression(write.operator[:-1], (self.translate(target_of(write)), value))

    def translate(self, node: Node | None, depth: int = 0) -> Expression:
        if node is None or depth > DEEPEST:
            return UNKNOWN
        node = unwrapped(node)

        def of(*fields: str) -> tuple[Expression, ...]:
            return tuple(self.translate(node.child(field), depth + 1) for field in fields)

        match node.type:
            case "identifier":
                return Expression("name", text=self.spell(node), position=node.start)
            case "number_literal" if digits := _INTEGER.fullmatch(self.spell(node)):
                return Expression("number", text=str(int(digits[1], 0)))
            case "cast_expression" if type_of(self.program, node).is_number:
                return of("value")[0]
            case "binary_expression":
                return Expression(node.operator, of("left", "right"))
            case "unary_expression" if node.operator in ("+", "-", "!"):
                return Expression(node.operator.replace("!", "=="), (ZERO, *of("argument")))
            case "conditional_expression":
                return Expression("?:", of("condition", "consequence", "alternative"))
            case "subscript_expression":
                return Expression("[]", of("argument", "index"))
            case "pointer_expression" if node.operator == "&":
                return Expression("address", of("argument"))
            case "pointer_expression":
                return Expression("[]", (*of("argument"), ZERO))
            case "field_expression":
                record = (
                    Expression("[]", (*of("argument"), ZERO)) if node.operator == "->" else of("argument")[0]
                )
                return Expression(".", (record,), self.spell(node.child("field")))
            case "call_expression":
                return Expression("unknown", text=self.spell(node.child("function")))
            case "initializer_list":
                return Expression("list", tuple(self.translate(each, depth + 1) for each in node.children))
        return UNKNOWN

    def _find_accesses(self, start: int, end: int) -> Iterator[Access | None]:
        for identifier in _between(self._identifiers, start, end):
            if identifier not in self._access_of:
                self._access_of[identifier] = self._access(identifier)
            yield self._access_of[identifier]

    def _declared_by(self, name: Node) -> Declared | None:
        symbol = self.program.symbol.get(name)
        return next((each for each in symbol.declarations if each.name is name), None) if symbol else None

    def _access(self, identifier: Node) -> Access | None:
        name, position = self.spell(identifier), identifier.start
        if declared := self._declared_by(identifier):
            if declared.value is None:
                return None
            sources = self.names_in(declared.value)
            return Access(position, name, Effect.WRITE, declared.declarator.end, sources=sources)
        if identifier in self._unevaluated:
            return None
        variable = self.variable(name, position)
        node, element, is_address = self._climb(
            identifier, bool(variable and variable.shape is not Shape.SCALAR)
        )
        subscripts = self.names_in(element) - {name} if element else frozenset()
        access = Access(position, name, Effect.READ, position, element is not None, subscripts)
        return self._use(access, node, is_address)

    def _climb(self, node: Node, is_address: bool) -> tuple[Node, Node | None, bool]:
        """The widest expression that denotes the variable, a part of it, or the address of either.

        With it come the last subscripting or dereference on the way, and whether it is an address."""
        element = None
        while (parent := node.parent) is not node:
            is_base = node.field == "argument"
            if is_base and (parent.type == "subscript_expression" or parent.operator in ("*", "->")):
                element, is_address = parent, type_of(self.program, parent).shape.startswith("[")
            elif parent.type == "pointer_expression":
                is_address = True
            elif parent.type == "cast_expression" or (
                parent.type == "binary_expression" and parent.operator in ("+", "-")
            ):
                if not is_address and not type_of(self.program, node).shape:
                    break
            elif parent.type not in ("parenthesized_expression", "field_expression"):
                break
            node = parent
        return node, element, is_address

    def _use(self, access: Access, node: Node, is_address: bool) -> Access:
        parent = node.parent
        if parent.type in WRITES and target_of(parent) is node:
            effect = Effect.WRITE if parent.operator == "=" else Effect.READ | Effect.WRITE
            return access._replace(
                effect=effect, done=parent.end, sources=self.names_in(parent.child("right"))
            )
        if parent.type == "argument_list":
            return self._argument(access, node, is_address)
        if parent.type == "init_declarator" and (is_address or parent.typed("reference_declarator")):
            return access._replace(effect=Effect.ESCAPE, alias=self.spell(self.program.names_in(parent)[0]))
        if is_address and parent.type == "assignment_expression":
            return access._replace(effect=Effect.ESCAPE, alias=self.spell(parent.child("left")))
        return access._replace(effect=Effect.ESCAPE) if is_address else access

    def _argument(self, access: Access, node: Node, is_address: bool) -> Access:
        arguments = node.parent
        routine = self._callee(arguments.parent)
        index = arguments.children.index(node)
        parameters = self.program.parameters(routine) if routine else []
        parameter = parameters[index] if index < len(parameters) else None
        if not is_address and not (parameter and parameter.parent.type == "reference_declarator"):
            return access
        if routine and parameter:
            effect = self.effect_on(routine, self.spell(parameter))
        elif (
            index == 0 and self.spell(arguments.parent.child("function")).removeprefix("__builtin_") in _FILLS
        ):
            effect = Effect.WRITE
        else:
            effect = Effect.ESCAPE
        names = self.names_in(arguments) - {access.name}
        access = access._replace(effect=effect, done=arguments.end, sources=names, callee=routine)
        if access.is_element or (is_address and node.operator != "&"):
            return access._replace(is_element=True, subscripts=names)
        return access


def _between(nodes: list[Node], start: int, end: int) -> list[Node]:
    """Those that begin in the range, of nodes in source order."""
    first, last = (bisect_left(nodes, limit, key=lambda node: node.start) for limit in (start, end))
    return nodes[first:last]


def _qualified_name(function: Node) -> Node | None:
    """`f`, in the definition of `a::b::f`."""
    node = function
    while inner := node.child("declarator") or node.child("name"):
        node = inner
    return node if node.parent.type == "qualified_identifier" else None
