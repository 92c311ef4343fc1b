"""Special registers, and the small device that they describe."""

from collections.abc import Callable

from interestingness.core.machine import Dimensions
from interestingness.interpreter.threads import Strand, Warp
from interestingness.interpreter.values import WARP_SIZE, Value, lane_set, ones, open_choice

MULTIPROCESSORS = 1
DEVICE_ATTRIBUTES = {
    1: 1024,  # threads in a block
    2: 1024,  # a block's x, y and z
    3: 1024,
    4: 64,
    5: (1 << 31) - 1,  # a grid's x, y and z
    6: 65535,
    7: 65535,
    8: 48 << 10,  # shared memory of a block
    9: 64 << 10,  # constant memory
    10: WARP_SIZE,
    12: 65536,  # registers of a block
    13: 1_000_000,  # clock rate in kHz
    15: 1,  # copies overlap kernels
    16: MULTIPROCESSORS,
    19: 1,  # maps host memory
    31: 1,  # concurrent kernels
    39: 1024,  # threads on a multiprocessor
    40: 1,  # asynchronous engines
    41: 1,  # unified addressing
    75: 9,  # compute capability
    76: 0,
    81: 48 << 10,  # shared memory of a multiprocessor
    82: 65536,  # its registers
}
"""By `CUdevice_attribute`; the others are zero."""
KERNEL_ATTRIBUTES = {0: 1024, 4: 64, 5: 90, 6: 90, 8: 48 << 10}
"""By `CUfunction_attribute`: threads in a block, registers, PTX and binary version, dynamic shared memory."""

_VECTORS = ("%tid", "%ntid", "%ctaid", "%nctaid")
_LANE_MASKS: dict[str, Callable[[int], int]] = {
    "%laneid": lambda lane: lane,
    "%lanemask_eq": lambda lane: 1 << lane,
    "%lanemask_lt": ones,
    "%lanemask_le": lambda lane: ones(lane + 1),
    "%lanemask_ge": lambda lane: ones(32) ^ ones(lane),
    "%lanemask_gt": lambda lane: ones(32) ^ ones(lane + 1),
}
_UNPREDICTABLE = {
    **dict.fromkeys(("%clock", "%clock_hi", "%globaltimer_lo", "%globaltimer_hi"), 32),
    **dict.fromkeys(("%clock64", "%globaltimer"), 64),
    **dict.fromkeys(("%smid", "%nsmid", "%warpid", "%nwarpid", "%gridid"), 0),
}
_NAMES = frozenset(
    {
        *(f"{name}.{axis}" for name in _VECTORS for axis in "xyz"),
        *_LANE_MASKS,
        *_UNPREDICTABLE,
        "%dynamic_smem_size",
    }
)
is_special = _NAMES.__contains__


def read_special(strand: Strand, name: str) -> Value:
    warp = strand.warp
    if name in warp.specials:
        return warp.specials[name]
    if name not in _UNPREDICTABLE:
        return warp.specials.setdefault(name, _compute(warp, name))
    if bits := _UNPREDICTABLE[name]:
        value = warp.grid.journal.work + 1
        worlds = (value & ones(bits), 3 * value + 1001 & ones(bits), 2 * value + 77 & ones(bits))
    else:
        value = {"%smid": 0, "%warpid": warp.index, "%nwarpid": 64}.get(name, 1)
        worlds = (value, value + 1, value + 2)
    return open_choice(worlds, "clock", f"the value of {name}")


def _coordinate(number: int, size: Dimensions, axis: int) -> int:
    return (number % size[0], number // size[0] % size[1], number // (size[0] * size[1]))[axis]


def _compute(warp: Warp, name: str) -> Value:
    grid, lanes = warp.grid, lane_set(ones(len(warp.stacks)))
    if name in _LANE_MASKS:
        return lanes.gather([_LANE_MASKS[name](lane) for lane in lanes.indices])
    if name == "%dynamic_smem_size":
        return grid.dynamic_shared
    vector, axis = name[:-2], "xyz".index(name[-1])
    if vector == "%tid":
        first = warp.index * WARP_SIZE
        return lanes.gather([_coordinate(first + lane, grid.block_size, axis) for lane in lanes.indices])
    if vector == "%ctaid":
        return _coordinate(warp.thread_block.number, grid.size, axis)
    return (grid.block_size if vector == "%ntid" else grid.size)[axis]
