"""Loads, stores and atomics, as a strand makes them.  Addresses here are generic."""

from collections.abc import Sequence

from interestingness.interpreter import races
from interestingness.interpreter.journal import originate
from interestingness.interpreter.memory import LOCAL, PAGE_BITS, SHARED, WINDOW_SIZE, Segment
from interestingness.interpreter.operation import Operation, apply_to_lane
from interestingness.interpreter.threads import Strand
from interestingness.interpreter.values import Lanes, Vague, Value, in_world, open_choice, settle
from interestingness.outcome import Ending

ILLEGAL_ADDRESS, MISALIGNED_ADDRESS = "CUDA_ERROR_ILLEGAL_ADDRESS", "CUDA_ERROR_MISALIGNED_ADDRESS"
_LOCAL_END = LOCAL + WINDOW_SIZE
_ACCESS_WORK, _RACE_WORK = 4, 8


def find(strand: Strand, lane: int, address: int, size: int) -> Segment:
    """The segment that holds all of an aligned access."""
    warp, page = strand.warp, address >> PAGE_BITS
    if LOCAL <= address < _LOCAL_END:
        segment = warp.stacks[lane].get(page) if address < LOCAL + strand.top else None
    elif SHARED <= address < LOCAL:
        segment = warp.team.pages.get(page) or warp.grid.image.make_shared(warp.team, page)
    else:
        segment = warp.grid.memory.pages.get(page)
    if segment and not address & size - 1 and 0 <= address - segment.base <= segment.size - size:
        return segment
    where = f"at {address:#x}, where there is no memory"
    if segment:
        where = f"at offset {address - segment.base} of {segment.name}, which has {segment.size} bytes"
    if address & size - 1:
        message = f"a misaligned access of {size} bytes {where}"
        warp.grid.journal.stop("misaligned", message, Ending.FAULT, MISALIGNED_ADDRESS)
    warp.grid.journal.stop(
        "out-of-bounds", f"an access of {size} bytes {where}", Ending.FAULT, ILLEGAL_ADDRESS
    )


def _targets(strand: Strand, address: Value) -> Sequence[tuple[int, int, int]]:
    """Each distinct access: one lane that makes it, the mask of all that do, and its address."""
    lanes = strand.lanes
    if type(address) is not Lanes:
        address = settle(address, "an address")
        if not LOCAL <= address < _LOCAL_END:
            return [(lanes.first, lanes.mask, address)]
    return [
        (lane, 1 << lane, each if type(each) is int else settle(each, "an address"))
        for lane, each in zip(lanes.indices, lanes.each(address), strict=True)
    ]


def check(strand: Strand, address: Value, size: int) -> None:
    for lane, _, target in _targets(strand, address):
        find(strand, lane, target, size)


def load(strand: Strand, address: Value, size: int, strong: bool) -> Value:
    warp, lanes = strand.warp, strand.lanes
    if type(address) is int and (lanes.count == 1 or not LOCAL <= address < _LOCAL_END):
        return _load(strand, lanes.first, lanes.mask, address, size, strong)
    warp.grid.journal.work += _ACCESS_WORK * lanes.count
    values = [_load(strand, *target, size, strong) for target in _targets(strand, address)]
    return values[0] if len(values) == 1 else lanes.gather(values)


def _load(strand: Strand, lane: int, mask: int, address: int, size: int, strong: bool) -> Value:
    segment, warp = find(strand, lane, address, size), strand.warp
    if warp.shares and segment.space in ("global", "shared"):
        warp.grid.journal.work += _RACE_WORK
        if strong:
            warp.polled = True
            races.synchronise(warp, mask, segment, address, False)
        else:
            races.note(strand, mask, segment, address, size, None)
    return segment.load(address - segment.base, size)


