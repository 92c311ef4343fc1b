"""Keeps a stretch of one function with its branches, loops and guards, entered with the values seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from interestingness.ptx import effects
from interestingness.ptx.dataflow import Liveness
from interestingness.ptx.flow import Item
from interestingness.ptx.parser import parse_instruction
from interestingness.ptx.scopes import CARRY, Resolved, name_of
from interestingness.ptx.syntax import Instruction, Name, Opaque
from reducer.engine.edit import Change, Edit, Subject, apply
from reducer.passes.ptx import registers
from reducer.passes.ptx.excerpt import ExcerptInput, Feed, KernelExcerpt, kind_of
from reducer.passes.ptx.path import PathStep, PathValue, Uniformity
from reducer.passes.ptx.program import PtxProgram, RoutineBody
from reducer.passes.ptx.run import KernelRun, observe

_END, _ENTRY = "$END", "$ENTRY"
_SHORT = 40
_MOST_FUNCTIONS = 4
_COLLECTIVES = frozenset({"activemask", "bar", "barrier", "match", "redux", "shfl", "vote"})
_THREAD_NUMBERS = frozenset({"%tid", "%laneid"})


def keep_region(subject: Subject) -> Iterator[Edit]:
    """For the failing thread alone."""
    return _list_regions(subject, for_many=False)


def keep_region_of_warps(subject: Subject) -> Iterator[Edit]:
    """For its neighbours too: the bug may need them, or strike one that hands the value on."""
    return _list_regions(subject, for_many=True)


def _list_regions(subject: Subject, for_many: bool) -> Iterator[Edit]:
    run = observe(subject)
    if not run or (for_many and len(run.neighbours) == 1):
        return
    ran: dict[RoutineBody, set[int]] = {}
    for step in run.path(run.thread):
        ran.setdefault(step.routine, set()).add(step.index)
    busiest = sorted(ran, key=lambda routine: -len(ran[routine]))[:_MOST_FUNCTIONS]
    for parts in (8, 4, 2, 1):
        for routine in busiest:
            indices = sorted(ran[routine])
            is_short = len(indices) <= _SHORT
            if is_short and parts != 2:
                continue
            spans = _list_ends(routine, indices) if is_short else list(_list_spans(indices, parts))
            for span in _rank(routine, spans, set(subject.operations)):
                region = _Region(run, routine, span, for_many, Feed.COMPACT if is_short else Feed.FAITHFUL)
                if excerpt := region.build():
                    yield (Change(0, len(subject.text), _swept(excerpt.render(run.program))),)


def _rank(routine: RoutineBody, spans: list[range], operations: set[str]) -> list[range]:
    """Those with most of the bug's operations first, and not those with none."""

    def count(span: range) -> int:
        nodes = (routine.nodes[index] for index in span if index in routine.nodes)
        return len(operations.intersection(node.instruction.mnemonic for node in nodes))

    return sorted(filter(count, spans), key=count, reverse=True) if operations else spans


