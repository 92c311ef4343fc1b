"""Which registers are live where: the one analysis behind unset reads and dead code."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from interestingness.ptx.flow import Item, find_blocks, find_reachable, resolve
from interestingness.ptx.parser import parse
from interestingness.ptx.scopes import Condition, Resolved, find_scopes, name_of
from interestingness.ptx.syntax import Function, Module

_Need = str | tuple[str, Condition]
"""A register that will be read, or one that will be read only if a condition holds."""


class Liveness:
    """Works backwards.  With `prune`, a pure instruction whose results are not live reads nothing."""

    def __init__(self, items: Sequence[Item], results: Iterable[str] = (), prune: bool = False) -> None:
        self.items, self.prune = items, prune
        self.blocks = find_blocks(items)
        self.reachable = find_reachable(self.blocks)
        self.needed: set[int] = set()
        """The indices of the instructions that can be reached and are not pruned."""
        self._entering: list[set[_Need]] = [set() for _ in self.blocks]
        self._entering[-1].update(results)
        self._by_register: dict[str, set[tuple[str, Condition]]] = defaultdict(set)
        self._by_predicate: dict[str, set[tuple[str, Condition]]] = defaultdict(set)
        self._solve()

    def before(self, index: int) -> set[str]:
        """The keys that may be read, from a reachable item on, before they are written."""
        number = bisect_right(self.blocks, index, key=lambda block: block.start) - 1
        start, end, _ = self.blocks[number]
        live = self._entering[number]
        if index != start:
            live = self._leaving(number)
            self._walk(index, end, live)
        return {need if isinstance(need, str) else need[0] for need in live}

    def _leaving(self, number: int) -> set[_Need]:
        return set().union(*[self._entering[each] for each in self.blocks[number].successors])

    def _solve(self) -> None:
        predecessors = defaultdict(list)
        for number in self.reachable:
            for successor in self.blocks[number].successors:
                predecessors[successor].append(number)
        waiting = set(self.reachable)
        heap = [-number for number in reversed(self.reachable)]
        while heap:
            number = -heapq.heappop(heap)
            waiting.remove(number)
            start, end, _ = self.blocks[number]
            live = self._leaving(number)
            self._walk(start, end, live)
            if not live <= self._entering[number]:
                self._entering[number] |= live
                for each in predecessors[number]:
                    if each not in waiting:
                        waiting.add(each)
                        heapq.heappush(heap, -each)

    def _walk(self, start: int, end: int, live: set[_Need]) -> None:
        items, prune, conditional = self.items, self.prune, self._by_register
        for index in range(end - 1, start - 1, -1):
            node = items[index]
            if not isinstance(node, Resolved):
                continue
            _, reads, writes, kills, guard, is_pure, _ = node
            if conditional and not guard:
                self._forget_conditions(writes, live)
            if prune and is_pure and live.isdisjoint(writes) and not (guard and self._may_need(writes, live)):
                continue
            self.needed.add(index)
            if guard:
                self._walk_guarded(node, guard, live)
            else:
                live.difference_update(kills)
                live.update(reads)

    def _walk_guarded(self, node: Resolved, guard: Condition, live: set[_Need]) -> None:
        for key in node.kills:
            live.discard((key, guard))
            if key in live:
                live.remove(key)
                live.add(self._only_if(key, (guard[0], not guard[1])))
        if guard[0] in node.writes or any(key in self._by_predicate for key in node.writes):
            self._forget_conditions(node.writes, live)
        live.update([self._only_if(key, guard) for key in node.reads])
        live.add(guard[0])

    def _only_if(self, key: str, condition: Condition) -> _Need:
        need = key, condition
        self._by_register[key].add(need)
        self._by_predicate[condition[0]].add(need)
        return need

    def _may_need(self, keys: tuple[str, ...], live: set[_Need]) -> bool:
        return any(not live.isdisjoint(self._by_register.get(key, ())) for key in keys)

    def _forget_conditions(self, written: tuple[str, ...], live: set[_Need]) -> None:
        """Make plain each need whose register or predicate is written here."""
        for key in written:
            for index in (self._by_register, self._by_predicate):
                if key in index:
                    for need in index[key] & live:
                        live.remove(need)
                        live.add(need[0])


def find_unset(function: Function, liveness: Liveness) -> set[str]:
    """The keys that a function may read before it sets them."""
    return liveness.before(0) - {parameter.name for parameter in function.parameters}


@lru_cache(maxsize=64)
def unset_reads(module: Module) -> frozenset[str]:
    """`function:register` for each register, or the carry flag, that may be read before it is set."""
    functions = module.definitions.values()
    if len(functions) == 1:
        return _unset_reads(*functions)
    return frozenset().union(*(_unset_reads_in(module.text[each.start : each.end]) for each in functions))


@lru_cache(maxsize=1024)
def _unset_reads_in(text: str) -> frozenset[str]:
    """By its text, since a candidate leaves most functions as they were."""
    return _unset_reads(*parse.__wrapped__(text).functions)


def _unset_reads(function: Function) -> frozenset[str]:
    liveness = Liveness(resolve(function, find_scopes(function)), (each.name for each in function.results))
    return frozenset(f"{function.name}:{name_of(key)}" for key in find_unset(function, liveness))
