"""Dead-code elimination: finds the instructions of a function that have a bearing on its effects."""

from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

from interestingness.ptx.dataflow import Liveness
from interestingness.ptx.flow import Item
from interestingness.ptx.scopes import Resolved

Position = TypeVar("Position", int, float)

_MOST_ROUNDS = 8


def sweep(
    nodes: Mapping[Position, Resolved],
    labels: Mapping[str, int],
    results: Sequence[str],
    pinned: Container[float] = (),
) -> tuple[dict[Position, Resolved], set[str]]:
    """Drop dead values, unreachable code, jumps to the next line and idle loops, but for what is pinned.

    Gives the instructions that stay, and the keys that they may read before writing them.
    """
    kept = {at: node._replace(is_pure=False) if at in pinned else node for at, node in nodes.items()}
    rounds = 0
    while True:
        targets = {target for node in kept.values() if node.targets for target in node.targets}
        placed: dict[float, Item] = {labels[label]: label for label in targets if label in labels}
        placed.update(kept.items())
        order = sorted(placed)
        items = [placed[at] for at in order]
        liveness = Liveness(items, results, prune=True)
        needed = liveness.needed
        rounds += 1
        idle = _find_idle_jumps(items, liveness) if targets and rounds < _MOST_ROUNDS else set()
        idle = {index for index in idle if order[index] not in pinned}
        staying = {order[index] for index in needed - idle}
        kept = {at: node for at, node in kept.items() if at in staying or at in pinned}
        if not idle:
            return kept, liveness.before(0)


def _find_idle_jumps(items: Sequence[Item], liveness: Liveness) -> set[int]:
    """The jumps that skip nothing, and the loops that change nothing."""
    idle: set[int] = set()
    labels = {item: index for index, item in enumerate(items) if isinstance(item, str)}
    following = len(items)
    for index in range(len(items) - 1, -1, -1):
        node = items[index]
        if not isinstance(node, Resolved) or index not in liveness.needed or index in idle:
            continue
        target = labels.get(node.targets[0], -1) if node.targets and len(node.targets) == 1 else -1
        if index < target < following:
            idle.add(index)
        elif 0 <= target < index and _is_idle(range(target, following), labels, liveness):
            idle.update(range(target, following))
        else:
            following = index
    return idle & liveness.needed


def _is_idle(loop: range, labels: Mapping[str, int], liveness: Liveness) -> bool:
    written: set[str] = set()
    ends = False
    for index in loop:
        node = liveness.items[index]
        if isinstance(node, Resolved) and index in liveness.needed:
            stays_inside = node.targets and all(labels.get(target, -1) in loop for target in node.targets)
            if not (node.is_pure or stays_inside):
                return False
            ends = ends or bool(node.targets and node.guard)
            written.update(node.writes)
    return ends and written.isdisjoint(liveness.before(loop.stop))
