"""Wraps each instruction's step so that it also fills the trace.  Only traced runs come here."""

from interestingness.interpreter.routine import ENDS_BLOCK
from interestingness.interpreter.threads import CodeBlock, Step, Strand, Translation
from interestingness.interpreter.values import Registers, Value, in_lane, in_world, unset_bits

_MOST_STEPS = 200_000
"""For one thread."""


def traced_steps(block: CodeBlock) -> list[tuple[int, Step]]:
    if block.traced:
        return block.traced
    steps = [
        (at, _traced(block, position, translation, instruction.opcode in ENDS_BLOCK))
        for at, ((position, instruction, _), translation) in enumerate(
            zip(block.source.items, block.translations, strict=True)
        )
    ]
    if block.source.items[-1][0] == block.source.routine.function.end - 1:
        steps.pop()  # The return that a closing brace implies is no statement.
    block.traced = steps + block.plain[len(steps) :]
    return block.traced


def _known(value: Value, lane: int) -> int | None:
    value = in_lane(value, lane)
    return None if value is None or unset_bits(value) else in_world(value, 0)


def record_results(strand: Strand) -> None:
    """Complete the last step of a strand that had to wait for its results."""
    warp, trace = strand.warp, strand.warp.grid.trace
    written = strand.block.translations[-1].written
    if trace and written and not trace.truncated:
        for lane in strand.lanes.indices:
            if steps := trace.steps.get(warp.first_thread + lane):
                steps[-1] = (steps[-1][0], tuple(_known(strand.registers.get(key), lane) for key in written))


def _traced(block: CodeBlock, position: int, translation: Translation, ends: bool) -> Step:
    step, _, guard, written, locate, _ = translation
    module = block.source.routine.module

    def traced(registers: Registers, strand: Strand) -> object:
        warp = strand.warp
        grid, first, lanes = warp.grid, warp.first_thread, strand.lanes.indices
        trace = grid.trace
        assert trace
        place = (grid.journal.modules[module], position)
        trace.reached.add(place)
        if guard:
            predicate = registers[guard[0]]
            passed = [lane for lane in lanes if in_world(in_lane(predicate, lane), 0) != guard[1]]
            ways = trace.guards.setdefault(place, set())
            if passed:
                ways.add(True)
            if len(passed) < len(lanes):
                ways.add(False)
            if any(unset_bits(each) for each in strand.lanes.each(predicate)):
                ways.update((True, False))
            lanes = passed
        followed = [lane for lane in lanes if first + lane in trace.steps] if trace.steps else []
        address = locate(registers, strand) if locate and followed else None
        histories = [trace.steps[first + lane] for lane in followed]
        if any(len(history) >= _MOST_STEPS for history in histories):
            trace.truncated = True
            return step(registers, strand)
        for history in histories:
            history.append((place, ()))
        try:
            following = step(registers, strand)
        except KeyError:
            for history in histories:
                history.pop()
            raise
        for lane, history in zip(followed, histories, strict=True):
            if written and not (ends and following is None):
                history[-1] = (place, tuple(_known(registers.get(key), lane) for key in written))
            if address is not None:
                trace.addresses.setdefault(first + lane, {})[len(history) - 1] = in_world(
                    in_lane(address, lane), 0
                )
        return following

    return traced
