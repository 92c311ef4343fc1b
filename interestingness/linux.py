"""System calls that `os` lacks where Python was built against an old C library, as conda's and uv's are."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC = 1
_SYS_PIDFD_OPEN = 434
"""The same on every architecture that has CUDA.  glibc has no function for it before 2.36."""


def open_memory_file(name: str) -> int:
    return _check(_LIBC.memfd_create(name.encode(), _MFD_CLOEXEC))


def open_process(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return _check(_LIBC.syscall(*map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0))))


def _check(descriptor: int) -> int:
    if descriptor < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return descriptor
