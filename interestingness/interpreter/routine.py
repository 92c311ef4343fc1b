"""A function's control-flow graph: its basic blocks, and the order in which to run them."""

from __future__ import annotations

from functools import cached_property

from interestingness.interpreter.journal import Site
from interestingness.interpreter.scope import BindingScope
from interestingness.ptx.syntax import (
    TYPE_SIZES,
    Brace,
    Declaration,
    Function,
    Instruction,
    Label,
    Module,
    Name,
    Variable,
)

ENDS_BLOCK = frozenset(
    {"bra", "brx", "call", "ret", "exit", "trap", "brkpt", "bar", "barrier", "shfl", "vote", "match", "redux"}
)
_NEVER_FALLS_THROUGH = frozenset({"bra", "brx", "ret", "exit", "trap", "brkpt"})


class BasicBlock:
    __slots__ = ("index", "items", "rank", "routine")

    def __init__(self, routine: Routine, index: int) -> None:
        self.routine, self.index = routine, index
        self.items: list[tuple[int, Instruction, BindingScope]] = []
        """Each instruction with its position.  Only the last may be one that `ENDS_BLOCK`."""
        self.rank = -1

    def locate(self, at: int) -> Site:
        function = self.routine.function
        position = self.items[min(at, len(self.items) - 1)][0] if self.items else function.start
        return Site(self.routine.module, function.name, position)

    def ending(self) -> BasicBlock:
        """The last instruction by itself."""
        block = BasicBlock(self.routine, self.index)
        block.items, block.rank = self.items[-1:], self.find_rank()
        return block

    def find_rank(self) -> int:
        if self.rank < 0:
            self.routine.rank_blocks()
        return self.rank


class Routine:
    def __init__(self, module: Module, function: Function) -> None:
        self.module, self.function = module, function
        self.widths: dict[str, int] = {}
        """Of each register that a translation has looked up."""
        self.locals: list[tuple[str, Variable]] = []
        self.statics: dict[str, Variable] = {}
        self.tables: dict[str, list[str]] = {}
        self.blocks = [BasicBlock(self, 0)]
        scope = BindingScope(None, self.widths)
        for variable in (*function.results, *function.parameters):
            scope.declare(variable)
        self.parameters = [scope.bind(variable.name) for variable in function.parameters]
        self.results = [scope.bind(variable.name) for variable in function.results]
        self.parameter_keys = [binding.key for binding in self.parameters]
        self._cut(scope)

    def _cut(self, scope: BindingScope) -> None:
        blocks, items, label = self.blocks, self.blocks[0].items, ""
        for start, _, node in self.function.body or ():
            if type(node) is Instruction:
                items.append((start, node, scope))
                if node.opcode in ENDS_BLOCK:
                    blocks.append(BasicBlock(self, len(blocks)))
                    items = blocks[-1].items
            elif type(node) is Declaration:
                for variable in node.variables:
                    scope.declare(variable)
                    if variable.space == "local":
                        self.locals.append((scope.key(variable.name, variable), variable))
                    elif variable.space not in ("reg", "param"):
                        self.statics[scope.key(variable.name, variable)] = variable
            elif type(node) is Label:
                if items:
                    blocks.append(BasicBlock(self, len(blocks)))
                    items = blocks[-1].items
                label = node.name
                scope.labels[label] = len(blocks) - 1
            elif type(node) is Brace:
                scope = BindingScope(scope, self.widths) if node.opens else scope.parent or scope
            elif node.name == "branchtargets":  # type: ignore[union-attr]
                self.tables[label] = [name.strip() for name in node.arguments.split(",")]  # type: ignore[union-attr]
        items.append((self.function.end - 1, Instruction("ret", (), ()), scope))
        blocks.append(BasicBlock(self, len(blocks)))

    @staticmethod
    def align(variable: Variable) -> int:
        return min(variable.align or TYPE_SIZES.get(variable.type, 8) * variable.vector, 1 << 12)

    def branch_targets(self, instruction: Instruction, scope: BindingScope) -> list[int | None]:
        last = instruction.operands[-1] if instruction.operands else None
        name = last.name if isinstance(last, Name) else ""
        return [
            scope.find_label(each)
            for each in (self.tables.get(name, []) if instruction.opcode == "brx" else [name])
        ]

    @cached_property
    def successors(self) -> list[list[int]]:
        successors = []
        for block in self.blocks[:-1]:
            _, last, scope = block.items[-1]
            targets = self.branch_targets(last, scope) if last.opcode in ("bra", "brx") else []
            if last.guard or last.opcode not in _NEVER_FALLS_THROUGH:
                targets.append(block.index + 1)
            successors.append([target for target in targets if target is not None])
        return successors

    @cached_property
    def predecessors(self) -> list[list[int]]:
        predecessors: list[list[int]] = [[] for _ in self.successors]
        for index, targets in enumerate(self.successors):
            for target in targets:
                predecessors[target].append(index)
        return predecessors

    @cached_property
    def can_leave(self) -> set[int]:
        """The blocks from which some path leads to a return, an exit or a call."""
        leaving = ("ret", "exit", "trap", "brkpt", "call")
        return self._reach_back(
            [each.index for each in self.blocks[:-1] if each.items[-1][1].opcode in leaving], set()
        )

    def _reach_back(self, pending: list[int], found: set[int]) -> set[int]:
        while pending:
            if (index := pending.pop()) not in found:
                found.add(index)
                pending += self.predecessors[index]
        return found

    def rank_blocks(self) -> None:
        """Put each block after those that lead to it, and a loop's exits after all of the loop.

        Lanes then meet again as early as they can if the strand of least rank always runs first.
        """
        order = _postorder(self.successors)
        places = {index: place for place, index in enumerate(order)}
        loops = [0] * len(self.successors)
        for head in order:
            if tails := [
                each for each in self.predecessors[head] if places.get(each, len(order)) <= places[head]
            ]:
                for index in self._reach_back(tails, {head}):
                    loops[index] |= 1 << head
        if any(loops):
            order = _postorder(
                [
                    sorted(targets, key=lambda target: (loops[target] & own).bit_count()) if own else targets
                    for targets, own in zip(self.successors, loops, strict=True)
                ]
            )
        for rank, index in enumerate(reversed(order)):
            self.blocks[index].rank = rank


def _postorder(successors: list[list[int]]) -> list[int]:
    order, seen, stack = [], {0}, [(0, iter(successors[0]))]
    while stack:
        for target in stack[-1][1]:
            if target not in seen:
                seen.add(target)
                stack.append((target, iter(successors[target])))
                break
        else:
            order.append(stack.pop()[0])
    return order
