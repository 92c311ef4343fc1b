"""Which statements of a function compute nothing that is used, and which variables are read while unset.

One backward walk over the statements as a draft leaves them.  A set of live variables is a bit mask.
"""

from typing import NamedTuple

from interestingness.source.c.effects import WRITES, escapes, is_automatic, stops, target_of
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, is_too_deep, remembered
from interestingness.source.c.syntax import LOOPS, Node, is_listed, is_statement, statements, unwrapped
from interestingness.source.c.types import declared_type
from reducer.passes.c.editing.draft import Draft

_END = 1
"""The bit that is live wherever the closing brace can be reached."""


class Flow(NamedTuple):
    dead: frozenset[Node]
    """Statements, else clauses, and declarators whose initialiser is dead."""
    unset: frozenset[Node]
    """The declarators of variables that may be read before they are set."""
    falls_off: bool
    inputs: frozenset[Symbol]
    """The variables that are live on entry, or at their declaration."""


def trace_flow(draft: Draft, function: Node, spared: frozenset[Node] | None = frozenset()) -> Flow:
    """What is `spared` is taken to matter; None spares everything."""
    if is_too_deep(draft.program, function):
        return Flow(frozenset(), frozenset(), True, frozenset())
    walker = _Walker(draft, function, spared)
    live = walker.visit(function.child("body"), _END)
    dead = frozenset(node for node, is_dead in walker.dead.items() if is_dead)
    inputs = {symbol for symbol, bit in walker.bits.items() if live & bit} | set(walker.unset.values())
    return Flow(dead, frozenset(walker.unset), bool(live & _END), frozenset(inputs))


@remembered
def original_flow(program: Program, function: Node) -> Flow:
    return trace_flow(Draft(program, {}), function)


@remembered
def tracked(program: Program, function: Node) -> dict[Symbol, int]:
    """The bit of each local scalar that is reached only by its name."""
    symbols = [
        symbol
        for symbol in dict.fromkeys(program.symbol[name] for name in program.names_in(function))
        if symbol.function is function
        and is_automatic(program, symbol)
        and declared_type(program, symbol.declarations[0]).is_scalar
        and not escapes(program, symbol)
    ]
    return {symbol: 2 << index for index, symbol in enumerate(symbols)}


@remembered
def _mentioned(program: Program, node: Node) -> int:
    function = node.enclosing("function_definition")
    return _mask(program, tracked(program, function) if function else {}, program.names_in(node))


def _mask(program: Program, bits: dict[Symbol, int], names: list[Node] | list[Node | Symbol]) -> int:
    mask = 0
    for name in names:
        mask |= bits.get(name if isinstance(name, Symbol) else program.symbol[name], 0)
    return mask


