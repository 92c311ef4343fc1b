"""A seccomp filter, made with libseccomp, for what Landlock does not cover on every kernel."""

import ctypes
import errno
import os
import socket
from functools import cache

from interestingness.core import linux

CHECKED = 0x5AFE0CA11
"""A spare argument by which redirect.c says that it has checked a call's target."""

_ALLOW, _RETURN_ERRNO = 0x7FFF0000, 0x00050000
_DIFFERS, _MASKED_EQUALS = 1, 7
_LEAST_API = 2
"""Of libseccomp's levels: the kernel has filters."""


class _Condition(ctypes.Structure):
    """libseccomp's `struct scmp_arg_cmp`."""

    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


_PRETENDED = """
    chmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
"""
"""Changes to a file's metadata.  They report success and do nothing."""
_REFUSED = """
    truncate openat2 io_uring_setup tkill rt_sigqueueinfo pidfd_send_signal setpriority ioprio_set
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    add_key keyctl
"""
_TRUNCATES_UNWRITTEN = _MASKED_EQUALS, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC
_RULES: list[tuple[str, int, _Condition | None]] = [
    *((name, 0, None) for name in _PRETENDED.split()),
    *((name, errno.EPERM, None) for name in _REFUSED.split()),
    ("fchmod", 0, _Condition(2, _DIFFERS, CHECKED)),
    ("kill", errno.EPERM, _Condition(2, _DIFFERS, CHECKED)),
    ("connect", errno.EPERM, _Condition(3, _DIFFERS, CHECKED)),
    ("prlimit64", errno.EPERM, _Condition(0, _DIFFERS, 0)),
    # The CUDA driver listens on a local socket.  Without `connect` or datagrams, one reaches nobody.
    ("socket", errno.EACCES, _Condition(0, _DIFFERS, socket.AF_UNIX)),
    ("socket", errno.EACCES, _Condition(1, _MASKED_EQUALS, 0xE, socket.SOCK_DGRAM)),
    ("socketpair", errno.EACCES, _Condition(1, _MASKED_EQUALS, 0xE, socket.SOCK_DGRAM)),
    # Landlock sees truncation only since Linux 6.2.
    ("open", errno.EACCES, _Condition(1, *_TRUNCATES_UNWRITTEN)),
    ("openat", errno.EACCES, _Condition(2, *_TRUNCATES_UNWRITTEN)),
]


@cache
def compile_filter() -> bytes | None:
    """The filter as the kernel takes it; None where there is no seccomp."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return None
    if library.seccomp_api_get() < _LEAST_API:
        return None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    for name, error, condition in _RULES:
        number = library.seccomp_syscall_resolve_name(name.encode())
        # A negative number is a call that this processor or this libseccomp lacks.
        if number >= 0:
            conditions = (1, ctypes.byref(condition)) if condition else (0, None)
            _check(library.seccomp_rule_add_array(context, _RETURN_ERRNO | error, number, *conditions))
    with open(linux.open_memory_file("filter"), "rb") as file:
        _check(library.seccomp_export_bpf(context, file.fileno()))
        library.seccomp_release(context)
        file.seek(0)
        return file.read()


def _check(status: int) -> None:
    if status < 0:
        raise OSError(-status, f"libseccomp: {os.strerror(-status)}")
