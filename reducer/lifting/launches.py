"""Makes a stand-alone kernel of a captured launch of an offloading program."""

import math
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace

from interestingness.core.case import Case
from interestingness.core.machine import Dimensions
from interestingness.core.outcome import Ending
from interestingness.device.capture import Capture
from reducer.lifting.calls import call_through_pointers
from reducer.lifting.endings import OUT, store_endings, store_printing
from reducer.lifting.kernel import ONE, STACKS, KernelPlan, Pointer, count_lanes, make_kernel, stack_size
from reducer.lifting.relocation import relocate
from reducer.lifting.serial import serialise

_GANG = "%gang"
"""A buffer with a gang's number, and the number of gangs."""
_GRID_QUERY = re.compile(r"mov\.u32 (\S+), %(n?)ctaid\.x;")
_MOST_GANGS = 8


def lift_launch(capture: Capture, own: Sequence[str], libraries: Sequence[str]) -> Iterator[Case]:
    """Variants with few threads and no libgomp come first, and the launch as it was made comes last."""
    relocated = relocate(capture, own)
    if relocated is None:
        return
    text, plan = relocated
    plan = replace(plan, buffers={**plan.buffers, OUT: bytes(4)})
    quiet = store_endings(text)

    def shaped(code: str, plan: KernelPlan, grid: Dimensions, block: Dimensions) -> Case:
        inputs = (*plan.inputs, Pointer(STACKS), stack_size(math.prod(grid) * block[1]))
        plan = replace(plan, teardown=plan.teardown if grid == ONE else ())
        return make_kernel(
            [code, *libraries], replace(plan, inputs=inputs, grid=grid, block=block, shared=capture.shared)
        )

    if capture.is_openmp and (serial := serialise(quiet, body := f"{capture.kernel}$impl")):
        serial, size = store_printing(serial, 4) if count_lanes(serial) == 1 else (serial, 4)
        alone = replace(plan, root=body, buffers={**plan.buffers, OUT: bytes(size)})
        yield make_kernel([serial, *libraries], alone)
        yield make_kernel([call_through_pointers(serial), *libraries], alone)

    lanes, workers, _ = capture.block
    # No block can know that the others are done with the pointers, so with several they stay in the buffers.
    # That serves for a hang or a fault, but not for wrong values.
    largest = ONE if plan.teardown and capture.ending is Ending.EXIT else capture.grid
    grids = dict.fromkeys([(min(largest[0], 2), 1, 1), largest])
    # A thread that leaves quietly may keep the others waiting, so the traps are offered too.
    for code in dict.fromkeys([quiet, text]):
        for count in dict.fromkeys([1, min(workers, 2), workers]):
            yield shaped(code, plan, ONE, (lanes, count, 1))
        if plan.teardown and not capture.is_openmp and _GRID_QUERY.search(code):
            for gang in range(1, min(capture.grid[0], _MOST_GANGS)):
                buffers = {**plan.buffers, _GANG: struct.pack("<II", gang, capture.grid[0])}
                yield shaped(_as_one_gang(code), replace(plan, buffers=buffers), ONE, capture.block)
        yield from (shaped(code, plan, grid, capture.block) for grid in grids if grid != ONE)
    yield shaped(call_through_pointers(text), plan, largest, capture.block)


def _as_one_gang(text: str) -> str:
    """Have a lone block do the share of any gang."""
    return _GRID_QUERY.sub(lambda found: f"ld.u32 {found[1]}, {Pointer(_GANG, 4 if found[2] else 0)};", text)
