"""A program as it would be after some of its nodes were replaced."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from interestingness.source.c.effects import is_pure
from interestingness.source.c.names import Symbol
from interestingness.source.c.program import Program
from interestingness.source.c.syntax import Node

Piece = str | Node | Symbol
"""New text that names nothing, a node that is kept or moved, or a new use of a symbol."""
Pieces = tuple[Piece, ...]
Plan = Mapping[Node, Pieces]
"""What takes the place of each node: nothing deletes it.  A node among its own pieces is its old self."""
_EFFECT = re.compile(r"=|\w \(")
"""An assignment or a call, in new text."""


def deletion(*nodes: Node) -> dict[Node, Pieces]:
    return dict.fromkeys(nodes, ())


class Draft:
    def __init__(self, program: Program, plan: Plan) -> None:
        self.program = program
        self.plan = dict(plan)
        self.touched: dict[Node, set[Node]] = defaultdict(set)
        """For each node, its children that are replaced or hold a replacement."""
        self.gone: set[Node] = set()
        """The names that are no longer in the text."""
        self.named: set[Symbol] = set()
        """The symbols that have new uses."""
        foreign = {
            piece
            for node, pieces in plan.items()
            for piece in pieces
            if isinstance(piece, Node) and not node.contains(piece)
        }
        self.has_moves = not all(is_pure(program, piece) for piece in foreign)
        """Whether something with side effects was moved, so that a pure expression may no longer be so."""
        self.lifted = {piece for piece in foreign if plan.get(piece) == ()}
        """The pieces that are deleted only from their old place."""
        self.moved = {name for piece in foreign for name in program.names_in(piece)}
        """The names that outlive whatever happens to their old place."""
        for node in plan:
            self._touch(node)
        outermost = [node for node in plan if not any(above in plan for above in node.ancestors())]
        for node in outermost:
            self.gone.update(program.names_in(node))
        for node in outermost:
            for name in self.names(node) if plan[node] else ():
                if isinstance(name, Symbol):
                    self.named.add(name)
                else:
                    self.gone.discard(name)
        self.lost = set(self.gone)
        """The names that have gone since this set was last cleared."""

    def names(self, node: Node) -> Iterator[Node | Symbol]:
        """The names that would be in the node's place."""
        stack: list[tuple[Node, bool]] = [(node, False)]
        while stack:
            node, is_old_self = stack.pop()
            if node in self.plan and not is_old_self:
                pieces = self.plan[node]
                yield from (piece for piece in pieces if isinstance(piece, Symbol))
                stack += (
                    (piece, piece is node or piece in self.lifted)
                    for piece in pieces
                    if isinstance(piece, Node)
                )
            elif node in self.touched:
                stack += ((child, False) for child in node.children)
            else:
                yield from self.program.names_in(node)

    def replace(self, node: Node, *pieces: Piece) -> None:
        """The pieces may hold no name that the node did not hold."""
        before = set(self.names(node))
        self.plan[node] = pieces
        self._touch(node)
        lost = {name for name in before.difference(self.names(node)) if isinstance(name, Node)} - self.moved
        self.gone |= lost
        self.lost |= lost

    def is_deleted(self, node: Node) -> bool:
        return self.plan.get(node) == ()

    def is_pure(self, node: Node | None) -> bool:
        if node is None:
            return True
        pieces = self.plan.get(node, (node,))
        if (self.has_moves and node in self.touched) or any(
            isinstance(piece, str) and _EFFECT.search(piece) for piece in pieces
        ):
            return False
        return all(is_pure(self.program, piece) for piece in pieces if isinstance(piece, Node))

    def holds(self, node: Node) -> bool:
        """Whether the node would still be there, in its place or among the pieces of a node around it."""
        if self.is_deleted(node):
            return False
        for above in node.ancestors():
            pieces = self.plan.get(above, (above,))
            if not any(isinstance(piece, Node) and piece.contains(node) for piece in pieces):
                return False
        return True

    def _touch(self, node: Node) -> None:
        while node.parent is not node and node not in self.touched[node.parent]:
            self.touched[node.parent].add(node)
            node = node.parent
