"""Golden checks in C and C++, found by working back from the places where the test fails."""

import functools
import re
from collections import Counter
from dataclasses import replace

from interestingness.core.case import Case, Language
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.outline import Outline
from interestingness.source.c.program import Program, arguments_of, body_of
from interestingness.source.c.syntax import LITERALS, Node, statements, unwrapped, wrapped
from interestingness.source.check import VALUE, Check, Pair

_ABORTS = frozenset({"abort", "__builtin_abort", "__builtin_trap", "terminate", "__assert_fail"})
_EXITS = frozenset({"exit", "_exit", "_Exit", "quick_exit", "__builtin_exit"})
_STATUSES = {"EXIT_SUCCESS": False, "EXIT_FAILURE": True, "false": False, "true": True}
_ABSOLUTE = re.compile(r"(?:std::|__builtin_)?(?:f|l|ll)?abs[fl]?")
_COMPARES_MEMORY = re.compile(r"(?:std::|__builtin_)?(?:mem|strn?)cmp")
_STANDARD_CONSTANT = re.compile(r"U?INT\d+_C|\w+_t|static_cast")
_JUMPS = ("return_statement", "goto_statement", "break_statement", "continue_statement")
_CONDITIONS = frozenset({"!", "&&", "||", "==", "!=", "<", "<=", ">", ">="})


def find(case: Case) -> list[Check]:
    """Parse only what mentions a failure, and then what the search turns out to need."""
    outline = Outline(case.text)
    words = {"main", "assert", *_ABORTS, *_EXITS}
    while True:
        excerpt = outline.select(words)
        checks, wanted = _search(excerpt.text, excerpt.starts[-1], case.language)
        if wanted <= words or outline.select(wanted | words) == excerpt:
            return [
                replace(one, expression=excerpt.locate(one.expression), constant=excerpt.locate(one.constant))
                for one in checks
            ]
        words |= wanted


@functools.lru_cache(maxsize=16)
def _search(text: str, macros_start: int, language: Language) -> tuple[list[Check], set[str]]:
    search = _Search(Program(text, language, runs=True), macros_start)
    checks = [check for pair in search.pairs for check in search.make_checks(pair)]
    return [
        check for check in checks if max(*check.expression, *check.constant) < macros_start
    ], search.wanted


