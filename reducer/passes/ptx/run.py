"""The interpreter's trace of the kernel under reduction, made once for all the passes."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

from interestingness.core.errors import UserError
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.trace import Trace
from interestingness.ptx.launch import Launch
from reducer.engine.edit import Subject
from reducer.passes.ptx.history import RegisterHistory
from reducer.passes.ptx.path import LONGEST, PathStep, access_size, build_path
from reducer.passes.ptx.program import PtxProgram, RoutineBody, load

WARP = 32


class KernelRun:
    def __init__(self, subject: Subject, program: PtxProgram, launch: Launch) -> None:
        self.subject, self.program, self.launch = subject, program, launch
        self.trace, buffers = self._interpret((0,))
        positions = [position for position, each in enumerate(launch.arguments) if each.is_buffer]
        self.buffers = dict(zip(positions, buffers, strict=False))
        """The address of each argument that is a buffer."""
        self._paths: dict[int, list[PathStep]] = {}

    @cached_property
    def wrong(self) -> dict[int, list[int]]:
        """The threads that write wrong bytes, with the addresses of those.  Thread 0 if none is known."""
        found: dict[int, list[int]] = {}
        for position, offset in self.subject.wrong_bytes():
            address = self.buffers.get(position, 0) + offset
            if address in self.trace.writers:
                found.setdefault(self.trace.writers[address], []).append(address)
        return found or {0: []}

    @property
    def thread(self) -> int:
        """The failing thread."""
        return next(iter(self.wrong))

    @cached_property
    def neighbours(self) -> range:
        """The failing thread's block if that is small, or else its warp."""
        block = math.prod(self.launch.block)
        size = block if block <= 2 * WARP else WARP
        start = self.thread - self.thread % block % size
        return range(start, min(start + size, start - start % block + block))

    @cached_property
    def histories(self) -> list[dict[RoutineBody, RegisterHistory]]:
        """Of each neighbour."""
        steps, places = self._interpret(self.neighbours)[0].steps, self.program.places
        found = [
            {routine: RegisterHistory(routine) for routine in self.program.routines} for _ in self.neighbours
        ]
        for thread, histories in zip(self.neighbours, found, strict=True):
            for place, values in steps[thread][:LONGEST]:
                if place in places:
                    routine, index = places[place]
                    histories[routine].indices.append(index)
                    histories[routine].values.append(values)
        return found

    def path(self, thread: int) -> list[PathStep]:
        if thread not in self._paths:
            trace = self._interpret((thread,))[0] if thread else self.trace
            self._paths[thread] = build_path(self.program, trace, thread)
        return self._paths[thread]

    def wrong_stores(self, thread: int) -> Iterator[PathStep]:
        """The steps that write the thread's wrong bytes."""
        wrong = set(self.wrong.get(thread, ()))
        stores = []
        for step in reversed(self.path(thread)) if wrong else ():
            if step.address is not None and step.instruction.opcode in ("st", "atom", "red"):
                written = range(step.address, step.address + access_size(step.instruction))
                if not wrong.isdisjoint(written):
                    wrong.difference_update(written)
                    stores.append(step)
        return reversed(stores)

    def _interpret(self, threads: Collection[int]) -> tuple[Trace, list[int]]:
        # Imported here, since a crash of the compiler is reduced without the interpreter and NumPy.
        from reducer.passes.ptx.recorder import record

        return record(self.program.text, self.launch, threads)


@lru_cache(maxsize=2)
def observe(subject: Subject) -> KernelRun | None:
    """None if values do not matter, or the interpreter cannot tell them."""
    program = load(subject.text)
    if not subject.runs or not program.launch or not program.kernel:
        return None
    try:
        return KernelRun(subject, program, program.launch)
    except (CannotJudge, UserError):
        return None
