"""Instructions at which threads wait for each other: shuffles, votes, warp reductions and barriers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from interestingness.interpreter import races
from interestingness.interpreter.arithmetic import operations
from interestingness.interpreter.findings import Severity
from interestingness.interpreter.history import Clock
from interestingness.interpreter.journal import originate
from interestingness.interpreter.mnemonic import Mnemonic, width
from interestingness.interpreter.operands import Emitter, fetch
from interestingness.interpreter.operation import Spread, Unsupported, apply_to_lane, formula
from interestingness.interpreter.threads import CodeBlock, Source, Step, Strand, ThreadBlock, Warp
from interestingness.interpreter.tracing import record_results
from interestingness.interpreter.values import (
    WARP_SIZE,
    LaneSet,
    Registers,
    Value,
    in_lane,
    lane_set,
    ones,
    partly_unset,
    settle,
)
from interestingness.ptx.syntax import Group, Instruction, Operand

Exchange = Callable[..., Sequence[Value]]
"""From the lanes that take part and their operands, to the results."""
_EXCHANGE_WORK = 30


class Meeting(NamedTuple):
    """A strand's request to meet lanes of its warp."""

    name: str
    members: int
    exchange: Exchange
    operands: list[Value]
    targets: list[str]


class Arrival(NamedTuple):
    """A strand's request at a barrier."""

    number: int
    expected: int | None
    waits: bool
    aligned: bool
    votes: list[Value]
    reduction: str
    target: str


@dataclass
class Barrier:
    warps: int = 0
    expected: int | None = None
    strands: list[Strand] = field(default_factory=list)
    clocks: list[Clock] = field(default_factory=list)


def translate(emit: Emitter, instruction: Instruction) -> Step:
    mnemonic, operands = Mnemonic(instruction.opcode, instruction.suffixes), list(instruction.operands)
    if mnemonic.opcode in ("bar", "barrier") and not mnemonic.take("warp"):
        step = _barrier(emit, mnemonic, operands)
        mnemonic.finish()
        return step
    members = emit.source(operands.pop(), "b32") if mnemonic.take("sync") else None
    exchange, results, kinds = _EXCHANGES[mnemonic.opcode](mnemonic)
    mnemonic.finish()
    first = operands.pop(0) if results else Group("|", ())
    given = first.items if isinstance(first, Group) else (first,)
    targets = [emit.target(each, results[index])[0] for index, each in enumerate(given)]
    sources = [emit.source(each, kind) for each, kind in zip(operands, kinds, strict=True)]
    return _meet(instruction.mnemonic, members, exchange, sources, targets)


def _meet(
    name: str, members: Source | None, exchange: Exchange, sources: list[Source], targets: list[str]
) -> Step:
    def step(registers: Registers, strand: Strand) -> CodeBlock | None:
        operands = [fetch(registers, source) for source in sources]
        warp, lanes = strand.warp, strand.lanes
        warp.grid.journal.work += _EXCHANGE_WORK
        given = lanes.mask if members is None else fetch(registers, members)
        if type(given) is int and given & warp.alive == lanes.mask:
            warp.meet(lanes.mask)
            registers.update(zip(targets, exchange(lanes, *operands), strict=False))
            return strand.block.following
        groups: dict[int, int] = {}
        for lane in lanes.indices:
            mask = settle(in_lane(given, lane), "a member mask")
            if not mask >> lane & 1:
                message = f"lane {lane} is not in its own member mask {mask:#x}"
                warp.grid.journal.report("shuffle-mask", Severity.UNDEFINED, message)
                mask = lanes.mask
            groups[mask] = groups.get(mask, 0) | 1 << lane
        for mask, group in groups.items():
            part = strand if group == strand.lanes.mask else strand.split(group)
            part.request = Meeting(name, mask, exchange, operands, targets)
            warp.waiting.append(part)
        _complete_meetings(warp)
        return None

    return step


def _resume(strand: Strand) -> None:
    strand.warp.waiting.remove(strand)
    record_results(strand)
    strand.request, strand.block = None, strand.block.following
    strand.warp.ready.append(strand)


