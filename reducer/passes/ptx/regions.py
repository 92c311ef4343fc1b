"""Keeps a stretch of one function with its branches, loops and guards, entered as the failing thread did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.dataflow import Liveness
from interestingness.ptx.flow import Item
from interestingness.ptx.parser import parse_instruction
from interestingness.ptx.scopes import CARRY, Node, name_of
from interestingness.ptx.syntax import Instruction, Name, Opaque
from reducer.passes.edit import Change, Edit, Subject, apply
from reducer.passes.ptx import registers
from reducer.passes.ptx.excerpt import Excerpt, Feed, kind_of
from reducer.passes.ptx.path import Origin, Step, Value
from reducer.passes.ptx.program import Program, Routine
from reducer.passes.ptx.run import observe

_END = "$END"
_SHORTEST = 8
_MOST_FUNCTIONS = 4


def keep_region(subject: Subject) -> Iterator[Edit]:
    run = observe(subject)
    if not run:
        return
    steps = run.path(run.thread)
    ran: dict[Routine, set[int]] = {}
    for step in steps:
        ran.setdefault(step.routine, set()).add(step.index)
    busiest = sorted(ran, key=lambda routine: -len(ran[routine]))[:_MOST_FUNCTIONS]
    for parts in (8, 4, 2, 1):
        for routine in busiest:
            for span in _list_spans(sorted(ran[routine]), parts):
                mnemonics = {routine.instruction(index).mnemonic for index in span if index in ran[routine]}
                is_suspect = not subject.operations or not mnemonics.isdisjoint(subject.operations)
                if is_suspect and (excerpt := _Region(routine, span, steps).build()):
                    yield (Change(0, len(subject.text), _swept(excerpt.render(run.program))),)


def _list_spans(ran: list[int], parts: int) -> Iterator[range]:
    size = -(-len(ran) // parts)
    if size >= _SHORTEST or parts == 1:
        for start in dict.fromkeys([*range(0, len(ran) - size, size // 2 or 1), len(ran) - size]):
            yield range(ran[start], ran[start + size - 1] + 1)


def _swept(text: str) -> str:
    (routine,) = Program(text).routines
    return apply(text, map(routine.erase, routine.idle))


class _Region:
    """Loads give what they first gave, stored values become outputs, and every way out leads to the end."""

    def __init__(self, routine: Routine, span: range, steps: Sequence[Step]) -> None:
        self.routine, self.span, self.steps = routine, span, steps
        self.excerpt = Excerpt(Feed.FAITHFUL)
        self.names: dict[str, str] = {}
        self.stored: list[str] = []
        self.exits = {span.stop}

    def build(self) -> Excerpt | None:
        routine, excerpt = self.routine, self.excerpt
        first = next(
            n for n, step in enumerate(self.steps) if step.routine is routine and step.index in self.span
        )
        frame = self.steps[first].frame
        state = {
            key: value
            for step in self.steps[:first]
            if step.frame == frame
            for key, value in step.outputs.items()
        }
        seen = {
            step.index: step for step in reversed(self.steps[first:]) if step.frame == frame and step.outputs
        }
        entry = self.steps[first].index
        if entry != self.span.start:
            excerpt.body.append(parse_instruction("bra $ENTRY;"))
        try:
            for index in self.span:
                excerpt.body += ["$ENTRY:"] * (index == entry != self.span.start)
                excerpt.body += self._copy(index, seen.get(index))
        except LookupError:
            return None
        excerpt.body.append(f"{_END}:")
        written = {
            key for index in self.span if index in routine.nodes for key in routine.nodes[index].writes
        }
        live = set().union(*map(routine.liveness.before, self.exits)) & written
        outputs = [name for key, name in self.names.items() if key in live]
        excerpt.outputs = [
            name for name in dict.fromkeys(outputs + self.stored) if name not in excerpt.inputs
        ]
        return excerpt if excerpt.outputs and self._feed(state) else None

    def _feed(self, state: dict[str, Value]) -> bool:
        """Give each register that is read before it is set the value that it had on entry."""
        excerpt = self.excerpt
        entering = Liveness(list(map(_as_item, excerpt.body)), excerpt.outputs).before(0)
        keys = {name: key for key, name in self.names.items()}
        for name in excerpt.widths:
            if name in entering and name not in excerpt.inputs:
                value = state.get(keys.get(name, ""))
                excerpt.inputs[name] = (value.bits or 0, value.origin) if value else (0, Origin.CONSTANT)
        return CARRY not in entering

    def _copy(self, index: int, step: Step | None) -> Iterator[Instruction | str]:
        item = self.routine.items[index]
        if isinstance(item, str):
            yield f"$L{index}:"
        if not isinstance(item, Node):
            return
        instruction = item.instruction
        guard = instruction.guard and Name(self._name(index, instruction.guard.name), instruction.guard.sign)
        is_local = all(self.routine.type_of(index, name) for name in effects.reads(instruction))
        is_plain = not any(isinstance(operand, Opaque) for operand in instruction.operands)
        if item.targets is not None:
            yield Instruction("bra", (), (Name(self._find_target(item, guard)),), guard)
        elif instruction.opcode in effects.ARITHMETIC and is_local and is_plain:
            yield effects.rewire(instruction, *[lambda name: self._name(index, name)] * 2)
        else:
            if not item.is_pure or instruction.opcode == "st":
                read = [name for each in instruction.operands[1:] for name in effects.names(each)]
                for name in filter(lambda name: self.routine.type_of(index, name), read):
                    self.stored.append(self.excerpt.register(self._width(index, name)))
                    yield self._move(self.stored[-1], self._name(index, name), guard)
            for key in filter(lambda key: self.routine.type_of(index, name_of(key)), item.writes):
                value = step.outputs.get(key) if step else None
                source = self.excerpt.register(self._width(index, name_of(key)))
                self.excerpt.inputs[source] = (
                    (value.bits or 0, value.origin) if value else (0, Origin.VARYING)
                )
                yield self._move(self._name(index, name_of(key)), source, guard)

    def _find_target(self, jump: Node, guard: Name | None) -> str:
        target = self.routine.labels.get(jump.targets[0], -1) if jump.targets else -1
        if target in self.span:
            return f"$L{target}"
        self.exits.update([target] * (target >= 0))
        self.stored += [guard.name] if guard else []
        return _END

    def _move(self, target: str, source: str, guard: Name | None) -> Instruction:
        return replace(registers.move(target, source, kind_of(self.excerpt.widths[target])), guard=guard)

    def _width(self, index: int, name: str) -> int:
        return registers.width(self.routine.type_of(index, name) or "b128")

    def _name(self, index: int, name: str) -> str:
        """Raises LookupError for a register of a width that no excerpt has."""
        key = self.routine.scopes[index].key(name)
        if key not in self.names and name != effects.SINK:
            self.names[key] = self.excerpt.register(self._width(index, name))
        return self.names.get(key, name)


def _as_item(line: Instruction | str) -> Item:
    if isinstance(line, str):
        return line.removesuffix(":")
    reads = (*effects.reads(replace(line, guard=None)), *[CARRY] * effects.reads_carry(line))
    writes = (*effects.writes(line), *[CARRY] * effects.writes_carry(line))
    guard = (line.guard.name, not line.guard.sign) if line.guard else None
    return Node(line, reads, writes, writes, guard, False, reads if line.opcode == "bra" else None)
