"""One thread's run as a graph of values: calls are inlined, and copies and stored values seen through."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from interestingness.interpreter.trace import Trace
from interestingness.ptx import effects
from interestingness.ptx.scopes import CARRY, Resolved
from interestingness.ptx.syntax import TYPE_SIZES, Address, Group, Instruction, Name, Opaque
from reducer.passes.ptx import registers
from reducer.passes.ptx.program import PtxProgram, RoutineBody

LONGEST = 40_000
_UNIFORM_REGISTERS = frozenset({"%ctaid", "%nctaid", "%ntid"})


class Uniformity(IntEnum):
    """What the JIT can tell of a value.  It picks other instructions for each."""

    CONSTANT = 0
    UNIFORM = 1
    VARYING = 2


class PathValue(NamedTuple):
    step: int
    """The step that made it.  With `name`, this tells values apart."""
    name: str
    width: int
    bits: int | None
    uniformity: Uniformity

    def hidden(self) -> "PathValue":
        return (
            self._replace(uniformity=Uniformity.VARYING) if self.uniformity is Uniformity.CONSTANT else self
        )


@dataclass(slots=True)
class PathStep:
    routine: RoutineBody
    index: int
    frame: int
    inputs: dict[str, PathValue] = field(default_factory=dict)
    """By name; also the carry flag, and what a load finds.  Without the guard."""
    guard: PathValue | None = None
    outputs: dict[str, PathValue] = field(default_factory=dict)
    """By key.  A copy gives its source's value."""
    computes: bool = False
    """Whether it does arithmetic that could stand in any kernel."""
    is_copy: bool = False
    address: int | None = None

    @property
    def instruction(self) -> Instruction:
        return self.routine.instruction(self.index)

    @property
    def needs(self) -> list[PathValue]:
        return [*self.inputs.values(), self.guard] if self.guard else list(self.inputs.values())


@dataclass
class _Frame:
    routine: RoutineBody
    number: int
    caller: Resolved | None = None
    next: int = 0
    values: dict[str, PathValue] = field(default_factory=dict)


def build_path(program: PtxProgram, trace: Trace, thread: int) -> list[PathStep]:
    """An instruction whose guard is false is a step too, with nothing but its guard."""
    builder, places, addresses = _PathBuilder(), program.places, trace.addresses.get(thread, {})
    for number, (place, written) in enumerate(trace.steps.get(thread, [])[:LONGEST]):
        if place in places:
            builder.take(*places[place], written, addresses.get(number))
    return builder.steps


def find_slice(steps: Sequence[PathStep], roots: Iterable[PathValue]) -> list[int]:
    """The steps that compute what the roots depend on, in order."""
    seen = {root.step for root in roots}
    stack = list(seen)
    while stack:
        for value in steps[stack.pop()].needs:
            if value.step not in seen:
                seen.add(value.step)
                stack.append(value.step)
    return sorted(number for number in seen if steps[number].computes)


def access_size(instruction: Instruction) -> int:
    kind, vector = instruction.suffixes[-1], {"v2", "v4", "v8"}.intersection(instruction.suffixes)
    return TYPE_SIZES.get(kind, 4) * (int(vector.pop()[1]) if vector else 1)


