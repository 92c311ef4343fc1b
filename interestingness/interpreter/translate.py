"""Translates one instruction that does not leave its block.  A translation is shared by all texts that have
the same instruction with the same declarations, so a candidate pays only for what is new in it.
"""

from typing import NoReturn

from interestingness.core.outcome import Stopped
from interestingness.interpreter import transfer, video
from interestingness.interpreter.arithmetic import operations
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.mnemonic import Mnemonic
from interestingness.interpreter.operands import Emitter
from interestingness.interpreter.operation import Unsupported, apply, select
from interestingness.interpreter.scope import Binding, BindingScope
from interestingness.interpreter.threads import Step, Strand, Translation
from interestingness.interpreter.values import (
    CARRY,
    Lanes,
    Registers,
    Vague,
    Value,
    lane_set,
    settle,
    unset_register,
)
from interestingness.ptx.syntax import Group, Instruction, Name

MALFORMED = (Unsupported, ValueError, LookupError, TypeError, AttributeError, SyntaxError)
"""Operands and types are unpacked without ceremony, so a form that does not fit raises one of these."""
_WITHOUT_EFFECT = frozenset({"prefetch", "prefetchu", "nanosleep", "pmevent"})
_DIGITS = bytes.maketrans(b"\0\1", b"01")
_MOST_CACHED = 1 << 16


_cache: dict[int, tuple[Instruction, list[tuple[str, Binding]], Translation]] = {}
"""By identity: the parser shares instructions, and hashing one costs as much as running it."""


def translate(instruction: Instruction, scope: BindingScope) -> Translation:
    if cached := _cache.get(id(instruction)):
        known = scope.bindings
        for name, binding in cached[1]:
            if (known.get(name) or scope.bind(name)) != binding:
                break
        else:
            return cached[2]
    emit = Emitter(scope)
    try:
        _emit(emit, instruction)
        translation = _assemble(emit, find_guard(emit, instruction))
    except (*MALFORMED, Stopped) as error:
        return Translation(failing_step(instruction, error))
    if len(_cache) >= _MOST_CACHED:
        _cache.clear()
    _cache[id(instruction)] = (instruction, emit.bindings, translation)
    return translation


def failing_step(instruction: Instruction, error: Exception) -> Step:
    detail = error.detail if isinstance(error, Stopped) else None
    ending = error.ending if isinstance(error, Stopped) else None

    def step(_: Registers, strand: Strand) -> NoReturn:
        line = strand.locate().line
        if ending:
            raise Stopped(ending, f"line {line}: {detail}")
        raise CannotJudge(f"line {line} of the PTX: the interpreter does not know `{instruction}`")

    return step


def find_guard(emit: Emitter, instruction: Instruction) -> tuple[str, bool] | None:
    if not instruction.guard:
        return None
    binding = emit.bind(instruction.guard.name)
    if binding.space and binding.bits != 1:
        raise Unsupported
    return binding.key, bool(instruction.guard.sign)


def _emit(emit: Emitter, instruction: Instruction) -> None:
    opcode, operands = instruction.opcode, list(instruction.operands)
    if opcode in _WITHOUT_EFFECT:
        return
    if opcode in transfer.TRANSLATORS:
        mnemonic = Mnemonic(opcode, instruction.suffixes)
        transfer.TRANSLATORS[opcode](emit, mnemonic, *operands)
        mnemonic.finish()
        return
    if opcode == "activemask":
        key = emit.target(operands[0], 32)[0]
        emit.add(lambda registers, strand: registers.__setitem__(key, strand.lanes.mask))
        return
    selectors: tuple[str, ...] = ()
    if opcode in video.OPCODES:
        selectors = tuple(each.name.partition(".")[2] if isinstance(each, Name) else "" for each in operands)
        operands = [
            Name(each.name.partition(".")[0], each.sign) if isinstance(each, Name) else each
            for each in operands
        ]
    elif opcode == "lop3":
        selectors = (str(emit.source(operands.pop(), "b8")),)
    first, *rest = operands
    converts = opcode == "cvt"
    room = emit.bind(first.name).bits if converts and isinstance(first, Name) else 0
    results = operations(opcode, instruction.suffixes, room, selectors)
    given = first.items if isinstance(first, Group) and first.bracket == "|" else (first,)
    targets = [emit.target(each, results[index].bits, converts)[0] for index, each in enumerate(given)]
    if "cc" in instruction.suffixes:
        targets.append(CARRY)
        emit.changed[CARRY] = 1
    takes_carry = opcode in ("addc", "subc", "madc")
    kinds = results[0].sources[:-1] if takes_carry else results[0].sources
    sources = [emit.source(each, kind, converts) for each, kind in zip(rest, kinds, strict=True)]
    if takes_carry:
        sources.append(CARRY)
    emit.compute_all(targets, results, *sources)


def _assemble(emit: Emitter, guard: tuple[str, bool] | None) -> Translation:
    steps = emit.steps

    def in_turn(registers: Registers, strand: Strand) -> None:
        for each in steps:
            each(registers, strand)

    step = steps[0] if len(steps) == 1 else in_turn
    if guard:
        step = _guarded(step, *guard, emit.written | emit.changed, emit.is_pure)
    assignments = [each for each in emit.assignments if each]
    in_line = assignments if len(assignments) == len(steps) == 1 else ()
    return Translation(step, in_line, guard, list(emit.written), emit.address, emit.is_pure)


def lanes_where(strand: Strand, predicate: Value, negated: bool, use: str) -> int:
    """The mask of the strand's lanes that a guard lets through."""
    lanes = strand.lanes
    if type(predicate) is not Lanes:
        return lanes.mask if settle(predicate, use) != negated else 0
    try:
        mask = int(bytes(predicate)[::-1].translate(_DIGITS), 2) & lanes.mask
    except (TypeError, ValueError):
        mask = sum([settle(predicate[lane], use) << lane for lane in lanes.indices])
    return mask ^ lanes.mask if negated else mask


def is_in_doubt(strand: Strand, value: Value) -> bool:
    return Vague in map(type, strand.lanes.each(value)) if type(value) is Lanes else type(value) is Vague


def _guarded(step: Step, key: str, negated: bool, written: dict[str, int], is_pure: bool) -> Step:
    def guarded(registers: Registers, strand: Strand) -> None:
        predicate = registers[key]
        if type(predicate) is int:
            if predicate != negated:
                step(registers, strand)
            return
        lanes = strand.lanes
        chooses = is_pure and is_in_doubt(strand, predicate)
        mask = lanes.mask if chooses else lanes_where(strand, predicate, negated, "a guard")
        if not mask:
            return
        if mask == lanes.mask and not chooses:
            step(registers, strand)
            return
        olds = {each: registers.get(each) for each in written}
        strand.lanes = some = lane_set(mask)
        try:
            step(registers, strand)
        finally:
            strand.lanes = lanes
        for each, old in olds.items():
            new, old = registers[each], unset_register(each, written[each]) if old is None else old
            if chooses:
                both = (old, new) if negated else (new, old)
                registers[each] = apply(select(written[each]), lanes, *both, predicate)
            else:
                registers[each] = some.blend(new, old)

    return guarded
