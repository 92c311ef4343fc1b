"""Finds data races: two plain accesses, one of them a change, that nothing puts in order.

Each warp has a vector clock.  Barriers order warps; so does reading a location that an atomic, volatile or
fenced store has written.  Within a warp, its meetings order lanes.  Where the memory model is subtler than
that, accesses count as ordered: a race may be missed, but is not made up.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat

from interestingness.interpreter.findings import Severity
from interestingness.interpreter.history import Clock, History, ReleasePoint, WordAccess
from interestingness.interpreter.journal import Site
from interestingness.interpreter.memory import Segment
from interestingness.interpreter.threads import Strand, Warp

_MOST_ACCESSES = 6
"""Remembered for one word."""
SUBWORD = ("__atomic_", "__sync_", "libat_")
"""The functions of libgcc and libatomic that change a byte by a compare-and-swap of its whole word."""
_RUNTIME = ("gomp_", "GOMP_", "omp_", "_gfortran", *SUBWORD)

_QUICK_WORK, _WORK = 4, 12


def _history(warp: Warp, segment: Segment) -> History:
    holder = warp.thread_block if segment.space == "shared" else warp.grid
    if not holder.history:
        holder.history = History()
    return holder.history


def join(clocks: Iterable[Clock]) -> Clock:
    joined: Clock = {}
    for clock in {id(each): each for each in clocks}.values():
        if not joined:
            joined = clock.copy()
            continue
        for warp, time in clock.items():
            if time > joined.get(warp, 0):
                joined[warp] = time
    return joined


def publish(warp: Warp) -> list[Clock]:
    """All that the warp has done and seen so far."""
    warp.time += 1
    return [warp.clock, {warp.first_thread: warp.time - 1}]


def is_runtime(site: Site) -> bool:
    """libgomp's relaxed atomics are plain loads and stores in PTX, so its own accesses prove nothing."""
    return site.function.startswith(_RUNTIME)


def _is_ordered(warp: Warp, lanes: int, earlier: int, time: int, earlier_lanes: int, wrote: bool) -> bool:
    if earlier != warp.first_thread:
        return time <= warp.clock.get(earlier, 0)
    both = lanes | earlier_lanes
    if not both & both - 1 or (wrote and both == earlier_lanes):
        return True
    if warp.grid.redundant and warp.alive in (lanes, earlier_lanes):
        return True
    return any(time <= met and mask & lanes and mask & earlier_lanes for mask, met in warp.meetings.items())


def note_each(
    strand: Strand, segment: Segment, addresses: Sequence[int], size: int, changes: list[bool] | None
) -> None:
    """Record a plain access by each lane."""
    warp, lanes = strand.warp, strand.lanes
    history, start = _history(warp, segment), addresses[0] & 3
    if size >= 4 or all(address & 3 == start for address in addresses):
        owners = [warp.first_thread << 32 | 1 << lane for lane in lanes.indices]
        words = [address - start for address in addresses] if start else list(addresses)
        if size > 4:
            words, owners = words + [word + 4 for word in words], owners * 2
        if list(map(history.owners.setdefault, words, owners)) == owners and (
            not history.releases or changes or _are_own(history, warp, lanes.indices, addresses)
        ):
            wrote = bool(changes and True in changes)
            span = (1 << size) - 1 << start & 15
            access = (warp.first_thread, warp.time, 0, span, wrote, strand.block.source, strand.at)
            (history.stores if wrote else history.loads).update(zip(words, repeat(access)))
            return
    for lane, address, change in zip(lanes.indices, addresses, changes or repeat(None), strict=False):
        note(strand, 1 << lane, segment, address, size, change)


