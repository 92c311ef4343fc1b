"""The driver's error codes that a program can bring about, and how each ends its run."""

from typing import NamedTuple

from interestingness.core.outcome import Ending, Stopped


class Status(NamedTuple):
    code: int
    name: str
    message: str
    """As `cuGetErrorString` gives it, and so as libgomp prints it."""
    ending: Ending | None = None


SUCCESS = Status(0, "CUDA_SUCCESS", "no error")
INVALID_VALUE = Status(1, "CUDA_ERROR_INVALID_VALUE", "invalid argument")
OUT_OF_MEMORY = Status(2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory")
INVALID_CONTEXT = Status(201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context")
INVALID_PTX = Status(218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed", Ending.JIT_ERROR)
NOT_FOUND = Status(500, "CUDA_ERROR_NOT_FOUND", "named symbol not found")
LAUNCH_FAILED = Status(719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure", Ending.ABORT)

_FAULTS = (
    (700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"),
    (701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch"),
    (714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "hardware stack error"),
    (716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"),
    (717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "operation not supported on global/shared address space"),
    (718, "CUDA_ERROR_INVALID_PC", "invalid program counter"),
)
STATUSES = (
    *(SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT, INVALID_PTX, NOT_FOUND, LAUNCH_FAILED),
    *(Status(*fault, Ending.FAULT) for fault in _FAULTS),
    Status(702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated", Ending.HANG),
    Status(710, "CUDA_ERROR_ASSERT", "device-side assert triggered", Ending.ABORT),
    Status(715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "an illegal instruction was encountered", Ending.ABORT),
)
BY_CODE = {status.code: status for status in STATUSES}


def status_of(stop: Stopped) -> Status:
    """What the real driver would have answered."""
    usual = INVALID_PTX if stop.ending is Ending.JIT_ERROR else LAUNCH_FAILED
    return next((status for status in STATUSES if status.name == stop.detail), usual)
