"""A parsed text with its names resolved: what every pass starts from."""

import functools
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, count
from typing import Any, TypeVar

from interestingness.core.case import Language
from interestingness.source.c import syntax
from interestingness.source.c.names import Declared, Symbol, SymbolKind, parameters_of, resolve
from interestingness.source.c.syntax import Node

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_LOOP_DIRECTIVE = re.compile(r"\b(?:for|loop|simd|distribute|taskloop|unroll|ivdep)\b")
_DEEPEST = 120


class Program:
    def __init__(self, text: str, language: Language, runs: bool) -> None:
        self.text = text
        self.runs = runs
        self.is_cxx = language is Language.CXX
        parsed = syntax.parse(text, language)
        self.root, self.code, self.comments, self.attributes, self.directives, _, self.parallel = parsed
        self.symbol = resolve(parsed, self.is_cxx)
        self.symbols = list(dict.fromkeys(self.symbol.values()))
        self.memory: dict[Hashable, Any] = {}
        self._names = list(self.symbol)
        self._starts = [name.start for name in self._names]
        self._nodes: dict[str, list[Node]] = defaultdict(list)
        for node in self.root.walk():
            self._nodes[node.type].append(node)

    def __getitem__(self, node: Node | None) -> str:
        """Its text, without comments."""
        return self.code[node.start : node.end] if node else ""

    def nodes(self, *types: str) -> list[Node]:
        """In source order."""
        return sorted((node for type in types for node in self._nodes[type]), key=lambda node: node.start)

    def names_in(self, node: Node) -> list[Node]:
        return self._names[bisect_left(self._starts, node.start) : bisect_left(self._starts, node.end)]

    def declared(self, *kinds: SymbolKind) -> Iterator[tuple[Symbol, Declared]]:
        """The symbols of those kinds that are declared once, and named only where we can see it."""
        for symbol in self.symbols:
            if symbol.kind in kinds and len(symbol.declarations) == 1 and not symbol.is_pinned:
                yield symbol, symbol.declarations[0]

    @functools.cached_property
    def functions(self) -> dict[Node, Symbol]:
        """The symbol of each definition."""
        return {
            declared.holder: symbol
            for symbol in self.symbols
            for declared in symbol.declarations
            if declared.holder.type == "function_definition" and declared.holder.child("body")
        }

    @functools.cached_property
    def main(self) -> Node | None:
        return next((node for node, symbol in self.functions.items() if symbol.name == "main"), None)

    @functools.cached_property
    def has_conditionals(self) -> bool:
        return any(re.match(r"#\s*if", self[node]) for node in self.directives)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.code))

    def callee(self, call: Node) -> Symbol | None:
        node = call.child("function")
        while node and node.type in ("qualified_identifier", "template_function", "field_expression"):
            node = node.child("name") or node.child("field")
        return self.symbol.get(node) if node else None

    def calls(self, function: Symbol) -> list[Node] | None:
        """None if the function is used in another way, too."""
        found = []
        for use in function.uses:
            while use.field in ("name", "field"):
                use = use.parent
            if use.field == "function":
                found.append(use.parent)
            elif use.parent.type != "item":
                return None
        return found

    def parameters(self, function: Node) -> list[Node | None]:
        """The name of each parameter of a definition, where it has one."""
        listed = parameters_of(function)
        declarators = (
            (node.child("declarator") for node in listed.children if self[node] != "void") if listed else ()
        )
        return [next(iter(self.names_in(node)), None) if node else None for node in declarators]

    def is_prototyped(self, function: Node) -> bool:
        """Whether each of its parameters has its own type and name."""
        return all(self.parameters(function))

    def has_specifier(self, holder: Node, *words: str) -> bool:
        return any(self[node] in words for node in holder.typed("storage_class_specifier", "type_qualifier"))

    def is_atomic(self, statement: Node) -> bool:
        """Whether a directive prescribes its form."""
        return any(re.search(r"\batomic\b", self[pragma]) for pragma in statement.pragmas)

    def is_directed(self, loop: Node) -> bool:
        """Whether a directive needs this to stay a loop in canonical form."""
        if loop.type != "for_statement":
            return False
        if any(_LOOP_DIRECTIVE.search(self[pragma]) for pragma in loop.pragmas):
            return True
        while loop.parent.type == "for_statement" or syntax.statements(loop.parent) == [loop]:
            loop = loop.parent
            if any(re.search(r"\b(collapse|tile|ordered)\s*\(", self[pragma]) for pragma in loop.pragmas):
                return True
        return False

    def fresh_name(self) -> str:
        names = (letter + suffix for suffix in chain([""], map(str, count(1))) for letter in "abcdepqrstuvw")
        return next(name for name in names if name not in self.words)


def remembered(compute: Callable[[Program, Key], Value]) -> Callable[[Program, Key], Value]:
    """Cache an analysis for as long as its program lives."""

    @functools.wraps(compute)
    def recall(program: Program, key: Key) -> Value:
        try:
            value: Value = program.memory[compute, key]
        except KeyError:
            value = program.memory[compute, key] = compute(program, key)
        return value

    return recall


@remembered
def is_too_deep(program: Program, top: Node) -> bool:
    """For a recursive walk.  Chains of binary operators do not count, as no such walk follows them."""
    level = [top]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in node.children if child.type != "binary_expression"]
        if not level:
            return False
    return True


def arguments_of(call: Node) -> list[Node]:
    arguments = call.child("arguments")
    return arguments.children if arguments else []


def body_of(function: Node) -> list[Node]:
    body = function.child("body")
    return syntax.statements(body) if body else []
