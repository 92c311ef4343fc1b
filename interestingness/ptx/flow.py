"""A function's control flow."""

from collections.abc import Sequence
from typing import NamedTuple

from interestingness.ptx.scopes import Resolved, Scope
from interestingness.ptx.syntax import Function, Instruction, Label

Item = Resolved | str | None
"""An instruction, the key of a label, or a statement that does nothing."""


class BlockSpan(NamedTuple):
    start: int
    end: int
    successors: tuple[int, ...]


def resolve(function: Function, scopes: Sequence[Scope]) -> list[Item]:
    """An item for each statement of the body."""
    return [
        scope.node(node)
        if isinstance(node, Instruction)
        else (scope.label(node.name) if isinstance(node, Label) else None)
        for (_, _, node), scope in zip(function.body or (), scopes, strict=False)
    ]


def find_blocks(items: Sequence[Item]) -> list[BlockSpan]:
    """The basic blocks in order.  The last is empty, and is reached by running off the end."""
    starts, labels = [0], {}
    for index, item in enumerate(items):
        if isinstance(item, str):
            if starts[-1] != index:
                starts.append(index)
            labels[item] = len(starts) - 1
        elif item and item.targets is not None:
            starts.append(index + 1)
    if starts[-1] != len(items):
        starts.append(len(items))
    blocks = []
    for number, end in enumerate(starts[1:], 1):
        last, successors = items[end - 1], [number]
        if isinstance(last, Resolved) and last.targets is not None:
            successors = successors if last.guard else []
            successors += [labels[target] for target in last.targets if target in labels]
        blocks.append(BlockSpan(starts[number - 1], end, tuple(successors)))
    return [*blocks, BlockSpan(len(items), len(items), ())]


def find_reachable(blocks: Sequence[BlockSpan]) -> list[int]:
    """The numbers of the blocks that the entry leads to, in order."""
    seen, stack = {0}, [0]
    while stack:
        for successor in blocks[stack.pop()].successors:
            if successor not in seen:
                seen.add(successor)
                stack.append(successor)
    return sorted(seen)
