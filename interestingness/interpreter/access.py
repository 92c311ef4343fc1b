"""Loads, stores and atomic operations at generic addresses, checked for bounds and races."""

from collections.abc import Iterator, Sequence

from interestingness.core.outcome import Ending
from interestingness.interpreter import races
from interestingness.interpreter.journal import originate
from interestingness.interpreter.memory import LOCAL, PAGE_BITS, SHARED, WINDOW_SIZE, Segment
from interestingness.interpreter.operation import Operation, apply, apply_to_lane
from interestingness.interpreter.threads import Strand
from interestingness.interpreter.values import Lanes, Vague, Value, in_world, open_choice, settle

ILLEGAL_ADDRESS, MISALIGNED_ADDRESS = "CUDA_ERROR_ILLEGAL_ADDRESS", "CUDA_ERROR_MISALIGNED_ADDRESS"
_LOCAL_END = LOCAL + WINDOW_SIZE
_ACCESS_WORK, _RETRY_WORK = 8, 300
_WORD_AT_A_TIME = frozenset(
    {"strcmp", "strncmp", "strlen", "strchr", "strcpy", "strncpy", "stpcpy", "stpncpy", "strcat", "strncat"}
)


def _look_up(strand: Strand, lane: int, address: int) -> Segment | None:
    warp, page = strand.warp, address >> PAGE_BITS
    if LOCAL <= address < _LOCAL_END:
        return warp.stacks[lane].get(page) if address < LOCAL + strand.top else None
    if SHARED <= address < LOCAL:
        pages = warp.thread_block.pages
        return pages.get(page) or warp.grid.image.make_shared(pages, page, warp.grid.dynamic_shared)
    return warp.grid.memory.pages.get(page)


def _find(strand: Strand, lane: int, address: int, size: int, needed: int) -> Segment:
    """The segment that holds the first `needed` bytes of an aligned access."""
    segment = _look_up(strand, lane, address)
    if segment and not address & size - 1 and 0 <= address - segment.base <= segment.size - needed:
        return segment
    journal, where = strand.warp.grid.journal, f"at {address:#x}, where there is no memory"
    if segment:
        where = f"at offset {address - segment.base} of {segment.name}, which has {segment.size} bytes"
    if address & size - 1:
        message = f"a misaligned access of {size} bytes {where}"
        journal.stop("misaligned", message, Ending.FAULT, MISALIGNED_ADDRESS)
    journal.stop("out-of-bounds", f"an access of {size} bytes {where}", Ending.FAULT, ILLEGAL_ADDRESS)


def _is_one_access(strand: Strand, address: Value) -> bool:
    """The same local address means different memory in each lane."""
    return type(address) is int and (strand.lanes.count == 1 or not LOCAL <= address < _LOCAL_END)


def _by_lane(strand: Strand, address: Value) -> Iterator[tuple[int, int]]:
    lanes = strand.lanes
    strand.warp.grid.journal.work += _ACCESS_WORK * lanes.count
    for lane, each in zip(lanes.indices, lanes.each(address), strict=True):
        yield lane, each if type(each) is int else settle(each, "an address")


def _find_elements(strand: Strand, addresses: Sequence[Value], size: int) -> tuple[Segment, list[int]] | None:
    """Where several lanes reach into one segment that they share, which can be done for all at once."""
    if len(addresses) == 1 or type(addresses[0]) is not int:
        return None
    segment = _look_up(strand, strand.lanes.first, addresses[0])
    if not segment or segment.space == "local" or not (indices := segment.find_elements(addresses, size)):
        return None
    strand.warp.grid.journal.work += 2 * len(indices)
    return segment, indices


def check(strand: Strand, address: Value, size: int) -> None:
    """That a vector is aligned and inside."""
    if _is_one_access(strand, address):
        _find(strand, strand.lanes.first, address, size, size)
    elif not _find_elements(strand, strand.lanes.each(address), size):
        for lane, each in _by_lane(strand, address):
            _find(strand, lane, each, size, size)


def load(strand: Strand, address: Value, size: int, strong: bool) -> Value:
    lanes = strand.lanes
    if type(address) is Lanes:
        address = lanes.narrow(address)
    if _is_one_access(strand, address):
        return _load(strand, lanes.first, lanes.mask, address, size, strong)
    addresses = lanes.each(address)
    if not strong and (found := _find_elements(strand, addresses, size)):
        segment, indices = found
        if segment.space != "const":
            races.note_each(strand, segment, addresses, size, None)
        return lanes.gather(segment.load_elements(indices, size))
    return lanes.gather(
        [_load(strand, lane, 1 << lane, each, size, strong) for lane, each in _by_lane(strand, address)]
    )