def _list_spans(ran: list[int], parts: int) -> Iterator[range]:
    size = -(-len(ran) // parts)
    for start in dict.fromkeys([*range(0, len(ran) - size, size // 2), len(ran) - size]):
        yield range(ran[start], ran[start + size - 1] + 1)


def _list_ends(routine: RoutineBody, ran: list[int]) -> list[range]:
    """From any block to the end, and from the start to any block; the shortest first."""
    starts = [block.start for block in routine.liveness.blocks if ran[0] < block.start <= ran[-1]]
    spans = [range(ran[0], start) for start in starts] + [range(start, ran[-1] + 1) for start in starts]
    return sorted([*spans, range(ran[0], ran[-1] + 1)], key=len)


def _swept(text: str) -> str:
    (routine,) = PtxProgram(text).routines
    return apply(text, map(routine.erase, routine.idle))


class _Region:
    """Loads give what they first gave, stored values become outputs, and every way out leads to the end."""

    def __init__(self, run: KernelRun, routine: RoutineBody, span: range, for_many: bool, feed: Feed) -> None:
        self.routine, self.span, self.for_many = routine, span, for_many
        self.state, self.first_steps, self.entry = self._find_entry(run.path(run.thread))
        self.histories = [histories[routine] for histories in run.histories] if for_many else []
        self.keeps_thread_numbers = for_many and run.neighbours[0] == 0 and run.launch.block[1:] == (1, 1)
        self.excerpt = KernelExcerpt(feed, len(self.histories) or 1)
        self.names: dict[str, str] = {}
        self.stored: list[str] = []
        self.exits = {span.stop}

    def build(self) -> KernelExcerpt | None:
        routine, excerpt = self.routine, self.excerpt
        jumps_in = any(index in routine.nodes for index in range(self.span.start, self.entry))
        if jumps_in:
            excerpt.body.append(parse_instruction(f"bra {_ENTRY};"))
        try:
            for index in self.span:
                if jumps_in and index == self.entry:
                    excerpt.body.append(f"{_ENTRY}:")
                excerpt.body += self._copy(index)
        except LookupError:
            return None
        excerpt.body.append(f"{_END}:")
        nodes = (routine.nodes[index] for index in self.span if index in routine.nodes)
        written = {key for node in nodes for key in node.writes}
        live = set().union(*map(routine.liveness.before, self.exits)) & written
        outputs = [name for key, name in self.names.items() if key in live]
        excerpt.outputs = list(dict.fromkeys(outputs + self.stored))
        return excerpt if excerpt.outputs and self._feed() else None

    def _find_entry(self, steps: Sequence[PathStep]) -> tuple[dict[str, PathValue], dict[int, PathStep], int]:
        inside = [step for step in steps if step.routine is self.routine and step.index in self.span]
        state: dict[str, PathValue] = {}
        for step in steps:
            if step is inside[0]:
                break
            if step.frame == inside[0].frame:
                state.update(step.outputs)
        return state, {step.index: step for step in reversed(inside) if step.outputs}, inside[0].index

    def _feed(self) -> bool:
        """Give each register that is read before it is set the value that it had on entry."""
        excerpt = self.excerpt
        entering = Liveness(list(map(_as_item, excerpt.body)), excerpt.outputs).before(0)
        keys = {name: key for key, name in self.names.items()}
        states = [history.before(self.span) for history in self.histories]
        for name in excerpt.widths:
            if name in entering and name not in excerpt.inputs:
                key = keys.get(name, "")
                seen = [state(key) for state in states]
                excerpt.inputs[name] = _as_input(self.state.get(key), seen, Uniformity.CONSTANT)
        return CARRY not in entering

    def _copy(self, index: int) -> Iterator[Instruction | str]:
        item = self.routine.items[index]
        if isinstance(item, str):
            yield f"$L{index}:"
        if not isinstance(item, Resolved):
            return
        instruction, rename = item.instruction, partial(self._name, index)
        guard = instruction.guard and Name(rename(instruction.guard.name), instruction.guard.sign)
        if item.targets is not None:
            yield Instruction("bra", (), (Name(self._find_target(item, guard)),), guard)
        elif self._can_keep(index):
            yield effects.rewire(instruction, rename, rename)
        else:
            yield from self._stand_in(index, item, guard)

    def _can_keep(self, index: int) -> bool:
        instruction = self.routine.instruction(index)
        others = {name for name in effects.reads(instruction) if not self.routine.type_of(index, name)}
        return (
            (
                instruction.opcode in effects.ARITHMETIC
                or (self.for_many and instruction.opcode in _COLLECTIVES)
            )
            and (not others or (self.keeps_thread_numbers and others <= _THREAD_NUMBERS))
            and not any(isinstance(operand, Opaque) for operand in instruction.operands)
        )

    def _stand_in(self, index: int, node: Resolved, guard: Name | None) -> Iterator[Instruction]:
        routine, excerpt, step = self.routine, self.excerpt, self.first_steps.get(index)
        if not node.is_pure or node.instruction.opcode == "st":
            read = [name for each in node.instruction.operands[1:] for name in effects.names(each)]
            for name in filter(lambda name: routine.type_of(index, name), read):
                self.stored.append(excerpt.register(self._width(index, name)))
                yield self._move(self.stored[-1], self._name(index, name), guard)
        for key in filter(lambda key: routine.type_of(index, name_of(key)), node.writes):
            source = excerpt.register(self._width(index, name_of(key)))
            seen = [history.first_written(index, key) for history in self.histories]
            excerpt.inputs[source] = _as_input(
                step.outputs.get(key) if step else None, seen, Uniformity.VARYING
            )
            yield self._move(self._name(index, name_of(key)), source, guard)

    def _find_target(self, jump: Resolved, guard: Name | None) -> str:
        target = self.routine.labels.get(jump.targets[0], -1) if jump.targets else -1
        if target in self.span:
            return f"$L{target}"
        if target >= 0:
            self.exits.add(target)
        if guard:
            self.stored.append(guard.name)
        return _END

    def _move(self, target: str, source: str, guard: Name | None) -> Instruction:
        return replace(registers.move(target, source, kind_of(self.excerpt.widths[target])), guard=guard)

    def _width(self, index: int, name: str) -> int:
        return registers.width(self.routine.type_of(index, name) or "b128")

    def _name(self, index: int, name: str) -> str:
        """Raises LookupError for a register of a width that no excerpt has."""
        key = self.routine.scopes[index].key(name)
        if key not in self.names and name != effects.SINK and name not in _THREAD_NUMBERS:
            self.names[key] = self.excerpt.register(self._width(index, name))
        return self.names.get(key, name)


def _as_input(value: PathValue | None, seen: list[int | None], otherwise: Uniformity) -> ExcerptInput:
    """`value` is the failing thread's.  It stands in for any other thread that saw none."""
    own = (value.bits or 0) if value else 0
    bits = tuple(own if each is None else each for each in seen) or (own,)
    return ExcerptInput(
        bits, Uniformity.VARYING if len(set(bits)) > 1 else value.uniformity if value else otherwise
    )


def _as_item(line: Instruction | str) -> Item:
    if isinstance(line, str):
        return line.removesuffix(":")
    reads, writes = tuple(effects.reads(replace(line, guard=None))), tuple(effects.writes(line))
    if effects.reads_carry(line):
        reads += (CARRY,)
    if effects.writes_carry(line):
        writes += (CARRY,)
    guard = (line.guard.name, not line.guard.sign) if line.guard else None
    return Resolved(line, reads, writes, writes, guard, False, reads if line.opcode == "bra" else None)
