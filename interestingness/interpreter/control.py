"""Translates branches, calls and returns.  Their steps give the next block, or None if the lanes stop."""

from collections.abc import Sequence
from typing import NoReturn

from interestingness.core.outcome import Ending, Stopped
from interestingness.interpreter import collective, runtime
from interestingness.interpreter.findings import CannotJudge, Severity
from interestingness.interpreter.journal import refuse
from interestingness.interpreter.literals import literal
from interestingness.interpreter.operands import Emitter, fetch
from interestingness.interpreter.operation import Unsupported, apply, extract
from interestingness.interpreter.scope import Binding, BindingScope
from interestingness.interpreter.threads import (
    CallFrame,
    CodeBlock,
    Linked,
    Source,
    Step,
    Strand,
    Translation,
)
from interestingness.interpreter.translate import (
    MALFORMED,
    failing_step,
    find_guard,
    is_in_doubt,
    lanes_where,
)
from interestingness.interpreter.values import Lanes, Registers, Value, settle
from interestingness.ptx.syntax import Group, Instruction, Name, Number, Operand

_DEEPEST = 4000
_CALL_WORK = 12


class Undecided(Exception):
    """A branch on a value in doubt.  Holds the predicate, the blocks for true and false, and what takes the
    branch all the same.
    """


def translate_ending(block: CodeBlock, instruction: Instruction, scope: BindingScope) -> Translation:
    emit = Emitter(scope)
    try:
        guard = find_guard(emit, instruction)
        if instruction.opcode == "bra":
            (target,) = _targets(block, instruction, scope)
            return Translation(
                _branch(target, block.following, guard, "uni" in instruction.suffixes), guard=guard
            )
        step = _unguarded(emit, block, instruction, scope)
    except (*MALFORMED, Stopped) as error:
        return Translation(failing_step(instruction, error))
    if preparations := emit.steps:
        last = step

        def step(registers: Registers, strand: Strand) -> CodeBlock | None:
            for each in preparations:
                each(registers, strand)
            return last(registers, strand)  # type: ignore[no-any-return]

    if guard:
        step = _guarded(step, block.following, *guard, "uni" in instruction.suffixes)
    return Translation(step, guard=guard, written=list(emit.written))


def _unguarded(emit: Emitter, block: CodeBlock, instruction: Instruction, scope: BindingScope) -> Step:
    match instruction.opcode:
        case "call":
            return _call(emit, *instruction.operands)
        case "ret":
            return _return
        case "exit":
            return _exit
        case "trap" | "brkpt":
            return _trap
        case "brx":
            return _switch(emit.source(instruction.operands[0], "u32"), _targets(block, instruction, scope))
    return collective.translate(emit, instruction)


def _targets(block: CodeBlock, instruction: Instruction, scope: BindingScope) -> list[CodeBlock]:
    targets = block.source.routine.branch_targets(instruction, scope)
    if None in targets:
        refuse(f"`{instruction}` names an unknown label")
    return [block.siblings[target] for target in targets if target is not None]


def _part(strand: Strand, mask: int, block: CodeBlock, promised_uniform: bool = False) -> None:
    """Send some lanes to another block."""
    if promised_uniform:
        message = "the lanes of a warp disagree at an instruction marked .uni"
        strand.warp.grid.journal.report("divergent-branch", Severity.UNDEFINED, message)
    other = strand.split(mask)
    other.block = block
    strand.warp.ready.append(other)


def _branch(target: CodeBlock, following: CodeBlock, guard: tuple[str, bool] | None, uniform: bool) -> Step:
    if not guard:
        return lambda registers, strand: target
    key, negated = guard
    if_true, if_false = (following, target) if negated else (target, following)

    def step(registers: Registers, strand: Strand) -> CodeBlock:
        predicate = registers[key]
        if type(predicate) is int:
            return if_true if predicate else if_false
        if target is following:
            return target
        if is_in_doubt(strand, predicate):
            raise Undecided(predicate, if_true, if_false, decide)
        return decide(strand, predicate)

    def decide(strand: Strand, predicate: Value) -> CodeBlock:
        mask = lanes_where(strand, predicate, negated, "a branch")
        if mask == strand.lanes.mask:
            return target
        if mask:
            _part(strand, mask, target, uniform)
        return following

    return step


def _guarded(step: Step, following: CodeBlock, key: str, negated: bool, uniform: bool) -> Step:
    def guarded(registers: Registers, strand: Strand) -> CodeBlock | None:
        mask = lanes_where(strand, registers[key], negated, "a guard")
        if not mask:
            return following
        if mask != strand.lanes.mask:
            _part(strand, strand.lanes.mask & ~mask, following, uniform)
        return step(registers, strand)  # type: ignore[no-any-return]

    return guarded


