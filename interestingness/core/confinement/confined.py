"""Starts a candidate, or a command that runs one, confined to a folder of its own."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from interestingness.core import process, scratch, shims, text
from interestingness.core.confinement import kernel, syscalls
from interestingness.core.confinement.reach import find_reach
from interestingness.core.errors import CannotConfine, MissingTool

_NEEDED = re.compile(
    r"LD_(?:LIBRARY_PATH|PRELOAD)|G?OMP_\w+|GOACC_\w+|ACC_(?:DEVICE_\w+|PROFLIB)|GFORTRAN_\w+"
    r"|CUDA_(?:VISIBLE_DEVICES|DEVICE_ORDER|MODULE_LOADING)"
)
"""The loader's and the runtimes' variables.  A candidate inherits no other."""
_COPIES = ".outside"
"""Where, in its folder, a candidate's writes to other places land."""


def require_confinement(executable: Path) -> None:
    """Where nothing can confine a program, only one that cannot do harm may run."""
    if (obstacle := kernel.find_obstacle()) and (function := find_reach(executable)):
        raise CannotConfine(
            f"the program uses {function}, so a mutated copy could harm files or processes, "
            f"and it cannot be confined: {obstacle}"
        )


@contextlib.contextmanager
def start(
    command: Sequence[str | Path],
    folder: Path,
    environment: Mapping[str, str],
    *,
    uses_gpu: bool = False,
    memory: int | None = process.MEMORY_LIMIT,
    keep: Sequence[int] = (),
) -> Iterator[process.Running]:
    """As `process.start`.  All in `folder` is the candidate's to destroy.  The stand-in uses no GPU."""
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        raise MissingTool(
            f"programs cannot run in {tempfile.gettempdir()}, which is mounted noexec; "
            "set TMPDIR to another folder"
        )
    settings = {
        **{name: value for name, value in os.environ.items() if _NEEDED.fullmatch(name)},
        "PATH": os.defpath,
        # The same text in every run, since the program may print it.
        "HOME": "/proc/self/cwd",
        **environment,
        "REDUCE_NVPTX_COPIES": os.path.realpath(folder / _COPIES),
    }
    # With no C compiler there is only a compiler's crash to show, or PTX.
    if shutil.which("cc"):
        redirect = shims.build("redirect.so", _write_redirect(), folder)
        settings["LD_PRELOAD"] = f"{redirect} {settings.get('LD_PRELOAD', '')}".strip()
    writable = [folder]
    if uses_gpu:
        jit_cache = (scratch.find_root() or folder) / "jit-cache"
        jit_cache.mkdir(exist_ok=True)
        writable.append(jit_cache)
        settings["CUDA_CACHE_PATH"] = str(jit_cache)
    restrict = partial(kernel.restrict_this_thread, writable, uses_gpu)
    with process.start(
        command, folder, environment=settings, memory=memory, keep=keep, restrict=restrict
    ) as running:
        yield running


@cache
def _write_redirect() -> str:
    return f"#define CHECKED {syscalls.CHECKED}L\n" + text.read(Path(__file__).with_name("redirect.c"))