class _Walker:
    def __init__(self, draft: Draft, function: Node, spared: frozenset[Node] | None) -> None:
        self.draft, self.program, self.function, self.spared = draft, draft.program, function, spared
        self.bits = tracked(draft.program, function)
        self.dead: dict[Node, bool] = {}
        """A loop is walked until nothing changes, and the last word on each statement stands."""
        self.unset: dict[Node, Symbol] = {}
        self.at_break = self.at_continue = self.at_cases = 0
        self.in_bodies: dict[Node, int] = {}
        """Where each loop left off: starting afresh would take time exponential in their nesting."""
        self.at_labels: dict[Symbol | None, int] = {}

    def visit(self, node: Node | None, live: int, is_old_self: bool = False) -> int:
        """What is live before the statement, given what is live after it."""
        if node is None:
            return live
        if node in self.draft.plan and not is_old_self:
            pieces = self.draft.plan[node]
            live = 0 if pieces[:1] in (("return ",), ("return;",)) else live
            for piece in reversed(pieces):
                if isinstance(piece, Node) and (is_statement(piece) or piece.type == "declaration"):
                    live = self.visit(piece, live, piece is node)
                elif isinstance(piece, Node) and piece.type in ("pragma", "clause"):
                    live |= self.bounds(piece)
                elif isinstance(piece, Node):
                    live = self.evaluate(piece, live)
                elif isinstance(piece, Symbol):
                    live |= self.bits.get(piece, 0)
            return live
        live = self._visit_original(node, live)
        for pragma in node.pragmas if self.program.directives and not self.dead.get(node) else ():
            live |= self.bounds(pragma)
        return live

    def bounds(self, directive: Node) -> int:
        """What a directive reads: not the variables that it lists."""
        names = self.program.names_in(directive)
        return _mask(self.program, self.bits, [name for name in names if not is_listed(name)])

    def _visit_original(self, node: Node, live: int) -> int:
        match node.type:
            case "expression_statement":
                return self._visit_expression(node, live)
            case "declaration":
                return self._visit_declaration(node, live)
            case "compound_statement" | "else_clause" | "case_statement" | "labeled_statement":
                return self._visit_sequence(node, live)
            case "if_statement":
                branches = node.child("consequence"), node.child("alternative")
                before = self.visit(branches[0], live) | self.visit(branches[1], live)
                is_dead = all(map(self.is_empty, branches)) and self.draft.is_pure(node.child("condition"))
                return live if self.mark(node, is_dead) else self.evaluate(node.child("condition"), before)
            case "switch_statement":
                return self._visit_switch(node, live)
            case "return_statement" | "throw_statement":
                return self.reads(node)
            case "break_statement":
                return self.at_break
            case "continue_statement":
                return self.at_continue
            case "goto_statement":
                return self.at_labels.get(self.program.symbol.get(node.children[-1]), sum(self.bits.values()))
        return self._visit_loop(node, live) if node.type in LOOPS else live | self.reads(node)

    def _visit_sequence(self, node: Node, live: int) -> int:
        inner = node.children[-1:] if node.type in ("else_clause", "labeled_statement") else statements(node)
        for statement in reversed(inner):
            live = self.visit(statement, live)
        if node.type == "case_statement":
            self.at_cases |= live
        elif node.type == "labeled_statement":
            self.at_labels[self.program.symbol.get(node.children[0])] = live
        else:
            self.mark(node, node.parent is not self.function and all(map(self.is_empty, inner)))
        return live

    def _visit_expression(self, node: Node, live: int) -> int:
        expression = node.children[-1] if node.children and node.children[-1].type != "pragma" else None
        if self.mark(node, self.is_idle(expression, live)):
            return live
        return self.evaluate(expression, 0 if stops(self.program, node) else live)

    def _visit_declaration(self, node: Node, live: int) -> int:
        for declarator in reversed(node.all("declarator")):
            names = self.program.names_in(declarator)
            symbol = self.program.symbol[names[0]] if names else None
            if symbol is None or self.draft.is_deleted(declarator):
                continue
            bit = self.bits.get(symbol, 0)
            value = declarator.child("value")
            if declarator in self.draft.plan:
                pieces = self.draft.plan[declarator]
                is_set = bool(value and declarator in pieces) or any("=" in str(piece) for piece in pieces)
                live |= self.reads(declarator) & ~bit
            elif value is not None:
                is_set = True
                is_dead = bool(bit and not live & bit) and node.field is None and self.draft.is_pure(value)
                if not self.mark(declarator, is_dead):
                    live |= self.reads(declarator)
            else:
                is_set = False
                live |= self.reads(declarator) & ~bit
            if live & bit and not is_set and symbol.kind is SymbolKind.VARIABLE:
                self.unset[declarator] = symbol
            live &= ~bit
        return live

    def _visit_switch(self, node: Node, live: int) -> int:
        saved = self.at_break, self.at_cases
        body = node.child("body")
        has_default = body and any(case.child("value") is None for case in body.typed("case_statement"))
        self.at_break, self.at_cases = live, 0 if has_default else live
        self.visit(body, live)
        before = self.evaluate(node.child("condition"), self.at_cases)
        self.at_break, self.at_cases = saved
        return before

    def _visit_loop(self, node: Node, after: int) -> int:
        saved = self.at_break, self.at_continue
        start, condition, update, body = map(node.child, ("initializer", "condition", "update", "body"))
        is_endless = node.type != "for_range_loop" and self.program[condition] in ("", "1", "true")
        in_body, previous = self.in_bodies.get(node, 0), -1
        while in_body != previous:
            previous = in_body
            at_test = self.evaluate(condition, in_body | (0 if is_endless else after))
            self.at_break, self.at_continue = after, self.evaluate(update, at_test)
            in_body |= self.visit(body, self.at_continue)
        self.at_break, self.at_continue = saved
        self.in_bodies[node] = in_body
        is_declaration = start is not None and start.type == "declaration"
        is_idle = self.is_idle(update, after) and (is_declaration or self.is_idle(start, after))
        if self.mark(
            node, not is_endless and is_idle and self.draft.is_pure(condition) and self.is_empty(body)
        ):
            return after
        before = in_body if node.type == "do_statement" else at_test | self.reads(node.child("right"))
        return self.visit(start, before) if is_declaration else self.evaluate(start, before)

    def evaluate(self, expression: Node | None, live: int) -> int:
        if expression is None:
            return live
        if expression not in self.draft.plan:
            if expression.type == "comma_expression":
                return self.evaluate(expression.child("left"), self.evaluate(expression.child("right"), live))
            if expression.operator == "=" and (bit := self.target(expression)):
                return self.evaluate(expression.child("right"), live & ~bit)
        elif self.draft.plan[expression][1:2] == (" = ",) and (bit := self.target(expression)):
            return self.evaluate(expression.child("right"), live & ~bit)
        return live | self.reads(expression)

    def reads(self, node: Node | None) -> int:
        if node is None:
            return 0
        if node in self.draft.plan or node in self.draft.touched or not self.function.contains(node):
            return _mask(self.program, self.bits, list(self.draft.names(node)))
        return _mentioned(self.program, node)

    def target(self, write: Node) -> int:
        target = target_of(write)
        symbol = self.program.symbol.get(unwrapped(target)) if target else None
        return self.bits.get(symbol, 0) if symbol and target not in self.draft.plan else 0

    def is_idle(self, expression: Node | None, live: int) -> bool:
        """Whether it does nothing but set a variable that is not live."""
        if expression and expression.type in WRITES and expression not in self.draft.plan:
            bit = self.target(expression)
            return bool(bit) and not live & bit and self.draft.is_pure(expression.child("right"))
        return self.draft.is_pure(expression)

    def is_empty(self, node: Node | None) -> bool:
        if node is None or self.draft.is_deleted(node):
            return True
        if node.type == "declaration" and all(map(self.draft.is_deleted, node.all("declarator"))):
            return True
        return node not in self.draft.plan and self.dead.get(node, False)

    def mark(self, node: Node, is_dead: bool) -> bool:
        is_spared = self.spared is None or node in self.spared or node in self.draft.plan
        self.dead[node] = is_dead = is_dead and not is_spared
        return is_dead