def _load(strand: Strand, lane: int, mask: int, address: int, size: int, strong: bool) -> Value:
    segment, warp = _find(strand, lane, address, size, 1), strand.warp
    if warp.shares and segment.space in ("global", "shared"):
        if strong:
            warp.polled = True
            races.synchronise(warp, mask, segment, address, False)
        else:
            races.note(strand, mask, segment, address, size, None)
    value = segment.load(address - segment.base, size)
    if type(value) is Vague and value.unset:
        return _ignore_rest_of_word(strand, segment, address, size, value)
    return value


def _ignore_rest_of_word(strand: Strand, segment: Segment, address: int, size: int, value: Vague) -> Value:
    """Some library functions load a whole word for the sake of part of it, and branch on the rest in ways
    that come to the same in the end.  Any value will do for that rest.
    """
    function = strand.code.routine.function.name
    if function.startswith(races.SUBWORD):
        segment.store(address - segment.base, size, value.value)
        return value.value
    known = ((value.unset & -value.unset).bit_length() - 1) // 8
    is_past_string = function in _WORD_AT_A_TIME and 0 in value.value.to_bytes(size, "little")[:known]
    return value.value if is_past_string else value


def store(strand: Strand, address: Value, size: int, value: Value, strong: bool) -> None:
    warp, lanes = strand.warp, strand.lanes
    if type(value) is Lanes:
        value = lanes.narrow(value)
    if type(address) is Lanes:
        address = lanes.narrow(address)
    if type(value) is not Lanes and _is_one_access(strand, address):
        _store(strand, lanes.first, lanes.mask, address, size, value, strong)
        return
    addresses, values = lanes.each(address), lanes.each(value)
    found = not (strong or warp.fenced or warp.grid.trace) and _find_elements(strand, addresses, size)
    if found and found[0].space != "const":
        segment, indices = found
        changes = segment.store_elements(indices, size, values)
        if True in changes:
            warp.grid.memory.changes += 1
        races.note_each(strand, segment, addresses, size, changes)
        return
    fenced = warp.fenced
    for (lane, target), each in zip(_by_lane(strand, address), values, strict=True):
        warp.fenced = fenced
        _store(strand, lane, 1 << lane, target, size, each, strong)


def _store(strand: Strand, lane: int, mask: int, address: int, size: int, value: Value, strong: bool) -> None:
    segment, warp = _find(strand, lane, address, size, size), strand.warp
    grid = warp.grid
    if segment.space == "const":
        message = f"a store to the constant {segment.name}"
        grid.journal.stop("read-only", message, Ending.FAULT, ILLEGAL_ADDRESS)
    changed = segment.store(address - segment.base, size, value)
    grid.memory.changes += changed
    if segment.space == "local":
        return
    if warp.shares:
        if strong or warp.fenced:
            warp.fenced = False
            races.synchronise(warp, mask, segment, address, True)
        else:
            races.note(strand, mask, segment, address, size, changed)
    if grid.trace:
        _trace_writer(strand, lane, segment, address, size)


def _trace_writer(strand: Strand, lane: int, segment: Segment, address: int, size: int) -> None:
    if (trace := strand.warp.grid.trace) and segment.space == "global":
        trace.writers.update(dict.fromkeys(range(address, address + size), strand.warp.first_thread + lane))


def update(strand: Strand, address: Value, operation: Operation, operands: list[Value], name: str) -> Value:
    """An atomic operation, lane by lane; gives the old values."""
    warp, lanes, size = strand.warp, strand.lanes, operation.bits // 8
    warp.polled = True
    addresses, columns = lanes.each(address), [lanes.each(operand) for operand in operands]
    found = not warp.grid.trace and _find_elements(strand, addresses, size)
    if found and found[0].space != "const" and races.synchronise_alone(strand, found[0], addresses):
        segment, indices = found
        before = lanes.gather(segment.load_elements(indices, size))
        after = lanes.each(apply(operation, lanes, before, *operands))
        if True in segment.store_elements(indices, size, after):
            warp.grid.memory.changes += 1
        return before
    olds, changes = [], warp.grid.memory.changes
    for (lane, target), *given in zip(_by_lane(strand, address), *columns, strict=True):
        segment = _find(strand, lane, target, size, 1 if name == "cas" else size)
        if segment.space in ("local", "const"):
            message = f"an atomic operation on the {segment.space} memory of {segment.name}"
            warp.grid.journal.stop("address-space", message, Ending.FAULT, "CUDA_ERROR_INVALID_ADDRESS_SPACE")
        old = segment.load(target - segment.base, size)
        new = apply_to_lane(operation, (old, *given))
        if warp.shares and races.synchronise(warp, 1 << lane, segment, target, True):
            old, new = _doubt_order(strand, operation, name, old, new, given)
        warp.grid.memory.changes += segment.store(target - segment.base, size, new)
        _trace_writer(strand, lane, segment, target, size)
        olds.append(old)
    if name in ("cas", "exch") and changes == warp.grid.memory.changes:
        # Probably a lock that is taken, so a whole turn of trying would be wasted.
        warp.grid.deadline = min(warp.grid.deadline, warp.grid.journal.work + _RETRY_WORK)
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