def note(strand: Strand, lanes: int, segment: Segment, address: int, size: int, change: bool | None) -> None:
    """Record a plain access.  `change` is None for a load, and for a store whether it changed anything."""
    warp = strand.warp
    history = _history(warp, segment)
    if change is None and address in history.releases:
        _acquire(warp, lanes, history.releases[address])
    span = (1 << size) - 1 << (address & 3) & 15
    access = (warp.first_thread, warp.time, lanes, span, bool(change), strand.block.source, strand.at)
    owner = warp.first_thread << 32 | lanes if warp.grid.redundant or not lanes & lanes - 1 else None
    for word in (address, address + 4) if size > 4 else (address & ~3,):
        if owner and history.owners.setdefault(word, owner) == owner:
            warp.grid.journal.work += _QUICK_WORK
            (history.stores if change else history.loads)[word] = access
        else:
            warp.grid.journal.work += _WORK
            history.shared[word] = _compare(strand, segment, access, change, history.share(word))


def _compare(
    strand: Strand, segment: Segment, access: WordAccess, change: bool | None, earlier_ones: list[WordAccess]
) -> list[WordAccess]:
    """Report any race, and give the accesses that are still worth remembering.

    A store of the value that is there already makes the store that put it there harmless.
    """
    own, now, lanes, span = access[:4]
    kept = [access]
    for earlier in earlier_ones:
        other, time, other_lanes, other_span, wrote, block, at = earlier
        if not span & other_span:
            kept.append(earlier)
        elif not (wrote or change):
            if other != own or (other_lanes | lanes != lanes and time != now):
                kept.append(earlier)
            elif other_lanes | lanes != lanes:
                kept[0] = (own, time, kept[0][2] | other_lanes, *access[3:])
        elif _is_ordered(strand.warp, lanes, other, time, other_lanes, wrote):
            if not change or other_span & ~span:
                kept.append(earlier)
        elif change is not False:
            _report(strand, segment, block.locate(at), wrote, bool(change))
    if len(kept) > _MOST_ACCESSES:
        kept.sort(key=lambda each: not each[4])
        kept.pop()
    return kept


def _report(strand: Strand, segment: Segment, earlier: Site, wrote: bool, writes: bool) -> None:
    journal = strand.warp.grid.journal
    if not (is_runtime(earlier) or is_runtime(strand.locate()) or journal.has("race")):
        message = (
            f"this {'store to' if writes else 'load from'} {segment.name} races with another thread's "
            f"{'store' if wrote else 'load'} on line {earlier.line}"
        )
        journal.report("race", Severity.UNDEFINED, message)


def _acquire(warp: Warp, lanes: int, release: ReleasePoint) -> None:
    clock, other, time, other_lanes = release
    if other == warp.first_thread:
        if other_lanes != lanes:
            warp.meet(other_lanes | lanes)
    elif warp.clock.get(other, 0) < time:
        warp.grid.journal.work += len(clock) // 4
        warp.clock = join((clock, warp.clock, {other: time}))


def synchronise(warp: Warp, lanes: int, segment: Segment, address: int, writes: bool) -> bool:
    """Record an atomic or volatile access, and tell whether the one before might as well have come after."""
    releases = _history(warp, segment).releases
    warp.grid.journal.work += _WORK
    contended = False
    if last := releases.get(address):
        contended = not _is_ordered(warp, lanes, *last[1:], False)
        _acquire(warp, lanes, last)
        if last[1] == warp.first_thread:
            lanes |= last[3]
    if writes:
        releases[address] = (warp.clock, warp.first_thread, warp.time, lanes)
        warp.time += 1
    return contended


def _are_own(history: History, warp: Warp, lanes: list[int], addresses: Sequence[int]) -> bool:
    """Whether no other thread has synchronised through a lane's address."""
    for lane, last in zip(lanes, map(history.releases.get, addresses), strict=True):
        if last and (last[1] != warp.first_thread or last[3] != 1 << lane):
            return False
    return True


def synchronise_alone(strand: Strand, segment: Segment, addresses: Sequence[int]) -> bool:
    """Record an atomic operation by each lane, provided that none of them meets another thread's."""
    warp, lanes = strand.warp, strand.lanes.indices
    history = _history(warp, segment)
    if len(set(addresses)) < len(addresses) or not _are_own(history, warp, lanes, addresses):
        return False
    releases = [(warp.clock, warp.first_thread, warp.time, 1 << lane) for lane in lanes]
    history.releases.update(zip(addresses, releases, strict=True))
    warp.time += 1
    return True
