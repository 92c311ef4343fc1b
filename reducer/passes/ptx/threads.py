"""Launches fewer threads."""

import math
from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx.launch import Launch
from interestingness.ptx.syntax import Name, Number
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.ptx import registers
from reducer.passes.ptx.draft import PtxDraft
from reducer.passes.ptx.program import PtxProgram, load
from reducer.passes.ptx.run import WARP, KernelRun, observe

_ONE = (1, 1, 1)


def keep_failing_thread(subject: Subject) -> Iterator[Edit]:
    """Launch one thread, and tell it the failing thread's place in constants."""
    run = observe(subject)
    if not run or run.launch.grid == run.launch.block == _ONE:
        return
    alone, place = replace(run.launch, grid=_ONE, block=_ONE), _find_place(run)
    changes: list[Change] = [run.program.relaunch(alone)]
    for routine in run.program.routines:
        draft = PtxDraft(routine)
        for index, node in routine.nodes.items():
            match node.instruction.operands:
                case (Name(target), Name(special)) if special in place and node.instruction.opcode in (
                    "mov",
                    "cvt",
                ):
                    draft.assign(index, target, place[special])
        if draft.replaced:
            changes += draft.finish()
    yield tuple(changes)


def launch_fewer(subject: Subject) -> Iterator[Edit]:
    """Without the interpreter to judge a part of a warp, warps stay whole."""
    program = load(subject.text)
    launch = program.launch
    if launch and launch.grid != _ONE:
        yield from _relaunch(program, replace(launch, grid=_ONE))
        yield from _relaunch(program, replace(launch, grid=(max(launch.grid[0] // 2, 1), *launch.grid[1:])))
    if launch and launch.block != _ONE:
        sizes = (1, 2, 4, 8, 16, WARP, 64, 128) if observe(subject) else (WARP, 64, 128)
        for size in (size for size in sizes if size < math.prod(launch.block)):
            yield from _relaunch(program, replace(launch, block=(size, 1, 1)))
    if launch and launch.shared and observe(subject):
        yield from _relaunch(program, replace(launch, shared=0))


def _relaunch(program: PtxProgram, launch: Launch) -> Iterator[Edit]:
    if launch != program.launch:
        yield (program.relaunch(launch),)


def _find_place(run: KernelRun) -> dict[str, Number]:
    """The special registers whose values would change."""
    place = {"%laneid": run.thread % math.prod(run.launch.block) % WARP}
    number = run.thread
    for name, sizes in (("tid", run.launch.block), ("ctaid", run.launch.grid)):
        for axis, size in zip("xyz", sizes, strict=True):
            number, place[f"%{name}.{axis}"] = divmod(number, size)
            place |= {f"%n{name}.{axis}": size} if size > 1 else {}
    return {name: registers.literal(value) for name, value in place.items() if value}