def _complete_meetings(warp: Warp) -> None:
    groups: dict[tuple[str, int], list[Strand]] = {}
    for strand in warp.waiting:
        if type(strand.request) is Meeting:
            groups.setdefault(strand.request[:2], []).append(strand)
    for (_, members), strands in groups.items():
        present = sum(strand.lanes.mask for strand in strands)
        if members & warp.alive & ~present:
            continue
        operands = strands[0].request.operands
        for strand in strands[1:]:
            operands = list(map(strand.lanes.blend, strand.request.operands, operands))
        results = strands[0].request.exchange(lane_set(present), *operands)
        warp.meet(present)
        for strand in strands:
            strand.registers.update(zip(strand.request.targets, results, strict=False))
            _resume(strand)


TypedExchange = tuple[Exchange, tuple[int, ...], tuple[str, ...]]
"""With the widths of the results and the types of the operands."""


def _shuffle(mnemonic: Mnemonic) -> TypedExchange:
    mode = mnemonic.need("up", "down", "bfly", "idx")

    def find_source(lane: int, b: int, c: int) -> int | None:
        b, segment = b & 31, c >> 8 & 31
        limit = lane & segment | c & 31 & ~segment
        if mode == "up":
            return lane - b if lane - b >= limit else None
        source = lane + b if mode == "down" else lane ^ b if mode == "bfly" else lane & segment | b & ~segment
        return source if source <= limit else None

    def exchange(lanes: LaneSet, a: Value, b: Value, c: Value) -> Sequence[Value]:
        if mode == "idx" and type(b) is int and type(c) is int and c == 31 and lanes.mask >> (b & 31) & 1:
            return in_lane(a, b & 31), 1
        values, valid = [], []
        for lane, *controls in zip(lanes.indices, lanes.each(b), lanes.each(c), strict=True):
            source = find_source(lane, *[settle(each, "a shuffle's lane") for each in controls])
            valid.append(int(source is not None))
            if source is None or lanes.mask >> source & 1:
                values.append(in_lane(a, lane if source is None else source))
            else:
                origin = originate("shuffle-mask", f"a shuffle from lane {source}, which takes no part,")
                values.append(partly_unset(0, ones(32), origin))
        return lanes.gather(values), lanes.gather(valid)

    return exchange, (32, 1), ("b32",) * 3


_PLACE_VOTE = formula("a|b<<c", ("b32", "pred", "u32"), 32, Spread.BITWISE)


def _vote(mnemonic: Mnemonic) -> TypedExchange:
    mode = mnemonic.need("all", "any", "uni", "ballot")
    outcomes = {
        "all": "0 if a^b else 1",
        "any": "1 if a else 0",
        "uni": "0 if a and a^b else 1",
        "ballot": "a",
    }
    spread = {"all": Spread.EQUALITY, "any": Spread.ORDER, "ballot": Spread.BITWISE}.get(
        mode, Spread.EVERYWHERE
    )
    bits = 32 if mode == "ballot" else 1
    outcome = formula(outcomes[mode], ("b32", "b32"), bits, spread)

    def exchange(lanes: LaneSet, predicate: Value) -> Sequence[Value]:
        ballot: Value = 0
        if type(predicate) is int:
            ballot = lanes.mask * predicate
        else:
            for lane, each in zip(lanes.indices, lanes.each(predicate), strict=True):
                ballot = apply_to_lane(_PLACE_VOTE, (ballot, each, lane))
        return (apply_to_lane(outcome, (ballot, lanes.mask)),)

    return exchange, (bits,), ("pred",)


def _match(mnemonic: Mnemonic) -> TypedExchange:
    mode = mnemonic.need("any", "all")

    def exchange(lanes: LaneSet, a: Value) -> Sequence[Value]:
        values = [settle(each, "a match") for each in lanes.each(a)]
        masks = dict.fromkeys(values, 0)
        for lane, value in zip(lanes.indices, values, strict=True):
            masks[value] |= 1 << lane
        if mode == "all":
            return (lanes.mask, 1) if len(masks) == 1 else (0, 0)
        return (lanes.gather([masks[value] for value in values]),)

    return exchange, (32, 1), (mnemonic.types[0],)


def _fold(name: str, kind: str, values: Sequence[Value]) -> Value:
    operation = operations(name, (kind,))[0]
    return reduce(lambda a, b: apply_to_lane(operation, (a, b)), values)


