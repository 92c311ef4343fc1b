"""Collects changes to one function's instructions, and makes an edit of them that reads no unset register."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from interestingness.ptx import effects
from interestingness.ptx.scopes import Resolved, name_of
from interestingness.ptx.syntax import Instruction, Name, Number, Variable
from reducer.engine.edit import Change, Edit
from reducer.passes.ptx import registers
from reducer.passes.ptx.program import RoutineBody
from reducer.passes.ptx.sweep import sweep

_MOST_REPAIRS = 4
_LOOK_BACK = 64


class PtxDraft:
    """Invariant: the edit that `finish` gives adds no read of an unset register.

    Code that the edit leaves dead goes with it.  Code that was dead before stays: the bug may lie there, and
    there is a pass for it.
    """

    def __init__(self, routine: RoutineBody, results: tuple[str, ...] | None = None) -> None:
        self.routine = routine
        self.results = routine.results if results is None else results
        self.replaced: dict[int, tuple[Instruction, ...]] = {}
        self.declared: list[Variable] = []
        self.kept: dict[float, Resolved] = {}
        """What `finish` left, by index.  Further instructions at one index have a fraction added."""

    def replace(self, index: int, *instructions: Instruction) -> "PtxDraft":
        self.replaced[index] = instructions
        return self

    def delete(self, indices: Iterable[int]) -> "PtxDraft":
        self.replaced.update(dict.fromkeys(indices, ()))
        return self

    def declare(self, name: str, kind: str) -> None:
        """Add a register, whose name must be new."""
        self.declared.append(Variable(name, "reg", kind))

    def current(self, index: int) -> tuple[Instruction, ...]:
        return self.replaced.get(index, (self.routine.instruction(index),))

    def decide(self, index: int, carried_out: bool) -> "PtxDraft":
        """Settle an instruction's guard."""
        unguarded = replace(self.routine.instruction(index), guard=None)
        return self.replace(index, unguarded) if carried_out else self.replace(index)

    def assign(self, index: int, target: str, source: Name | Number) -> "PtxDraft":
        """Make an instruction a move, and let the readers of its target read the source instead."""
        routine, original = self.routine, self.routine.instruction(index)
        if not registers.copied(original) or original.operands[1] != source:
            move = registers.move(target, source, routine.type_of(index, target) or "b32")
            self.replace(index, replace(move, guard=original.guard))
        if source == Name(target):
            return self.replace(index)
        for reader in () if original.guard else self._find_readers(index, target, source):
            if self._sees_alike(index, reader, target) and self._sees_alike(index, reader, str(source)):
                self.replace(reader, *(_substitute(each, target, source) for each in self.current(reader)))
        return self

    def finish(self, gently: bool = False, must_go: Iterable[int] = ()) -> Edit:
        """The edit, or an empty one if it cannot be made valid.  `gently` leaves all dead code.

        A deleted definition that is still read is replaced, or else put back unless it `must_go`.
        """
        routine = self.routine
        allowed = routine.unset | {parameter.name for parameter in routine.function.parameters}
        allowed |= set(routine.results) - set(self.results)
        for attempt in range(_MOST_REPAIRS):
            nodes = self._resolve()
            pinned = nodes if gently else routine.idle - self.replaced.keys()
            self.kept, entering = sweep(nodes, routine.labels, self.results, pinned)
            if entering <= allowed:
                return tuple(self._spell()) if self.replaced.keys() >= set(must_go) else ()
            self._repair(entering - allowed, max(attempt, 1) if must_go else attempt)
        return ()

    def _resolve(self) -> dict[float, Resolved]:
        nodes: dict[float, Resolved] = dict(self.routine.nodes.items())
        for variable in self.declared:
            self.routine.scopes[-1].declare(variable)
        for index, instructions in self.replaced.items():
            del nodes[index]
            for number, instruction in enumerate(instructions):
                nodes[index + number / len(instructions)] = self.routine.scopes[index].node(instruction)
        return nodes

    def _spell(self) -> Iterator[Change]:
        routine = self.routine
        if self.declared:
            opening = routine.function.body_start + 1
            yield routine.unit.change(opening, opening, "".join(f"\n\t{each};" for each in self.declared))
        for index, node in routine.nodes.items():
            if index not in self.replaced:
                if index not in self.kept:
                    yield routine.erase(index)
                continue
            new = self.replaced[index]
            staying = [each for number, each in enumerate(new) if index + number / len(new) in self.kept]
            if staying != [node.instruction]:
                yield (
                    routine.change(index, "\n\t".join(map(str, staying))) if staying else routine.erase(index)
                )

    def _repair(self, unset: set[str], attempt: int) -> None:
        """Put a stand-in where a needed definition was deleted; at the last, put the definition back."""
        routine = self.routine
        for index in [index for index, instructions in self.replaced.items() if not instructions]:
            node = routine.nodes[index]
            if unset.isdisjoint(node.writes):
                continue
            if node.instruction.opcode == "call":
                for reader in {each for key in node.writes for each in routine.readers.get(name_of(key), ())}:
                    if not set(node.writes).isdisjoint(routine.nodes[reader].reads):
                        stand_ins = [self._stand_in(reader, key, 1) for key in routine.nodes[reader].writes]
                        self.replace(reader, *filter(None, stand_ins))
                continue
            stand_ins = [self._stand_in(index, key, attempt) for key in node.writes if key in unset]
            if all(stand_ins) and attempt < _MOST_REPAIRS - 2:
                self.replace(index, *filter(None, stand_ins))
            else:
                del self.replaced[index]

    def _stand_in(self, index: int, key: str, attempt: int) -> Instruction | None:
        """A copy of a nearby register is best, since the JIT cannot fold it."""
        routine, name = self.routine, name_of(key)
        kind = routine.type_of(index, name)
        if kind is None:
            return None
        if registers.width(kind) >= 64 and routine.nodes[index].is_pure and not attempt:
            return None  # It is likely an address, and the instruction that makes it is as short as any.
        for earlier in () if attempt else range(index - 1, max(index - _LOOK_BACK, -1), -1):
            node = routine.items[earlier]
            if isinstance(node, str):
                break
            if node and not node.guard and earlier not in self.replaced:
                for other in effects.writes(node.instruction):
                    alike = routine.type_of(index, other) == kind and self._sees_alike(index, earlier, other)
                    if alike and other != name:
                        return registers.move(name, other, kind)
        varies = registers.width(kind) == 32 and not registers.is_float(kind)
        return registers.move(name, "%tid.x" if varies else registers.literal(0), kind)

    def _sees_alike(self, index: int, other: int, name: str) -> bool:
        return self.routine.scopes[index].find(name) == self.routine.scopes[other].find(name)

    def _find_readers(self, index: int, target: str, source: Name | Number) -> Iterator[int]:
        """All of them if both sides are set once only; else those up to the next label or overwriting."""
        routine = self.routine
        found = (routine.scopes[index].find(name) for name in (target, str(source)))
        keys = {each[0] for each in found if each}
        if all(len(routine.writers.get(key, ())) <= 1 for key in keys):
            yield from routine.readers.get(target, ())
            return
        for later in range(index + 1, min(index + 4 * _LOOK_BACK, len(routine.items))):
            item = routine.items[later]
            if isinstance(item, str):
                return
            if item:
                if any(target in effects.reads(each) for each in self.current(later)):
                    yield later
                if not keys.isdisjoint(item.writes):
                    return


def _substitute(instruction: Instruction, target: str, source: Name | Number) -> Instruction:
    if isinstance(source, Name):
        return effects.rewire(instruction, lambda name: source.name if name == target else name)
    is_bits = isinstance(source.value, int)
    return registers.with_constant(instruction, target, int(source.value)) if is_bits else instruction


def finished(drafts: Iterable[PtxDraft]) -> Iterator[Edit]:
    return filter(None, (draft.finish() for draft in drafts))
