"""The state of a launch: its threads, and the blocks of translated code that they stand in.

A warp runs in lockstep, as GCC's code expects.  Where its lanes part, each *strand* takes a copy of the
registers; strands that reach the same block through the same calls are merged again.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from interestingness.core.machine import Dimensions
from interestingness.interpreter.history import Clock, History
from interestingness.interpreter.image import Image
from interestingness.interpreter.journal import Journal, Site
from interestingness.interpreter.memory import LOCAL, DeviceMemory, Pages, Segment, map_segment, place
from interestingness.interpreter.routine import BasicBlock, Routine
from interestingness.interpreter.trace import Trace
from interestingness.interpreter.values import (
    WARP_SIZE,
    LaneSet,
    Registers,
    Value,
    lane_set,
    ones,
    unset_register,
)
from interestingness.ptx.syntax import Function, Module

Source = str | int
"""The key of a register, or a constant."""
Step = Callable[[Registers, "Strand"], Any]
"""Carries out an instruction.  Raises KeyError, before any effect, for a register with no value yet."""


class Assignment(NamedTuple):
    """A step that is simple enough to be written in line."""

    target: str
    expression: str
    sources: tuple[Source, ...]


class Translation(NamedTuple):
    step: Step
    assignments: Sequence[Assignment] = ()
    """The same as `step`, where the operands are plain.  Only the last may write a source of the others."""
    guard: tuple[str, bool] | None = None
    """The predicate's key, and whether it is negated."""
    written: Sequence[str] = ()
    address: Callable[[Registers, Strand], Value] | None = None
    is_pure: bool = False


class CodeBlock:
    """A basic block with the steps that carry it out.  `blocks.prepare` makes them when first needed."""

    __slots__ = (
        "cost",
        "following",
        "plain",
        "runs",
        "siblings",
        "source",
        "steps",
        "traced",
        "translations",
    )

    def __init__(self, source: BasicBlock, siblings: list[CodeBlock]) -> None:
        self.source = source
        self.siblings = siblings
        """All the blocks of its function, by index."""
        self.following: CodeBlock
        self.translations: list[Translation] = []
        self.plain: list[tuple[int, Step]] = []
        """A numbered step for each instruction, then one that gives the next block if the last does not."""
        self.steps: list[tuple[int, Step]] = []
        """The same, or one step that does the work of all."""
        self.traced: list[tuple[int, Step]] | None = None
        self.cost = self.runs = 0

    @property
    def successors(self) -> list[CodeBlock]:
        return [self.siblings[index] for index in self.source.routine.successors[self.source.index]]

    def ending(self) -> CodeBlock:
        """The last instruction by itself, for lanes that must carry it out apart from the others."""
        block = CodeBlock(self.source.ending(), self.siblings)
        block.following = self.following
        return block


class Linked(NamedTuple):
    """A function of an image, ready to be called."""

    routine: Routine
    entry: CodeBlock
    symbols: Registers
    """The addresses that it has needed so far; each activation's registers start from these."""


@lru_cache(maxsize=64)
def _entries(module: Module) -> dict[str, CodeBlock]:
    """The first blocks of those functions of a module that have been called so far, in any run."""
    return {}


def _link(module: Module, function: Function) -> Linked:
    entries = _entries(module)
    if function.name not in entries:
        blocks: list[CodeBlock] = []
        blocks += [CodeBlock(source, blocks) for source in Routine(module, function).blocks]
        for block, following in pairwise(blocks):
            block.following = following
        entries[function.name] = blocks[0]
    entry = entries[function.name]
    return Linked(entry.source.routine, entry, {})


@dataclass(eq=False, slots=True)
class Grid:
    journal: Journal
    memory: DeviceMemory
    image: Image
    linked: dict[int, Linked | str]
    """What `function_at` has found, in this launch and earlier ones of the image."""
    size: Dimensions
    block_size: Dimensions
    dynamic_shared: int
    converges: bool
    """Whether lanes are ordered by parting and meeting again, as they were before sm_70."""
    redundant: bool
    """Whether all lanes of a warp act as one thread, as under -muniform-simt."""
    trace: Trace | None
    output: bytearray = field(default_factory=bytearray)
    deadline: int = 0
    """The amount of work at which the running warp's turn ends."""
    history: History | None = None
    last_print: tuple[Warp, int, bytes] | None = None

    @property
    def threads(self) -> int:
        return math.prod(self.size) * math.prod(self.block_size)

    def function_at(self, address: int) -> Linked | str:
        """A function to run, or the name of a system call."""
        if address not in self.linked:
            found = self.image.function_at(address)
            self.linked[address] = found if isinstance(found, str) else _link(*found)
        return self.linked[address]


