"""Golden checks in Fortran, found by working back from the places where the test fails."""

import re
from collections import Counter

from tree_sitter import Node

from interestingness.core.case import Case, Language
from interestingness.source import tree
from interestingness.source.check import VALUE, Check, Pair
from interestingness.source.directives.forms import flatten, is_fixed
from interestingness.source.fortran.usage import child_of

_HIDDEN = re.compile(r""""[^"\n]*"|'[^'\n]*'|!.*|#.*""")
_CONTINUATION = re.compile(r"&[ \t\r]*\n\s*&?")
_BOUNDARY = re.compile(r"\n[ \t]*+(?:(end[ \t]*(?:function.*|subroutine.*)?)|contains)[ \t\r]*$", re.M)
_HEADING = re.compile(r"\n[^\n=]*?\b(?:function|subroutine)[ \t]+\w")
_UNITS = ("program", "function", "subroutine", "module_procedure", "module", "submodule")
_BRANCHES = ("if_statement", "elseif_clause", "else_clause")
_RELATIONS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}
_CONVERSIONS = ("int", "real", "dble")


def find(case: Case) -> list[Check]:
    """Parse only the procedures that mention a failure, and then those that the search turns out to need."""
    # On free form, `flatten` would take four times as long as all the rest.
    code = flatten(case) if is_fixed(case) else case.text
    code = _HIDDEN.sub(_hide, code.encode("ascii", errors="replace").decode().lower())
    code = _CONTINUATION.sub(_hide, code)
    words = {"stop", "abort", "exit"}
    while True:
        excerpt = _drop_procedures(code, words)
        search = _Search(excerpt)
        checks = [check for pair in search.pairs for check in search.make_checks(pair)]
        words |= search.wanted
        if not search.wanted or _drop_procedures(code, words) == excerpt:
            return checks


def _hide(found: re.Match[str]) -> str:
    hidden = found[0]
    return hidden[0] + "0" * (len(hidden) - 2) + hidden[0] if hidden[0] in "\"'" else " " * len(hidden)


def _drop_procedures(code: str, words: set[str]) -> str:
    """Blank each procedure that holds no other, and none of the words."""
    pieces, start = [], 0
    for boundary in _BOUNDARY.finditer(code):
        piece, start = code[start : boundary.end()], boundary.end()
        if boundary[1] and not any(word in piece for word in words):
            heading = _HEADING.search(piece)
            if heading and not piece[: heading.start()].strip():
                piece = "\n".ljust(len(piece))
        pieces.append(piece)
    return "".join([*pieces, code[start:], "\n"])