def _reduce(mnemonic: Mnemonic) -> TypedExchange:
    (kind,), name = mnemonic.types, mnemonic.need("add", "min", "max", "and", "or", "xor")
    return (lambda lanes, a: (_fold(name, kind, lanes.each(a)),)), (32,), (kind,)


def _synchronise(_: Mnemonic) -> TypedExchange:
    return (lambda _: ()), (), ()


_EXCHANGES = {"shfl": _shuffle, "vote": _vote, "match": _match, "redux": _reduce, "bar": _synchronise}


def _barrier(emit: Emitter, mnemonic: Mnemonic, operands: list[Operand]) -> Step:
    mnemonic.take("cta")
    aligned = bool(mnemonic.take("aligned")) or mnemonic.opcode == "bar"
    mode = mnemonic.need("sync", "arrive", "red")
    reduction, target, vote = "", "", None
    if mode == "red":
        reduction = mnemonic.need("popc", "and", "or")
        target = emit.target(operands.pop(0), width(mnemonic.types[0]))[0]
        vote = emit.source(operands.pop(), "pred")
    sources = [emit.source(each, "u32") for each in operands]
    fewest = 2 if mode == "arrive" else 1
    if not fewest <= len(sources) <= 2:
        raise Unsupported

    def step(registers: Registers, strand: Strand) -> None:
        lanes, warp = strand.lanes, strand.warp
        number, *count = [
            settle(in_lane(fetch(registers, each), lanes.first), "a barrier") for each in sources
        ]
        votes = [] if vote is None else list(lanes.each(fetch(registers, vote)))
        expected = count[0] if count else None
        if number > 15 or (expected or 0) % WARP_SIZE:
            message = "a barrier's number is above 15, or its count is no multiple of 32"
            warp.grid.journal.report("divergent-barrier", Severity.UNDEFINED, message)
        warp.grid.journal.work += _EXCHANGE_WORK
        strand.request = Arrival(number, expected, mode != "arrive", aligned, votes, reduction, target)
        warp.waiting.append(strand)
        _arrive(warp)

    return step


def _arrive(warp: Warp) -> None:
    """Count the warp at a barrier if all its lanes are there."""
    strands = [each for each in warp.waiting if type(each.request) is Arrival]
    if not strands or sum(each.lanes.mask for each in strands) != warp.alive:
        return
    request: Arrival = strands[0].request
    if any(each.request.number != request.number for each in strands):
        return
    if request.aligned and any(each.locate() != strands[0].locate() for each in strands[1:]):
        message = "the lanes of a warp reach different aligned barriers"
        warp.grid.journal.report("divergent-barrier", Severity.UNDEFINED, message)
    barrier = warp.thread_block.barriers.setdefault(request.number, Barrier())
    barrier.warps += 1
    barrier.expected = request.expected
    warp.meet(warp.alive)
    barrier.clocks += races.publish(warp)
    for strand in strands:
        if strand.request.waits:
            barrier.strands.append(strand)
        else:
            _resume(strand)
    _open_barriers(warp.thread_block)


def _open_barriers(thread_block: ThreadBlock) -> None:
    alive = sum(bool(warp.alive) for warp in thread_block.warps)
    for number, barrier in list(thread_block.barriers.items()):
        # Warps that have exited count as having arrived, but only where all of the block is expected.
        whole = not barrier.expected or barrier.expected == len(thread_block.warps) * WARP_SIZE
        if barrier.warps < (alive if whole else barrier.expected // WARP_SIZE):
            continue
        del thread_block.barriers[number]
        clock = races.join(barrier.clocks)
        votes = [vote for strand in barrier.strands for vote in strand.request.votes]
        for strand in barrier.strands:
            strand.warp.clock = clock
            if name := strand.request.reduction:
                result = _fold("add", "u32", votes) if name == "popc" else _fold(name, "pred", votes)
                strand.registers[strand.request.target] = result
            _resume(strand)


def notice_exit(warp: Warp) -> None:
    """Nobody waits for a thread that has exited."""
    if warp.waiting:
        _complete_meetings(warp)
        _arrive(warp)
    if not warp.alive and warp.thread_block.barriers:
        _open_barriers(warp.thread_block)
