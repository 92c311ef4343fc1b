"""Runs a grid: thread blocks one by one, their warps in turns, and in a warp the lanes that are behind."""

import math
from collections.abc import Sequence

from interestingness.core.outcome import Ending
from interestingness.interpreter.blocks import HOT, compile_block, prepare, supply
from interestingness.interpreter.collective import Arrival
from interestingness.interpreter.control import Undecided
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.speculation import take_doubtful_branch
from interestingness.interpreter.threads import CallFrame, Grid, Linked, Strand, ThreadBlock, Warp
from interestingness.interpreter.tracing import traced_steps
from interestingness.interpreter.values import lane_set

_TURN = 6000
"""The work that a warp does before the next has its turn."""
_TURNS_BEFORE_YIELDING = 8
"""After this many whole turns, a strand that may be polling lets the others go first."""
_SPIN_CHECKS = 8
"""How often in a turn a strand is compared with what it was at the start."""
_DEEPEST_SNAPSHOT = 32


class Scheduler:
    def __init__(self, grid: Grid, kernel: Linked, arguments: Sequence[int], budget: int) -> None:
        self._grid, self._kernel, self._arguments, self._budget = grid, kernel, arguments, budget
        self._journal = grid.journal
        self._strand: Strand
        self._journal.locate = lambda: self._strand.locate()

    def run(self) -> None:
        """Further thread blocks start early only when those under way are waiting for something.

        Lanes overtake a spinning strand of their warp only as a last resort, since GCC's code counts on their
        staying together.
        """
        numbers = iter(range(math.prod(self._grid.size)))
        warps: list[Warp] = []
        while True:
            warps = [warp for warp in warps if warp.alive]
            progressed = [warp for warp in warps if self._take_turn(warp, overtakes=not self._grid.converges)]
            if self._journal.work > self._budget:
                raise CannotJudge("the program runs too long for the interpreter")
            if progressed:
                continue
            if (number := next(numbers, None)) is not None:
                warps += self._start(number)
            elif not warps:
                return
            elif not any(self._take_turn(warp, overtakes=True) for warp in warps):
                self._report_hang(warps)

    def _start(self, number: int) -> list[Warp]:
        thread_block = ThreadBlock(self._grid, number)
        for warp in thread_block.warps:
            self._journal.work += 100
            self._strand = strand = Strand(warp, lane_set(warp.alive), None, self._grid.memory.stack_bottom)
            strand.block = strand.enter(self._kernel)
            strand.registers.update(zip(self._kernel.routine.parameter_keys, self._arguments, strict=True))
            warp.ready.append(strand)
        return thread_block.warps

    def _report_hang(self, warps: list[Warp]) -> None:
        if spinning := [strand for warp in warps for strand in warp.spinning]:
            self._strand = spinning[0]
            self._journal.stop("endless-loop", "this loop repeats itself and never ends", Ending.HANG)
        self._strand = warps[0].waiting[0]
        if type(self._strand.request) is Arrival:
            self._journal.stop("divergent-barrier", "some threads never reach this barrier", Ending.HANG)
        self._journal.stop("shuffle-mask", "some lanes of the member mask never come here", Ending.HANG)

    def _take_turn(self, warp: Warp, overtakes: bool) -> bool:
        """Tell whether the warp had anything to do."""
        grid, journal, ready = self._grid, self._journal, warp.ready
        if warp.spinning and warp.spun_at != grid.memory.changes:
            ready += warp.spinning
            warp.spinning.clear()
        if not ready or (warp.spinning and not overtakes):
            return False
        grid.deadline = journal.work + _TURN
        watches, held = warp.overruns > 0, []
        turns_allowed = _TURNS_BEFORE_YIELDING if overtakes else 16 * _TURNS_BEFORE_YIELDING
        if warp.overruns >= turns_allowed and warp.polled and len(ready) > 1:
            warp.overruns, warp.polled = 0, False
            held.append(self._choose(ready)[0])
        while ready and journal.work < grid.deadline and (overtakes or not warp.spinning):
            self._run(*self._choose(ready), watches)
        ready += held
        warp.overruns = warp.overruns + 1 if ready or warp.spinning else 0
        return True

    def _choose(self, ready: list[Strand]) -> tuple[Strand, tuple[int, ...] | None]:
        """Take out the hindmost strand, merged with those beside it; and give the next one's path."""
        if len(ready) == 1:
            return ready.pop(), None
        paths = sorted([(strand.find_path(), index) for index, strand in enumerate(ready)])
        least, strands = paths[0][0], [(path, ready[index]) for path, index in paths]
        self._strand = chosen = strands[0][1]
        chosen.at = 0
        next_path = None
        ready.clear()
        for path, strand in strands[1:]:
            if path == least and chosen.is_beside(strand):
                chosen.absorb(strand)
            else:
                ready.append(strand)
                next_path = next_path or path
        return chosen, next_path

    def _run(self, strand: Strand, next_path: tuple[int, ...] | None, watches: bool) -> None:
        """Run until the strand stops, parts, catches up with the next strand, or has had its turn."""
        self._strand = strand
        grid, journal, warp, traces = self._grid, self._journal, strand.warp, self._grid.trace is not None
        ready, block = warp.ready, strand.block
        others = len(ready)
        watched, checks = block if watches else None, _SPIN_CHECKS
        before = self._snapshot(strand) if watches else None
        while True:
            if not block.steps:
                prepare(block)
            block.runs += 1
            if block.runs == HOT:
                compile_block(block, strand)
            journal.work += block.cost
            registers = strand.registers
            steps = traced_steps(block) if traces else block.steps
            while True:
                try:
                    for strand.at, step in steps:
                        following = step(registers, strand)
                    break
                except Undecided as branch:
                    following = take_doubtful_branch(strand, *branch.args)
                    break
                except KeyError as error:
                    supply(strand, error)
                    steps = (traced_steps(block) if traces else block.plain)[strand.at :]
            if following is None:
                return
            strand.block = block = following
            if block is watched:
                if before and before == self._snapshot(strand):
                    if not warp.spinning:
                        warp.spun_at = self._grid.memory.changes
                    warp.spinning.append(strand)
                    return
                checks -= 1
                watched = watched if checks else None
            if journal.work >= grid.deadline:
                self._check_way_out(strand)
                break
            if ready and (len(ready) != others or (next_path and strand.find_path() >= next_path)):
                break
        ready.append(strand)

    def _snapshot(self, strand: Strand) -> list[object] | None:
        state: list[object] = [self._grid.memory.changes, strand.lanes, strand.registers.copy()]
        caller: CallFrame | None = strand.caller
        if caller and caller.depth > _DEEPEST_SNAPSHOT:
            return None
        while caller:
            state += [caller.block, caller.registers.copy()]
            caller = caller.caller
        return state

    def _check_way_out(self, strand: Strand) -> None:
        block = strand.block.source
        if strand.warp.overruns >= _TURNS_BEFORE_YIELDING // 2 and block.index not in block.routine.can_leave:
            strand.at = 0
            self._journal.stop("endless-loop", "no path leads out of this loop", Ending.HANG)