class _PathBuilder:
    def __init__(self) -> None:
        self.steps: list[PathStep] = []
        self.frames: list[_Frame] = []
        self.memory: dict[int, PathValue] = {}
        self.call: Resolved | None = None

    def take(
        self, routine: RoutineBody, index: int, written: Sequence[int | None], address: int | None
    ) -> None:
        frame = self._enter(routine, index)
        self._walk_to(frame, index)
        node, scope = routine.nodes[index], routine.scopes[index]
        instruction = node.instruction
        step = PathStep(routine, index, frame.number, address=address)
        step.guard = frame.values.get(node.guard[0]) if node.guard else None
        step.inputs = {key.partition("@")[0]: frame.values[key] for key in node.reads if key in frame.values}
        if address is not None and instruction.opcode != "st" and address in self.memory:
            step.inputs[""] = self.memory[address]
        names = [name for name in effects.writes(instruction) if scope.register(name)]
        step.computes = len(names) == len(written) and None not in written and _is_portable(step, names)
        source = _find_source(step) if len(names) == 1 else None
        uniformity = _find_uniformity(step)
        for name, bits in zip(names, written, strict=False):
            width = registers.width(routine.type_of(index, name) or "b128")
            value = PathValue(len(self.steps), name, width, bits, uniformity)
            step.is_copy = source is not None and (source.width, source.bits) == (width, bits)
            step.outputs[scope.key(name)] = source if source and step.is_copy else value
        if step.is_copy or (registers.copied(instruction) and uniformity is Uniformity.CONSTANT):
            step.computes = False
        if CARRY in node.writes:
            step.outputs[CARRY] = PathValue(
                len(self.steps), CARRY, 0, 0 if step.computes else None, uniformity
            )
        self._store(step, frame, node)
        frame.values.update(step.outputs)
        self.steps.append(step)
        jumps = node.targets and len(node.targets) == 1
        frame.next = routine.labels.get(node.targets[0], 0) if node.targets and jumps else index + 1
        self.call = node if instruction.opcode == "call" else None
        if instruction.opcode == "ret" and len(self.frames) > 1:
            self._leave()

    def _enter(self, routine: RoutineBody, index: int) -> _Frame:
        if self.call and (routine is not self.frames[-1].routine or index == next(iter(routine.nodes))):
            callee = _Frame(routine, len(self.steps), self.call)
            arguments = [each for each in effects.sources(self.call.instruction) if isinstance(each, Group)]
            given = arguments[0].items if arguments else ()
            for parameter, argument in zip(routine.function.parameters, given, strict=False):
                if value := self.steps[-1].inputs.get(str(argument)):
                    callee.values[parameter.name] = value.hidden()
            self.steps[-1].is_copy = True
            self.frames.append(callee)
        while len(self.frames) > 1 and self.frames[-1].routine is not routine:
            self._leave()
        if not self.frames or self.frames[-1].routine is not routine:
            self.frames.append(_Frame(routine, len(self.steps)))
        return self.frames[-1]

    def _leave(self) -> None:
        callee = self.frames.pop()
        for key, result in zip(
            callee.caller.writes if callee.caller else (), callee.routine.results, strict=False
        ):
            if result in callee.values:
                self.frames[-1].values[key] = callee.values[result].hidden()

    def _walk_to(self, frame: _Frame, index: int) -> None:
        """Pass the labels, and the instructions with a false guard, that lie before the next step."""
        for passed in range(frame.next, index):
            item = frame.routine.items[passed]
            if isinstance(item, str):
                for key in _find_merged(frame.routine).get(item, ()):
                    if key in frame.values:
                        frame.values[key] = frame.values[key].hidden()
            elif item and item.guard:
                self.steps.append(
                    PathStep(frame.routine, passed, frame.number, guard=frame.values.get(item.guard[0]))
                )
                frame.values.update(
                    {key: frame.values[key].hidden() for key in item.writes if key in frame.values}
                )

    def _store(self, step: PathStep, frame: _Frame, node: Resolved) -> None:
        match node.instruction:
            case Instruction("st", _, (Address(_, offset), Name(name))) if name in step.inputs:
                if node.writes and not offset:
                    frame.values[node.writes[0]] = step.inputs[name]
                    step.is_copy = True
                elif step.address is not None:
                    for byte in range(access_size(node.instruction)):
                        self.memory[step.address + byte] = step.inputs[name].hidden()
            case Instruction("st") if step.address is not None:
                self.memory.pop(step.address, None)


def _find_source(step: PathStep) -> PathValue | None:
    """The value that a move or a load may only be passing on."""
    instruction = step.instruction
    if instruction.opcode == "ld" and "param" not in instruction.suffixes:
        return step.inputs.get("")
    if instruction.opcode == "ld" or registers.copied(instruction):
        return next(iter(step.inputs.values()), None)
    return None


def _is_portable(step: PathStep, written: list[str]) -> bool:
    instruction = step.instruction
    if instruction.opcode not in effects.ARITHMETIC or any(
        isinstance(each, Opaque) for each in instruction.operands
    ):
        return False
    read = [name for operand in effects.sources(instruction) for name in effects.names(operand)]
    kinds = [step.routine.type_of(step.index, name) for name in (*read, *written)]
    if effects.reads_carry(instruction):
        read.append(CARRY)
    values = [step.inputs.get(name) for name in read]
    fit = all(kind and registers.width(kind) in (1, 16, 32, 64) for kind in kinds)
    return fit and all(value and value.bits is not None for value in values)


def _find_uniformity(step: PathStep) -> Uniformity:
    instruction = step.instruction
    if step.computes:
        uniformity = max((value.uniformity for value in step.inputs.values()), default=Uniformity.CONSTANT)
        return max(uniformity, step.guard.uniformity) if step.guard else uniformity
    if instruction.opcode == "ld" and "param" in instruction.suffixes and step.routine.function.is_kernel:
        return Uniformity.VARYING if step.inputs else Uniformity.UNIFORM
    return (
        Uniformity.VARYING
        if _UNIFORM_REGISTERS.isdisjoint(effects.reads(instruction))
        else Uniformity.UNIFORM
    )


@lru_cache(maxsize=16)
def _find_merged(routine: RoutineBody) -> dict[str, set[str]]:
    """For each label, the registers whose value there depends on the way taken, and so is no constant."""
    spans: dict[str, tuple[int, int]] = {}
    for index, label in _find_jumps(routine):
        at, following = routine.labels[label], routine.items[index + 1 : index + 2]
        low, high = spans.get(label, (at, at))
        # The jump that ends a `then` part brings that part with it.
        start = spans.get(following[0], (index,))[0] if following and isinstance(following[0], str) else index
        spans[label] = min(low, start, index), max(high, index)
    changing = {key for key, writers in routine.writers.items() if len(writers) > 1}
    writes = [
        changing.intersection(item.writes) if isinstance(item, Resolved) else () for item in routine.items
    ]
    return {label: set().union(*writes[low:high][:500]) for label, (low, high) in spans.items()}


def _find_jumps(routine: RoutineBody) -> Iterator[tuple[int, str]]:
    for index, node in routine.nodes.items():
        yield from ((index, label) for label in node.targets or () if label in routine.labels)
