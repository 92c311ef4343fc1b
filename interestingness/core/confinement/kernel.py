"""The kernel's restrictions on a candidate: Landlock for files, and `syscalls.py` for all else.

They apply to one thread and to what it starts.  So a thread of ours takes them on, starts the candidate and
ends, which costs neither a fork nor a helper program.
"""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from py_landlock import AccessFs, Landlock, LandlockError

from interestingness.core import linux
from interestingness.core.confinement import syscalls

_READ = AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.READ_DIR
_DRIVE = AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
_ALL_BUT_DEVICES = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)
_HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/full")
_GPU_DEVICES = ("nvidia*", "dxg")


def find_obstacle() -> str | None:
    """Why this machine cannot confine a program; None if it can."""
    if not _has_landlock():
        return "this kernel has no Landlock (Linux 5.13 or newer, with `landlock` in its `lsm=` list)"
    if syscalls.compile_filter() is None:
        return "libseccomp 2, or the kernel's seccomp, is missing (Debian: libseccomp2)"
    return None


def restrict_this_thread(folders: Iterable[Path], uses_gpu: bool) -> None:
    """Take on all the restrictions that this machine has.  Only `folders` stay writable."""
    linux.drop_privileges()
    if _has_landlock():
        devices = [Path(name) for name in _HARMLESS_DEVICES if os.path.exists(name)]
        if uses_gpu:
            devices += [path for pattern in _GPU_DEVICES for path in Path("/dev").glob(pattern)]
        rules = Landlock(strict=False).add_path_rule("/", access=_READ)
        rules.add_path_rule(*devices, access=_DRIVE).add_path_rule(*folders, access=_ALL_BUT_DEVICES).apply()
    if program := syscalls.compile_filter():
        linux.filter_system_calls(program)


@cache
def _has_landlock() -> bool:
    try:
        return Landlock().abi_version > 0
    except LandlockError:
        return False