class _Search:
    def __init__(self, code: str) -> None:
        self.code, self.root = code, tree.parse(code, Language.FORTRAN)
        self.pairs: list[Pair[Node]] = []
        self.wanted: set[str] = set()
        """The names whose declarations and uses must all be in the excerpt."""
        self._seen: set[tuple[Node, bool | None]] = set()
        self._mentions: dict[str, list[Node]] = {}
        self._tallies: set[str] = set()
        self._required_calls: Counter[tuple[str, bool]] = Counter()
        self._shown: set[Node] = set()
        """The calls of helpers that do more with an argument than check it."""
        for word in ("stop", "errorstop", "abort", "exit"):
            for node in self._find(word):
                self._start_at(node)

    def _start_at(self, node: Node) -> None:
        statement = node if node.type == "stop_statement" else node.parent
        if statement and statement.type in ("stop_statement", "subroutine_call"):
            operands = _list_operands(statement) if node != statement else statement.named_children
            if self._spell(statement).startswith("error") or self._spell(node) == "abort":
                self._avoid(statement)
            elif operands:
                self._require(operands[0], False)

    def _avoid(self, node: Node) -> None:
        """A passing test never gets here.  So what keeps it away must hold."""
        if not self._is_new(node, None):
            return
        while parent := node.parent:
            if parent.type in (*_BRANCHES, *_UNITS, "do_loop") and node.type not in _BRANCHES[1:]:
                earlier: Node | None = node
                while earlier := earlier and earlier.prev_named_sibling:
                    if self._may_leave(earlier):
                        self._take(earlier)
                        return
            if parent.type == "else_clause":
                before = parent.prev_named_sibling
                last = before if before and before.type == "elseif_clause" else parent.parent
                self._require(_condition_of(last), True)
            elif parent.type in _BRANCHES:
                self._require(_condition_of(parent), False)
            elif parent.type == "subroutine":
                for call in self._list_calls(parent):
                    self._avoid(call)
            if parent.type in (*_BRANCHES, *_UNITS, "do_loop", "case_statement", "type_statement"):
                return
            node = parent

    def _may_leave(self, statement: Node) -> bool:
        return any(
            not self._spell(node).startswith("continue")
            for node in tree.walk(statement, "keyword_statement", "stop_statement")
        )

    def _take(self, statement: Node) -> None:
        """A failure follows, so a passing test takes the way out that this statement has."""
        if statement.type == "if_statement":
            ways = [child for child in statement.named_children if self._may_leave(child)]
            if len(ways) == 1 and ways[0].type != "elseif_clause":
                self._require(_condition_of(statement), ways[0].type != "else_clause")
                self._take(ways[0])

    def _require(self, node: Node | None, truth: bool) -> None:
        """In a passing test, the expression has this truth whenever it is evaluated.  0 counts as false."""
        if node is None or not self._is_new(node := _unwrap(node), truth):
            return
        operator = self._operator(node)
        if operator == (".and." if truth else ".or.") or (operator == "+" and not truth):
            for operand in node.named_children:
                self._require(operand, truth)
        elif operator == ".not.":
            self._require(node.named_children[0], not truth)
        elif node.type == "relational_expression":
            self._require_comparison(node, truth)
        elif self._find_truth(node) is (not truth):
            self._avoid(node)
        elif node.type == "identifier":
            self._require_variable(node, truth)
        elif node.type == "call_expression":
            self._require_result(node, truth)

    def _require_comparison(self, node: Node, truth: bool) -> None:
        left, right, operator = node.named_children[0], node.named_children[-1], self._operator(node)
        must_be_equal = operator == ("==" if truth else "/=")
        if must_be_equal or (operator == ">" and not truth):
            for tally, zero in ((left, right), (right, left)):
                if self._find_truth(zero) is False and self._follow_tally(_unwrap(tally)):
                    return
        if must_be_equal:
            self.pairs.append(Pair(left, right, node, truth))
        elif operator in ("<", "<=", ">", ">="):
            small = left if operator.startswith("<") == truth else right
            if difference := self._find_distance(small):
                self.pairs.append(
                    Pair(difference.named_children[0], difference.named_children[-1], node, truth)
                )

    def _find_distance(self, node: Node) -> Node | None:
        """The subtraction in `abs (a - b)`, which may be divided by a scale."""
        is_absolute = False
        while True:
            node = _unwrap(node)
            if self._operator(node) == "/":
                node = node.named_children[0]
            elif self._callee(node) in ("abs", "dabs", "iabs") and _list_operands(node):
                node, is_absolute = _list_operands(node)[0], True
            else:
                is_difference = node.type == "math_expression" and self._operator(node) == "-"
                return node if is_absolute and is_difference else None

    def _follow_tally(self, name: Node) -> bool:
        """Whether it counts failed comparisons.  Then those are the checks, and its own 0 must stay."""
        if name.type != "identifier":
            return self._callee(name) == "count"
        counts = False
        for value in self._list_values(name):
            for term in value.named_children if self._operator(value) == "+" else [value]:
                if self._callee(term) == "count":
                    counts = True
                elif self._spell(term) == self._spell(name):
                    counts = counts or tree.enclosing(term, "if_statement") is not None
                elif self._find_truth(term) is None:
                    return False
        before = len(self.pairs)
        self._require_variable(name, False)
        if counts or len(self.pairs) > before:
            self._tallies.add(self._spell(name))
        return self._spell(name) in self._tallies

    def _require_variable(self, name: Node, truth: bool) -> None:
        for arguments in self._list_arguments(name):
            self._require(arguments[self._spell(name)], truth)
        values = self._list_values(name)
        if len(values) > 1 and self._find_truth(values[0]) is (not truth):
            # It starts out as a failure, so its last assignment has to put it right.
            branch = tree.enclosing(values[-1], *_BRANCHES)
            if len(values) == 2 and branch and not tree.contains(branch, name):
                self._require(_condition_of(branch), True)
            values = values[-1:]
        for value in values:
            self._require(value, truth)

    def _require_result(self, call: Node, truth: bool) -> None:
        """What is required of every call is required of the function."""
        self.wanted.add(self._callee(call))
        self._required_calls[self._callee(call), truth] += 1
        for mention in self._find(self._callee(call)):
            heading = mention.parent
            if heading and heading.type == "function_statement" and (function := heading.parent):
                if self._required_calls[self._callee(call), truth] != len(self._list_calls(function)):
                    return
                result = child_of(child_of(heading, "function_result"), "identifier") or mention
                for value in self._list_values(result):
                    if tree.contains(function, value):
                        self._require(value, truth)

    def make_checks(self, pair: Pair[Node]) -> list[Check]:
        """The pair's own check, or those at the calls of a helper that compares its arguments."""
        sides = [_unwrap(pair.left), _unwrap(pair.right)]
        if check := self._make_check(pair, sides, {}):
            return [check]
        checks = (
            self._make_check(pair, [arguments[self._spell(side)] for side in sides], arguments)
            for arguments, _ in zip(*map(self._list_arguments, sides), strict=False)
        )
        return [check for check in checks if check]

    def _make_check(self, pair: Pair[Node], sides: list[Node], arguments: dict[str, Node]) -> Check | None:
        constants = [side for side in sides if not any(tree.walk(side, "identifier"))]
        if len(constants) == 2:
            return None
        constant = next((side for side in constants or sides[::-1] if self._find_type(side)), None)
        statement = self._find_statement(sides[0])
        if constant is None or statement is None:
            return None
        expression, operand = (sides[0], pair.left) if constant == sides[1] else (sides[1], pair.right)
        tolerance = ""
        if self._operator(pair.comparison) not in ("==", "/="):
            start, end = pair.comparison.byte_range
            tolerance = self.code[start : operand.start_byte] + VALUE + self.code[operand.end_byte : end]
            tolerance = re.sub(
                r"\w+",
                lambda w: f"({self._spell(arguments[w[0]])})" if w[0] in arguments else w[0],
                tolerance,
            )
            tolerance = f".not. ({tolerance})" if pair.truth else tolerance
        # In a helper, equal arguments need not pass, as the tolerance may depend on their value.
        is_shown = bool(arguments and tolerance) or not self._shown.isdisjoint(tree.ancestors(expression))
        is_integer = self._find_type(constant) == "integer"
        return Check(
            expression.byte_range, constant.byte_range, tolerance, is_shown, statement.start_byte, is_integer
        )

    def _find_statement(self, node: Node) -> Node | None:
        """The one that evaluates it, if a call that records can be put before that."""
        statement = tree.enclosing(node, *_BRANCHES, "assignment_statement", "subroutine_call")
        if not statement or statement.type in _BRANCHES[1:]:
            return None
        line = self.code.rfind("\n", 0, statement.start_byte) + 1
        if self.code[line : statement.start_byte].rpartition(";")[2].strip():
            return None
        unit = tree.enclosing(statement, *_UNITS)
        qualifiers = tree.walk(unit.named_children[0], "procedure_qualifier") if unit else ()
        return None if any(self._spell(one) in ("pure", "elemental") for one in qualifiers) else statement

    def _find_type(self, node: Node) -> str | None:
        """`integer` or `real` for a constant; None for anything else."""
        if node.type == "number_literal":
            return "real" if re.match(r"[-+]?\d*[.edq]", self._spell(node)) else "integer"
        if node.type == "identifier":
            values = self._list_values(node)
            if len(values) != 1 or not values[0].parent or values[0].parent.type == "assignment_statement":
                return None
            return self._find_type(values[0]) if values[0].end_byte < node.start_byte else None
        if self._callee(node) in _CONVERSIONS and (operands := _list_operands(node)):
            is_constant = self._find_type(operands[0])
            if is_constant or self._spell(operands[0])[:2] in ("z'", 'z"'):
                return "integer" if self._callee(node) == "int" else "real"
        if node.type in ("unary_expression", "math_expression", "parenthesized_expression"):
            types = {self._find_type(child) for child in node.named_children}
            return None if None in types else "real" if "real" in types else "integer"
        return None

    def _list_values(self, name: Node) -> list[Node]:
        """What the variable is initialised with or assigned; nothing if a call or a loop may set it."""
        scope, values = self._find_scope(name), []
        for mention in self._find(self._spell(name)):
            parent = mention.parent
            if not parent or not tree.contains(scope, mention):
                continue
            is_first = parent.named_children[:1] == [mention]
            if is_first and parent.type in (
                "assignment_statement",
                "init_declarator",
                "parameter_assignment",
            ):
                values.append(parent.named_children[-1])
            elif (is_first and parent.type == "loop_control_expression") or parent.type == "input_item_list":
                return []
            elif parent.type == "argument_list" and (call := parent.parent):
                is_parameter = bool(values) and "parameter" in self._spell(_declaration_of(values[0]))
                if call.type == "subroutine_call" and self._callee(call) != "exit" and not is_parameter:
                    return []
        return values

    def _find_scope(self, name: Node) -> Node:
        """The procedure or main program that declares it, or else the file."""
        for mention in self._find(self._spell(name)):
            declaration = mention.parent
            if declaration and declaration.type == "init_declarator":
                declaration = declaration.parent
            unit = declaration.parent if declaration and declaration.type == "variable_declaration" else None
            if unit and tree.contains(unit, name) and unit.type != "module":
                if any(child.type == "internal_procedures" for child in unit.named_children):
                    self.wanted.add(self._spell(name))
                return unit
        self.wanted.add(self._spell(name))
        return self.root

    def _list_calls(self, procedure: Node) -> list[Node]:
        name = self._spell(procedure.named_children[0].child_by_field_name("name"))
        self.wanted.add(name)
        parents = (mention.parent for mention in self._find(name)) if name else ()
        return [call for call in parents if call and self._callee(call) == name]

    def _list_arguments(self, dummy: Node) -> list[dict[str, Node]]:
        """The arguments, by name, of each call of the helper that has this dummy argument."""
        helper = tree.enclosing(dummy, "subroutine", "function")
        listed = helper.named_children[0].child_by_field_name("parameters") if helper else None
        names = [self._spell(name) for name in listed.named_children] if listed else []
        if not helper or self._spell(dummy) not in names or self._list_values(dummy):
            return []
        calls = self._list_calls(helper)
        test = tree.enclosing(dummy, "if_statement", "assignment_statement") or dummy
        uses = [use for use in self._find(self._spell(dummy)) if tree.contains(helper, use)]
        # Two mentions are in the heading and the declaration.
        if sum(not tree.contains(test, use) for use in uses) > 2 or any(tree.walk(test, *_BRANCHES[1:])):
            self._shown.update(calls)
        return [
            dict(zip(names, operands, strict=True))
            for operands in map(_list_operands, calls)
            if len(operands) == len(names) and all(one.type != "keyword_argument" for one in operands)
        ]

    def _find(self, word: str) -> list[Node]:
        """The smallest named node round each mention of the word.  This is quicker than a walk."""
        if word not in self._mentions:
            spans = (
                found.span()
                for found in re.finditer(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})", self.code)
            )
            nodes = (self.root.named_descendant_for_byte_range(*span) for span in spans)
            self._mentions[word] = [node for node in nodes if node]
        return self._mentions[word]

    def _find_truth(self, node: Node) -> bool | None:
        """That of a logical constant or a whole number; None for anything else."""
        if node.type == "boolean_literal":
            return self._spell(node).startswith(".true.")
        return bool(self._spell(node).strip("0")) if self._spell(node).isdecimal() else None

    def _operator(self, node: Node) -> str:
        spelling = self._spell(node.child_by_field_name("operator"))
        return _RELATIONS.get(spelling, spelling)

    def _callee(self, node: Node) -> str:
        return (
            self._spell(node.named_children[0]) if node.type in ("call_expression", "subroutine_call") else ""
        )

    def _spell(self, node: Node | None) -> str:
        return tree.text_of(node, self.code).strip() if node else ""

    def _is_new(self, node: Node, truth: bool | None) -> bool:
        is_new = (node, truth) not in self._seen
        self._seen.add((node, truth))
        return is_new


def _unwrap(node: Node) -> Node:
    while node.type == "parenthesized_expression" and node.named_child_count == 1:
        node = node.named_children[0]
    return node


def _condition_of(branch: Node | None) -> Node | None:
    children = branch.named_children[:2] if branch else []
    return next((child for child in children if child.type == "parenthesized_expression"), None)


def _declaration_of(value: Node) -> Node | None:
    return tree.enclosing(value, "variable_declaration", "parameter_statement")


def _list_operands(call: Node) -> list[Node]:
    arguments = call.named_children[-1]
    return arguments.named_children if arguments.type == "argument_list" else []
