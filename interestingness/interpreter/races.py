"""Finds data races: two plain accesses, one of them a change, that nothing puts in order.

Each warp has a vector clock.  Barriers order warps; so does reading a location that an atomic, volatile or
fenced store has written.  Within a warp, its meetings order lanes.  Where the memory model is subtler than
that, accesses count as ordered: a race may be missed, but is not made up.
"""

from collections.abc import Iterable
from typing import NamedTuple

from interestingness.interpreter.findings import Severity
from interestingness.interpreter.journal import Site
from interestingness.interpreter.memory import Segment
from interestingness.interpreter.routine import Block
from interestingness.interpreter.threads import Clock, Strand, Warp

_MOST_ACCESSES = 6
"""Remembered for one word."""
_RUNTIME = ("gomp_", "GOMP_", "omp_", "_gfortran")

Access = tuple[Warp, int, int, int, bool, Block, int]
"""Who, at what time, which lanes, which bytes of the word, whether it wrote, and where."""


class Release(NamedTuple):
    clock: Clock
    warp: Warp
    time: int
    lanes: int
    """All lanes of that warp that have taken part."""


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


def _is_ordered(warp: Warp, lanes: int, earlier: Warp, time: int, earlier_lanes: int, wrote: bool) -> bool:
    if earlier is not warp:
        return time <= warp.clock.get(earlier.first_thread, 0)
    both = lanes | earlier_lanes
    if not both & both - 1 or (wrote and both == earlier_lanes):
        return True
    if warp.grid.redundant and warp.alive in (lanes, earlier_lanes):
        return True
    return any(time <= met and mask & lanes and mask & earlier_lanes for mask, met in warp.meetings.items())


def note(strand: Strand, lanes: int, segment: Segment, address: int, size: int, change: bool | None) -> None:
    """Record a plain access.  `change` is None for a load, and for a store whether it changed anything."""
    warp = strand.warp
    owner = warp.team if segment.space == "shared" else warp.grid
    if address in owner.releases and change is None:
        acquire(warp, lanes, owner.releases[address])
    history = owner.history
    span = (1 << size) - 1 << (address & 3) & 15
    access = (warp, warp.time, lanes, span, bool(change), strand.block, strand.at)
    for word in (address >> 2, (address >> 2) + 1) if size > 4 else (address >> 2,):
        kept = [access]
        for earlier in history.get(word, ()):
            other, time, other_lanes, other_span, wrote, block, at = earlier
            if not span & other_span:
                kept.append(earlier)
            elif not (wrote or change):
                if other is not warp or (other_lanes | lanes != lanes and time != warp.time):
                    kept.append(earlier)
                elif other_lanes | lanes != lanes:
                    kept[0] = (warp, time, kept[0][2] | other_lanes, *access[3:])
            elif _is_ordered(warp, lanes, other, time, other_lanes, wrote):
                if not change or other_span & ~span:
                    kept.append(earlier)
            elif change is not False:
                _report(strand, segment, block.locate(at), wrote, bool(change))
        if len(kept) > _MOST_ACCESSES:
            kept.sort(key=lambda each: not each[4])
            kept.pop()
        history[word] = kept


def _report(strand: Strand, segment: Segment, earlier: Site, wrote: bool, writes: bool) -> None:
    journal = strand.warp.grid.journal
    if not (is_runtime(earlier) or is_runtime(strand.locate()) or journal.has("race")):
        message = (
            f"this {'store to' if writes else 'load from'} {segment.name} races with another thread's "
            f"{'store' if wrote else 'load'} on line {earlier.line}"
        )
        journal.report("race", Severity.UNDEFINED, message)


def acquire(warp: Warp, lanes: int, release: Release) -> None:
    if release.warp is warp:
        if release.lanes != lanes:
            warp.meet(release.lanes | lanes)
    elif warp.clock.get(release.warp.first_thread, 0) < release.time:
        warp.grid.journal.work += len(release.clock) // 4
        warp.clock = join((release.clock, warp.clock))


def synchronise(warp: Warp, lanes: int, segment: Segment, address: int, writes: bool) -> bool:
    """Record an atomic or volatile access, and tell whether another thread's might have come later instead."""
    releases = (warp.team if segment.space == "shared" else warp.grid).releases
    last: Release | None = releases.get(address)
    contended = False
    if last:
        contended = not _is_ordered(warp, lanes, last.warp, last.time, last.lanes, False)
        acquire(warp, lanes, last)
        lanes |= last.lanes if last.warp is warp else 0
    if writes:
        clock = join(publish(warp))
        releases[address] = Release(clock, warp, warp.time - 1, lanes)
    return contended