def store(strand: Strand, address: Value, size: int, value: Value, strong: bool) -> None:
    warp, lanes = strand.warp, strand.lanes
    if type(value) is Lanes:
        value = lanes.narrow(value)
    if (
        type(address) is int
        and type(value) is not Lanes
        and (lanes.count == 1 or not LOCAL <= address < _LOCAL_END)
    ):
        _store(strand, lanes.first, lanes.mask, address, size, value, strong)
    else:
        warp.grid.journal.work += _ACCESS_WORK * lanes.count
        targets = _targets(strand, Lanes([address] * 32) if type(address) is not Lanes else address)
        for (lane, mask, target), each in zip(targets, lanes.each(value), strict=True):
            _store(strand, lane, mask, target, size, each, strong)


def _store(strand: Strand, lane: int, mask: int, address: int, size: int, value: Value, strong: bool) -> None:
    segment, warp = find(strand, lane, address, size), strand.warp
    grid = warp.grid
    if segment.space == "const":
        grid.journal.stop(
            "read-only", f"a store to the constant {segment.name}", Ending.FAULT, ILLEGAL_ADDRESS
        )
    changed = segment.store(address - segment.base, size, value)
    grid.memory.changes += changed
    if segment.space == "local":
        return
    if warp.shares:
        grid.journal.work += _RACE_WORK
        if strong or warp.fenced:
            warp.fenced = False
            races.synchronise(warp, mask, segment, address, True)
        else:
            races.note(strand, mask, segment, address, size, changed)
    if grid.trace and segment.space == "global":
        grid.trace.writers.update(dict.fromkeys(range(address, address + size), warp.first_thread + lane))


def update(strand: Strand, address: Value, operation: Operation, operands: list[Value], name: str) -> Value:
    """An atomic operation, lane by lane; gives the old values."""
    warp, lanes, size = strand.warp, strand.lanes, operation.bits // 8
    warp.polled = True
    warp.grid.journal.work += 3 * _RACE_WORK * lanes.count
    olds = []
    for lane, target, *given in zip(lanes.indices, *map(lanes.each, (address, *operands)), strict=True):
        target = settle(target, "an address")
        segment = find(strand, lane, target, size)
        if segment.space in ("local", "const"):
            message = f"an atomic operation on the {segment.space} memory of {segment.name}"
            warp.grid.journal.stop("address-space", message, Ending.FAULT, "CUDA_ERROR_INVALID_ADDRESS_SPACE")
        old = segment.load(target - segment.base, size)
        new = apply_to_lane(operation, (old, *given))
        if warp.shares and races.synchronise(warp, 1 << lane, segment, target, True):
            old, new = _doubt_order(strand, operation, name, old, new, given)
        warp.grid.memory.changes += segment.store(target - segment.base, size, new)
        if warp.grid.trace and segment.space == "global":
            warp.grid.trace.writers.update(
                dict.fromkeys(range(target, target + size), warp.first_thread + lane)
            )
        olds.append(old)
    return lanes.gather(olds)


def _doubt_order(
    strand: Strand, operation: Operation, name: str, old: Value, new: Value, given: list[Value]
) -> tuple[Value, Value]:
    """What a contended atomic reads and leaves.  Locks and retry loops come out the same in any order."""
    if name == "cas" or races.is_runtime(strand.locate()) or (type(old) is Vague and old.unset):
        return old, new
    before, after, what = in_world(old, 0), in_world(new, 0), "the order of atomic operations"
    if name == "exch":
        if before > 1 or after > 1:
            new = open_choice((after, before, after), "atomic-order", what)
            old = open_choice((before, after, before), "atomic-order", what)
        return old, new
    if operation.sources[0][0] == "f" and not _adds_exactly(operation, before, in_world(given[0], 0), after):
        spread = [in_world(new, 1), in_world(new, 2)]
        new = Vague((after, max(0, min(spread) - 1), max(spread) + 1), 0, originate("atomic-order", what))
    return open_choice((before, after, 0), "atomic-order", what), new


def _adds_exactly(operation: Operation, a: int, b: int, total: int) -> bool:
    sign, add = 1 << operation.bits - 1, operation.function
    return all(in_world(add(total, x ^ sign), 0) & ~sign == y & ~sign for x, y in ((a, b), (b, a)))


def read_bytes(strand: Strand, lane: int, address: int, size: int, use: str) -> int:
    """One lane's load on behalf of the runtime."""
    return settle(_load(strand, lane, 1 << lane, address, size, False), use)
