"""Keeps a few instructions that the failing thread ran, as straight-line code that stores their results.

Every kept step sees the values that it saw before, so a bug that needs particular values stays.  Sixteen
windows cover a whole run, and the one that still fails holds the first wrong value.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.scopes import CARRY
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.ptx import registers
from reducer.passes.ptx.excerpt import ExcerptInput, Feed, KernelExcerpt
from reducer.passes.ptx.path import PathStep, PathValue, Uniformity, find_slice
from reducer.passes.ptx.run import KernelRun, observe

_SMALL = 16
"""So few steps that every window and cone is worth a test."""
_MOST_WINDOWS = 48
_MOST_CONES = 600


class _Graph:
    """The steps that some values depend on."""

    def __init__(self, run: KernelRun, steps: Sequence[PathStep], roots: Sequence[PathValue]) -> None:
        self.run, self.steps = run, steps
        self.order = find_slice(steps, roots)
        self.users: dict[tuple[int, str], set[int]] = defaultdict(set)
        """A value that leaves the graph has -1 among its users."""
        for number in self.order:
            for value in steps[number].inputs.values():
                self.users[value[:2]].add(number)
        for root in roots:
            self.users[root[:2]].add(-1)

    def feeds(self) -> tuple[Feed, ...]:
        small = len(self.order) <= _SMALL
        return (Feed.COMPACT, Feed.FAITHFUL) if small else (Feed.FAITHFUL, Feed.HIDDEN)

    def windows(self) -> Iterator[Sequence[int]]:
        """Overlapping runs of steps, the shortest first."""
        count, widest = len(self.order), len(self.run.program.places)
        is_small = count <= _SMALL
        if count <= _SMALL // 2:
            size = 1
        elif is_small:
            size = 2
        else:
            size = max(6, min(count // 8 + 1, widest // 4))
        while size < min(count, widest):
            starts = dict.fromkeys([*range(0, count - size, 1 if is_small else size // 2), count - size])
            yield from self._rank([self.order[start : start + size] for start in starts])[:_MOST_WINDOWS]
            size += max(size // 2, 1) if is_small else size
        if 0 < count < widest:
            yield self.order

    def cones(self) -> Iterator[Sequence[int]]:
        """Each step with the nearest of those that feed it, which may lie far back."""
        operations = self.run.subject.operations
        tips = [each for each in self.order if not operations or self._mnemonic(each) in operations]
        for depth in (1, 2, 3) if len(self.order) <= _SMALL else (2, 4):
            cones = self._rank([self._cone(tip, depth) for tip in tips[:_MOST_CONES]])
            if len(cones) <= 2 * _SMALL:
                yield from cones

    def gaps(self) -> Iterator[Sequence[int]]:
        """All steps but one, and but those that only it needs."""
        for left_out in self.order if len(self.order) <= 2 * _SMALL else ():
            kept = {-1}
            for number in reversed(self.order):
                outputs = self.steps[number].outputs.values()
                if number != left_out and any(kept & self.users[value[:2]] for value in outputs):
                    kept.add(number)
            yield sorted(kept - {-1})

    def list_edits(self, choices: Iterable[Sequence[int]]) -> Iterator[Edit]:
        chosen = []
        first, second = self.feeds()
        for numbers in choices:
            chosen.append(numbers)
            yield from self.build(numbers, first)
        for numbers in chosen:
            yield from self.build(numbers, second)

    def build(
        self, numbers: Sequence[int], feed: Feed, fixed: Collection[tuple[int, str]] = ()
    ) -> Iterator[Edit]:
        """`fixed` inputs become constants."""
        excerpt, inside = KernelExcerpt(feed), self._with_carries(numbers)
        names: dict[tuple[int, str], str] = {}
        for number in sorted(inside):
            step = self.steps[number]
            instruction, read = replace(step.instruction, guard=None), {}
            for name, value in step.inputs.items():
                is_constant = value[:2] in fixed or (
                    value.uniformity is Uniformity.CONSTANT and feed is not Feed.HIDDEN
                )
                if is_constant and value.step not in inside:
                    instruction = registers.with_constant(instruction, name, value.bits or 0)
                if name in effects.reads(instruction):
                    if value[:2] not in names:
                        names[value[:2]] = excerpt.register(value.width)
                        uniformity = Uniformity.CONSTANT if is_constant else value.uniformity
                        excerpt.inputs[names[value[:2]]] = ExcerptInput((value.bits or 0,), uniformity)
                    read[name] = names[value[:2]]
            results = [value for value in step.outputs.values() if value.name != CARRY]
            names.update({value[:2]: excerpt.register(value.width) for value in results})
            written = {effects.SINK: effects.SINK} | {value.name: names[value[:2]] for value in results}
            excerpt.body.append(effects.rewire(instruction, read.__getitem__, written.__getitem__))
            leaving = [value for value in results if self.users[value[:2]] - inside]
            is_used = any(self.users[value[:2]] for value in step.outputs.values())
            excerpt.outputs += [names[value[:2]] for value in (leaving if is_used else results)]
        if excerpt.outputs:
            yield (Change(0, len(self.run.program.text), excerpt.render(self.run.program)),)

    def _with_carries(self, numbers: Iterable[int]) -> set[int]:
        inside = set(numbers)
        for number in list(inside):
            while carry := self.steps[number].inputs.get(CARRY):
                inside.add(number := carry.step)
        return inside

    def _cone(self, tip: int, depth: int) -> list[int]:
        cone = {tip}
        for _ in range(depth):
            feeding = {value.step for number in cone for value in self.steps[number].inputs.values()}
            cone |= {number for number in feeding if self.steps[number].computes}
        return sorted(cone)

    def _mnemonic(self, number: int) -> str:
        return self.steps[number].instruction.mnemonic

    def _rank(self, choices: list[Sequence[int]]) -> list[Sequence[int]]:
        """Keep those that hold all the operations of the bug that the whole graph holds."""
        wanted = set(self.run.subject.operations).intersection(map(self._mnemonic, self.order))
        return [numbers for numbers in choices if wanted <= set(map(self._mnemonic, numbers))]


def _graph_wrong_value(subject: Subject, rank: int) -> Iterator[_Graph]:
    """What the first wrong store of the first, second ... failing thread depends on."""
    if run := observe(subject):
        for thread in list(run.wrong)[rank : rank + 1]:
            for store in list(run.wrong_stores(thread))[:1]:
                stored = [name for each in store.instruction.operands[1:] for name in effects.names(each)]
                roots = [store.inputs[name] for name in stored if name in store.inputs]
                yield _Graph(run, run.path(thread), roots)


def _graph_all_values(subject: Subject) -> Iterator[_Graph]:
    """What any branch, address or store of the failing thread depends on."""
    if run := observe(subject):
        steps = run.path(run.thread)
        roots = [value for step in steps if not (step.computes or step.is_copy) for value in step.needs]
        yield _Graph(run, steps, roots + [step.guard for step in steps if step.computes and step.guard])


def keep_part_of_slice(subject: Subject) -> Iterator[Edit]:
    for graph in _graph_wrong_value(subject, 0):
        cones = graph.cones() if subject.operations and len(graph.order) > _SMALL else ()
        yield from graph.list_edits(each for choices in (cones, graph.windows()) for each in choices)


def keep_part_of_second_slice(subject: Subject) -> Iterator[Edit]:
    """The first failing thread may only have been handed a wrong value."""
    for graph in _graph_wrong_value(subject, 1):
        yield from graph.list_edits(graph.windows())


def keep_part_of_path(subject: Subject) -> Iterator[Edit]:
    for graph in _graph_all_values(subject):
        yield from graph.list_edits(graph.windows())


def keep_cone(subject: Subject) -> Iterator[Edit]:
    for graph in _graph_all_values(subject):
        yield from graph.list_edits(each for choices in (graph.cones(), graph.gaps()) for each in choices)


def fix_input(subject: Subject) -> Iterator[Edit]:
    """Turn one input of a small kernel into a constant."""
    for graph in _graph_all_values(subject):
        if len(graph.order) <= _SMALL:
            values = [value for number in graph.order for value in graph.steps[number].inputs.values()]
            inputs = [value[:2] for value in values if value.uniformity and value.step not in graph.order]
            for each in dict.fromkeys(inputs):
                yield from graph.build(graph.order, Feed.COMPACT, {each})