class ThreadBlock:
    def __init__(self, grid: Grid, number: int) -> None:
        self.grid, self.number = grid, number
        self.pages: Pages = {}
        self.history: History | None = None
        self.barriers: dict[int, Any] = {}
        threads = math.prod(grid.block_size)
        self.warps = [
            Warp(self, start // WARP_SIZE, min(WARP_SIZE, threads - start))
            for start in range(0, threads, WARP_SIZE)
        ]


class Warp:
    def __init__(self, thread_block: ThreadBlock, index: int, lanes: int) -> None:
        self.thread_block, self.grid, self.index = thread_block, thread_block.grid, index
        self.first_thread = thread_block.number * math.prod(thread_block.grid.block_size) + index * WARP_SIZE
        self.alive = ones(lanes)
        self.ready: list[Strand] = []
        self.waiting: list[Strand] = []
        """At a barrier or a collective instruction."""
        self.spinning: list[Strand] = []
        self.spun_at = 0
        """The memory's count of changes when the first of `spinning` was seen to repeat itself."""
        self.overruns = 0
        self.polled = False
        self.stacks: list[Pages] = [{} for _ in range(lanes)]
        self.specials: dict[str, Value] = {}
        self.shares = thread_block.grid.threads > 1
        self.time = 1
        self.clock: Clock = {}
        self.meetings: dict[int, int] = {}
        """For each set of lanes that has synchronised: the last time before it did."""
        self.fenced = False

    def meet(self, mask: int) -> None:
        if mask == self.alive:
            self.meetings = {ones(WARP_SIZE): self.time}
        else:
            self.meetings[mask] = self.time
        self.time += 1


@dataclass(eq=False, slots=True)
class CallFrame:
    """A suspended activation.  Strands that parted after the call share it, and copy it as they return."""

    code: Linked
    block: CodeBlock
    registers: Registers
    caller: CallFrame | None
    top: int
    mask: int
    results: Sequence[str]
    depth: int
    path: tuple[int, ...] | None = None

    def find_path(self) -> tuple[int, ...]:
        path: tuple[int, ...] = ()
        pending: list[CallFrame] = []
        caller: CallFrame | None = self
        while caller and not (path := caller.path or ()):
            pending.append(caller)
            caller = caller.caller
        for each in reversed(pending):
            each.path = path = (*path, each.block.source.find_rank())
        return path


class Strand:
    """Those lanes of a warp that stand at the same instruction, with their registers and calls."""

    __slots__ = ("at", "block", "caller", "code", "lanes", "registers", "request", "top", "warp")

    def __init__(self, warp: Warp, lanes: LaneSet, caller: CallFrame | None, top: int) -> None:
        self.warp, self.lanes, self.caller, self.top = warp, lanes, caller, top
        self.code: Linked
        self.registers: Registers
        self.block: CodeBlock
        self.at = 0
        """The index, in its block, of the instruction under way."""
        self.request: Any = None
        """What it is waiting for."""

    def locate(self) -> Site:
        return self.block.source.locate(self.at)

    def find_path(self) -> tuple[int, ...]:
        """The strand with the least path is furthest behind."""
        rank = self.block.source.find_rank()
        return (*self.caller.find_path(), rank) if self.caller else (rank,)

    def enter(self, code: Linked) -> CodeBlock:
        self.code, self.registers = code, code.symbols.copy()
        for key, variable in code.routine.locals:
            self.registers[key] = self.push(variable.name, variable.size, code.routine.align(variable))
        return code.entry

    def push(self, name: str, size: int, align: int) -> int:
        """Fresh local memory for each lane, until the function returns."""
        grid = self.warp.grid
        address, self.top = place(self.top, size, align, grid.memory.layout)
        grid.journal.work += self.lanes.count * (8 + (min(size, 1 << 18) >> 5))
        for lane in self.lanes.indices:
            map_segment(self.warp.stacks[lane], Segment(name, "local", LOCAL + address, size))
        return address

    def split(self, mask: int) -> Strand:
        """Give some of the lanes to a new strand."""
        if self.warp.grid.converges:
            self.warp.meet(self.lanes.mask)
        other = Strand(self.warp, lane_set(mask), self.caller, self.top)
        other.code, other.block, other.at = self.code, self.block, self.at
        other.registers = self.registers.copy()
        self.lanes = lane_set(self.lanes.mask & ~mask)
        return other

    def is_beside(self, other: Strand) -> bool:
        mine, theirs = self.caller, other.caller
        while mine is not theirs and mine and theirs and mine.block.following is theirs.block.following:
            mine, theirs = mine.caller, theirs.caller
        return self.block is other.block and mine is theirs

    def absorb(self, other: Strand) -> None:
        """Take the lanes of a strand that is beside this one."""
        mask = self.lanes.mask | other.lanes.mask
        self._blend(self.registers, other.registers, other.lanes, self.code)
        self.top = max(self.top, other.top)
        mine, theirs = self.caller, other.caller
        callee: Strand | CallFrame = self
        while mine and theirs and mine is not theirs:
            registers, top = mine.registers.copy(), max(mine.top, theirs.top)
            self._blend(registers, theirs.registers, other.lanes, mine.code)
            both = CallFrame(
                mine.code, mine.block, registers, mine.caller, top, mask, mine.results, mine.depth
            )
            callee.caller = both
            callee = both
            mine, theirs = mine.caller, theirs.caller
        self.lanes = lane_set(mask)
        if self.warp.grid.converges:
            self.warp.meet(mask)

    def _blend(self, mine: Registers, theirs: Registers, lanes: LaneSet, code: Linked) -> None:
        self.warp.grid.journal.work += 20 + len(mine) // 4
        if mine.keys() != theirs.keys():
            widths = code.routine.widths
            for registers, others in ((mine, theirs), (theirs := theirs.copy(), mine)):
                for key in others.keys() - registers.keys():
                    registers[key] = unset_register(key, widths[key]) if key in widths else others[key]
        blend, own = lanes.blend, self.lanes.blend
        fewer = lanes.count <= self.lanes.count
        for key, value in theirs.items():
            if value is not (old := mine[key]):
                mine[key] = blend(value, old) if fewer else own(old, value)