class _Search:
    def __init__(self, program: Program, macros_start: int) -> None:
        self.program, self.macros_start = program, macros_start
        self.pairs: list[Pair[Node]] = []
        self.wanted: set[str] = set()
        """The names whose declarations and uses must all be in the excerpt."""
        self._seen: set[tuple[Node | Symbol, bool | None]] = set()
        self._tallies: set[Symbol] = set()
        self._required_calls: Counter[tuple[Symbol, bool]] = Counter()
        self._shown: set[Node] = set()
        """The calls of helpers that do more with an argument than check it."""
        for call in program.nodes("call_expression"):
            name = program[call.child("function")].rpartition(":")[2]
            if name in _ABORTS:
                self._avoid(call)
            elif name in _EXITS or name == "assert":
                for argument in arguments_of(call):
                    self._require(argument, name == "assert")
        for statement in program.nodes("throw_statement") if not program.nodes("try_statement") else ():
            if statement.enclosing("function_definition") is program.main:
                self._avoid(statement)
        for statement in program.nodes("return_statement"):
            function = statement.enclosing("function_definition")
            if (
                statement.children
                and function
                and (function is program.main or self._is_main_macro(function))
            ):
                self._require(statement.children[-1], False)

    def _avoid(self, node: Node) -> None:
        """A passing test never gets here.  So what keeps it away must hold."""
        if not self._is_new(node, None):
            return
        while node is not node.parent:
            parent = node.parent
            if parent.type in ("if_statement", "conditional_expression") and node.field != "condition":
                self._require(parent.child("condition"), node.field == "alternative")
                return
            if parent.operator in ("&&", "||") and node.field == "right":
                self._require(parent.child("left"), parent.operator == "||")
                return
            if parent.type == "compound_statement":
                for earlier in reversed(parent.children[: parent.children.index(node) + 1]):
                    if earlier.type == "labeled_statement" and earlier.children[0] in self.program.symbol:
                        for use in self.program.symbol[earlier.children[0]].uses:
                            self._avoid(use.parent)
                    if earlier is not node and self._may_leave(earlier):
                        self._take(earlier)
                        return
            elif parent.type == "function_definition":
                for call in self._list_calls(parent):
                    self._avoid(call)
                return
            elif parent.type in ("for_statement", "while_statement", "case_statement", "lambda_expression"):
                return
            node = parent

    def _may_leave(self, statement: Node) -> bool:
        return any(
            node.type in _JUMPS or (node.type == "identifier" and self.program[node] in _EXITS)
            for node in statement.walk()
        )

    def _take(self, statement: Node) -> None:
        """A failure follows, so a passing test takes the way out that this statement has."""
        if statement.type != "if_statement":
            return
        ways = [n for n in statement.children if n.field != "condition" and self._may_leave(n)]
        if len(ways) == 1:
            self._require(statement.child("condition"), ways[0].field == "consequence")
            leaving = [inner for inner in statements(ways[0]) if self._may_leave(inner)]
            if len(leaving) == 1:
                self._take(leaving[0])

    def _require(self, node: Node | None, truth: bool) -> None:
        """In a passing test, the expression has this truth whenever it is evaluated."""
        pending = [node]
        while pending:
            node = pending.pop()
            if node is None or not self._is_new(node := unwrapped(node), truth):
                continue
            if node.operator == ("&&" if truth else "||") or (node.operator in ("|", "+") and not truth):
                pending += node.children
            elif node.type == "conditional_expression":
                pending += [node.child("consequence"), node.child("alternative")]
            elif node.operator == "!":
                self._require(node.child("argument"), not truth)
            elif node.type == "binary_expression":
                self._require_comparison(node, truth)
            elif (known := self._find_truth(node)) is not None:
                if known != truth:
                    self._avoid(node)
            elif node.type == "call_expression":
                self._require_result(node, truth)
            elif node in self.program.symbol:
                self._require_variable(node, truth)

    def _require_comparison(self, node: Node, truth: bool) -> None:
        left, right = node.children[0], node.children[-1]
        must_be_equal = node.operator == ("==" if truth else "!=")
        if must_be_equal or (node.operator == ">" and not truth):
            for tally, zero in ((left, right), (right, left)):
                if self._find_truth(unwrapped(zero)) is False and self._follow_tally(unwrapped(tally)):
                    return
        if must_be_equal:
            self.pairs.append(Pair(left, right, node, truth))
        elif node.operator in ("<", "<=", ">", ">="):
            small = left if node.operator.startswith("<") == truth else right
            if difference := self._find_distance(small):
                self.pairs.append(Pair(difference.children[0], difference.children[-1], node, truth))

    def _find_distance(self, node: Node) -> Node | None:
        """The subtraction in `fabs (a - b)`, which may be divided by a scale."""
        is_absolute = False
        while True:
            node = unwrapped(node)
            if node.operator == "/":
                node = node.children[0]
            elif _ABSOLUTE.fullmatch(self.program[node.child("function")]) and arguments_of(node):
                node, is_absolute = arguments_of(node)[0], True
            else:
                return node if is_absolute and node.operator == "-" and len(node.children) == 2 else None

    def _follow_tally(self, name: Node) -> bool:
        """Whether it counts failed comparisons.  Then those are the checks, and its own 0 must stay."""
        if _COMPARES_MEMORY.fullmatch(self.program[name.child("function")]):
            return True
        symbol = self.program.symbol.get(name)
        if not symbol or not (writes := self._list_writes(symbol)):
            return False
        for operator, value in writes:
            is_verdict = value.operator in _CONDITIONS or self._find_truth(value) is not None
            if operator != "++" and not is_verdict and not (operator != "=" and value.child("function")):
                return False
        before = len(self.pairs)
        self._require_variable(name, False)
        counts = any(operator == "++" and value.enclosing("if_statement") for operator, value in writes)
        if counts or len(self.pairs) > before:
            self._tallies.add(symbol)
        return symbol in self._tallies

    def _require_variable(self, name: Node, truth: bool) -> None:
        symbol = self.program.symbol[name]
        if symbol.kind is SymbolKind.PARAMETER:
            for arguments in self._list_arguments(name):
                self._require(arguments[symbol.name], truth)
            return
        writes = self._list_writes(symbol) if self._is_new(symbol, truth) else []
        if len(writes) > 1 and self._find_truth(writes[0][1]) is (not truth) and writes[0][0] == "=":
            # It starts out as a failure, so its last assignment has to put it right.
            value = writes[-1][1]
            self._require(value, truth)
            branch = value.enclosing("if_statement", "else_clause")
            if len(writes) == 2 and branch and not branch.contains(name):
                self._require(branch.child("condition"), True)
        elif all(operator in (("=", "&=") if truth else ("=", "|=", "+=", "++")) for operator, _ in writes):
            for operator, value in writes:
                if operator == "++":
                    self._avoid(value)
                else:
                    self._require(value, truth)

    def _require_result(self, call: Node, truth: bool) -> None:
        """What is required of every call is required of the function or macro."""
        if self.program[call.child("function")] == "__builtin_expect" and arguments_of(call):
            self._require(arguments_of(call)[0], truth)
        symbol = self.program.callee(call)
        if not symbol:
            return
        self.wanted.add(symbol.name)
        self._required_calls[symbol, truth] += 1
        if symbol.definition and self._required_calls[symbol, truth] == len(symbol.uses):
            is_macro = symbol.definition.start >= self.macros_start
            for node in body_of(symbol.definition) if is_macro else symbol.definition.walk():
                if (
                    node.type == ("expression_statement" if is_macro else "return_statement")
                    and node.children
                ):
                    self._require(node.children[-1], truth)

    def make_checks(self, pair: Pair[Node]) -> list[Check]:
        """The pair's own check, or those at the calls of a helper that compares its parameters."""
        sides = [unwrapped(pair.left), unwrapped(pair.right)]
        if check := self._make_check(pair, sides, {}):
            return [check]
        symbols = [self.program.symbol.get(side) for side in sides]
        if not all(symbol and symbol.kind is SymbolKind.PARAMETER for symbol in symbols):
            return []
        types = {self.program[one.declarations[0].holder.child("type")] for one in symbols if one}
        if len(types) > 1 or pair.comparison.operator not in ("==", "!="):
            # Equal arguments need not pass, as a conversion or a tolerance may depend on their value.
            self._shown.update(self._list_calls(pair.comparison.enclosing("function_definition")))
        checks = (
            self._make_check(pair, [arguments[self.program[side]] for side in sides], arguments)
            for arguments, _ in zip(*map(self._list_arguments, sides), strict=False)
        )
        return [check for check in checks if check]

    def _make_check(self, pair: Pair[Node], sides: list[Node], arguments: dict[str, Node]) -> Check | None:
        program = self.program
        constants = [side for side in sides if all(n.type != "identifier" for n in side.walk())]
        constants = [side for side in constants if self._is_constant(side)]
        if len(constants) == 2:
            return None
        constant = next(iter(constants), None) or next(filter(self._is_constant, reversed(sides)), None)
        if constant is None:
            return None
        expression, operand = (sides[0], pair.left) if constant is sides[1] else (sides[1], pair.right)
        if expression.type == "comma_expression":
            expression = wrapped(expression)
        tolerance = ""
        if pair.comparison.operator not in ("==", "!="):
            whole = pair.comparison
            if any(node.type in ("update_expression", "assignment_expression") for node in whole.walk()):
                return None
            tolerance = (
                program.code[whole.start : operand.start] + VALUE + program.code[operand.end : whole.end]
            )
            tolerance = re.sub(
                r"\w+", lambda w: f"({program[arguments[w[0]]]})" if w[0] in arguments else w[0], tolerance
            )
            tolerance = f"!({tolerance})" if pair.truth else tolerance
        is_shown = not self._shown.isdisjoint(expression.ancestors())
        return Check((expression.start, expression.end), (constant.start, constant.end), tolerance, is_shown)

    def _is_constant(self, top: Node) -> bool:
        """Made of numbers, types, and names that never stand for anything else."""
        unfit = ("string_literal", "null", "subscript_expression", "field_expression", "pointer_expression")
        nodes = list(top.walk())
        if any(node.type in (*unfit, "sizeof_expression", "this", "ERROR") for node in nodes):
            return False
        return all(self._names_constant(node) for node in nodes if node.type == "identifier")

    def _names_constant(self, name: Node) -> bool:
        symbol = self.program.symbol.get(name)
        if not symbol:
            return False
        if not symbol.function:
            self.wanted.add(symbol.name)
        if symbol.kind is SymbolKind.TYPEDEF or not symbol.declarations:
            return symbol.kind is SymbolKind.TYPEDEF or bool(_STANDARD_CONSTANT.fullmatch(symbol.name))
        if symbol.declarations[0].holder.type == "enumerator":
            return True
        writes = self._list_writes(symbol)
        value = symbol.declarations[-1].value
        if (
            symbol.kind is not SymbolKind.VARIABLE
            or value is None
            or len(writes) != 1
            or value.contains(name)
        ):
            return False
        is_passed = any(use.parent.type == "argument_list" for use in symbol.uses)
        is_const = self.program.has_specifier(symbol.declarations[-1].holder, "const", "constexpr")
        if self.program.is_cxx and is_passed and not is_const:
            return False
        return value.type != "initializer_list" and self._is_constant(value)

    def _list_writes(self, symbol: Symbol) -> list[tuple[str, Node]]:
        """The operator and the value of each; none if it may also change in another way."""
        if not symbol.function:
            self.wanted.add(symbol.name)
        writes = [("=", unwrapped(one.value)) for one in symbol.declarations if one.value]
        uses = symbol.uses
        if symbol.function:
            # A macro names the variables of the function that uses it.
            in_macros = self.program.names_in(Node("macros", self.macros_start, len(self.program.code), None))
            uses = uses + [name for name in in_macros if self.program[name] == symbol.name]
        for use in map(wrapped, uses):
            if use.parent.type == "update_expression":
                writes.append((use.parent.operator, use.parent))
            elif use.parent.type == "assignment_expression" and use.field == "left":
                writes.append((use.parent.operator, unwrapped(use.parent.children[-1])))
            elif use.parent.type == "pointer_expression" or use.parent.type.startswith("gnu_asm_output"):
                return []
        return writes

    def _list_calls(self, function: Node | None) -> list[Node]:
        symbol = self.program.functions.get(function) if function else None
        if not symbol:
            return []
        self.wanted.add(symbol.name)
        return self.program.calls(symbol) or []

    def _list_arguments(self, parameter: Node) -> list[dict[str, Node]]:
        """The arguments, by name, of each call of the helper that has this parameter."""
        symbol = self.program.symbol[parameter]
        if not symbol.function or self._list_writes(symbol):
            return []
        names = [self.program[name] for name in self.program.parameters(symbol.function)]
        if symbol.name not in names:
            return []
        calls = [call for call in self._list_calls(symbol.function) if len(arguments_of(call)) >= len(names)]
        test = parameter.enclosing("if_statement", "expression_statement", "return_statement") or parameter
        if test.child("alternative") or not all(test.contains(use) for use in symbol.uses):
            self._shown.update(calls)
        return [dict(zip(names, arguments_of(call), strict=False)) for call in calls]

    def _find_truth(self, node: Node) -> bool | None:
        """That of a whole number; None for anything else."""
        if node.type == "unary_expression" and node.operator == "-":
            node = node.children[0]
        spelling = self.program[node]
        if node.type in LITERALS and (digits := re.fullmatch(r"-?(\d+)[uUlL]*", spelling)):
            return bool(digits[1].strip("0"))
        return _STATUSES.get(spelling)

    def _is_main_macro(self, function: Node) -> bool:
        """Whether it is a macro that only `main` uses, so that it returns the exit status."""
        main = self.program.main
        if function.start < self.macros_start or not main:
            return False
        return all(main.contains(call) for call in self._list_calls(function))

    def _is_new(self, subject: Node | Symbol, truth: bool | None) -> bool:
        is_new = (subject, truth) not in self._seen
        self._seen.add((subject, truth))
        return is_new
