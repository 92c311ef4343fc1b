"""System calls that `os` lacks: always, or where Python was built against an old C library, as conda's is."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC = 1
_SYS_PIDFD_OPEN = 434
"""The same on every architecture that has CUDA.  glibc has no function for it before 2.36."""
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER, _BPF_INSTRUCTION_SIZE = 22, 38, 2, 8
_CAPABILITY_VERSION_3 = 0x20080522
_IGNORING_PERMISSIONS = 1 << 1 | 1 << 2
"""CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH."""


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("program", ctypes.c_char_p))


def open_memory_file(name: str) -> int:
    return _check(_LIBC.memfd_create(name.encode(), _MFD_CLOEXEC))


def open_process(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return _check(_LIBC.syscall(*map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0))))


def drop_privileges() -> None:
    """For this thread and what it starts.  Root keeps only its access to other users' files."""
    _check(_LIBC.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))))
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    _check(_LIBC.capget(header, sets))
    kept = sets[0] & _IGNORING_PERMISSIONS
    _check(_LIBC.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def filter_system_calls(program: bytes) -> None:
    """Give this thread, and what it starts, a seccomp filter."""
    described = _Filter(len(program) // _BPF_INSTRUCTION_SIZE, program)
    _check(_LIBC.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), ctypes.byref(described)))


def _check(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