def _agree(strand: Strand, value: Value, use: str) -> int:
    """The first lane's value.  Lanes with another are left to carry out the instruction by themselves."""
    if type(value) is not Lanes:
        return settle(value, use)
    values = {lane: settle(value[lane], use) for lane in strand.lanes.indices}
    first = values[strand.lanes.first]
    if others := sum(1 << lane for lane, each in values.items() if each != first):
        _part(strand, others, strand.block.ending())
    return first


def _switch(index: Source, targets: list[CodeBlock]) -> Step:
    def step(registers: Registers, strand: Strand) -> CodeBlock:
        chosen = _agree(strand, fetch(registers, index), "a branch")
        if chosen >= len(targets):
            message = f"the index {chosen} is beyond the branch's {len(targets)} targets"
            strand.warp.grid.journal.stop("out-of-bounds", message, Ending.FAULT, "CUDA_ERROR_INVALID_PC")
        return targets[chosen]

    return step


def _argument(emit: Emitter, operand: Operand) -> Binding | Number:
    if isinstance(operand, Number):
        return operand
    if not isinstance(operand, Name):
        raise Unsupported
    binding = emit.bind(operand.name)
    if binding.space not in ("reg", "param"):
        refuse(f"{operand.name} is neither a register nor a parameter")
    return binding


def _call(emit: Emitter, *operands: Operand) -> Step:
    rest = list(operands)
    outputs = rest.pop(0).items if isinstance(rest[0], Group) else ()  # type: ignore[union-attr]
    callee = rest.pop(0)
    inputs = rest[0].items if rest and isinstance(rest[0], Group) else ()
    if not isinstance(callee, Name) or any(isinstance(each, Number) for each in outputs):
        raise Unsupported
    results = [each for operand in outputs if isinstance(each := _argument(emit, operand), Binding)]
    arguments = [_argument(emit, operand) for operand in inputs]
    sources = [each.key if isinstance(each, Binding) else literal(each, "b64") for each in arguments]
    sizes = [each.bits if isinstance(each, Binding) else 64 for each in arguments]
    key, result_keys = emit.bind(callee.name).key, [each.key for each in results]

    def step(registers: Registers, strand: Strand) -> CodeBlock:
        values = [registers[each] if type(each) is str else each for each in sources]
        grid, address = strand.warp.grid, registers[key]
        code = grid.function_at(address if type(address) is int else _agree(strand, address, "a call"))
        grid.journal.work += _CALL_WORK
        if not isinstance(code, Linked):
            result = runtime.call(strand, code, values)
            registers.update(dict.fromkeys(result_keys, result))
            return strand.block.following
        routine, caller = code.routine, strand.caller
        if [each.bits for each in routine.parameters] != sizes:
            values = _fit(strand, code, values, arguments)
        depth = caller.depth + 1 if caller else 1
        if depth > _DEEPEST:
            raise CannotJudge(f"calls nest more than {_DEEPEST} deep")
        strand.caller = CallFrame(
            strand.code, strand.block, registers, caller, strand.top, strand.lanes.mask, result_keys, depth
        )
        entry = strand.enter(code)
        strand.registers.update(zip(routine.parameter_keys, values, strict=False))
        return entry

    return step


def _fit(
    strand: Strand,
    code: Linked,
    values: list[Value],
    arguments: Sequence[Binding | Number],
) -> list[Value]:
    """Arguments for a callee that expects others, as old C passes them through pointers."""
    fitted: list[Value] = []
    for value, given, wanted in zip(values, arguments, code.routine.parameters, strict=False):
        if isinstance(given, Number):
            value = literal(given, code.routine.function.parameters[len(fitted)].type)
        elif given.bits < wanted.bits:
            raise CannotJudge(f"{code.routine.function.name} is called with too narrow an argument")
        fitted.append(apply(extract(0, wanted.bits), strand.lanes, value))
    return fitted


def _return(registers: Registers, strand: Strand) -> CodeBlock | None:
    caller = strand.caller
    if not caller:
        _exit(registers, strand)
        return None
    results = strand.code.routine.results
    values = [registers[each.key] for each in results] if caller.results else ()
    strand.registers = outer = (
        caller.registers if caller.mask == strand.lanes.mask else caller.registers.copy()
    )
    for index, key in enumerate(caller.results):
        if index >= len(results):
            outer.pop(key, None)
        elif results[index].bits > (bits := caller.code.routine.widths[key]):
            outer[key] = apply(extract(0, bits), strand.lanes, values[index])
        else:
            outer[key] = values[index]
    strand.code, strand.caller, strand.top = caller.code, caller.caller, caller.top
    return caller.block.following


def _exit(_: Registers, strand: Strand) -> None:
    strand.warp.alive &= ~strand.lanes.mask
    collective.notice_exit(strand.warp)


def _trap(*_: object) -> NoReturn:
    raise Stopped(Ending.ABORT)
