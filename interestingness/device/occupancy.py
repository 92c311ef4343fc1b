"""The driver's choice of launch dimensions, worked out from a machine's attributes."""

from interestingness.core.machine import Machine

_WARP = 32
_MULTIPROCESSORS, _THREADS, _SHARED, _REGISTERS, _BLOCKS, _RESERVED_SHARED = 16, 39, 81, 82, 106, 111
"""`CUdevice_attribute`s.  All but the first and the last are limits for one multiprocessor."""
_KERNEL_THREADS, _KERNEL_SHARED, _KERNEL_REGISTERS = 0, 1, 4

# Each quarter of a multiprocessor has registers of its own, and hands them to warps in lots.
_QUARTERS = 4
_REGISTER_LOT = 256


def best_dimensions(machine: Machine, image: int, kernel: str, limit: int) -> tuple[int, int]:
    """As `cuOccupancyMaxPotentialBlockSize`: the least grid that fills the device, and the largest block
    that keeps the most threads resident.  A `limit` of 0 is none."""
    largest = machine.kernel_attribute(image, kernel, _KERNEL_THREADS)
    largest = min(largest, limit or largest)
    registers = max(machine.kernel_attribute(image, kernel, _KERNEL_REGISTERS), 1)
    per_warp = _round_up(registers * _WARP, _REGISTER_LOT)
    warps = min(
        machine.attribute(_THREADS) // _WARP,
        machine.attribute(_REGISTERS) // _QUARTERS // per_warp * _QUARTERS,
    )
    blocks = machine.attribute(_BLOCKS) or warps
    if shared := machine.kernel_attribute(image, kernel, _KERNEL_SHARED):
        blocks = min(blocks, machine.attribute(_SHARED) // (shared + machine.attribute(_RESERVED_SHARED)))

    def resident(block: int) -> int:
        return min(blocks, warps // (_round_up(block, _WARP) // _WARP))

    sizes = [min(size, largest) for size in range(_round_up(largest, _WARP), 0, -_WARP)]
    block = max(sizes, key=lambda size: size * resident(size))
    return max(resident(block), 1) * machine.attribute(_MULTIPROCESSORS), block


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
