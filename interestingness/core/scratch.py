"""A private folder for one run, and a janitor that clears up even after SIGKILL."""

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

_VARIABLE = "REDUCE_NVPTX_SCRATCH"
_PR_SET_PDEATHSIG = 1

# The janitor makes the folder itself, so there is no moment at which it exists unwatched.  It then waits
# for its input to close, which happens however we end.
_JANITOR = """
trap '' HUP INT TERM PIPE
root=$(mktemp -d "$1/reduce-nvptx-XXXXXXXX") && mkdir "$root/groups" || exit
echo "$root"
read -r _
for attempt in 1 2 3 4 5; do
  for group in "$root"/groups/*; do [ -e "$group" ] && kill -KILL "-${group##*/}"; done
  rm -rf "$root" && exit
  chmod -R u+rwx "$root"
  sleep 0.2
done
"""


@contextlib.contextmanager
def session() -> Iterator[Path]:
    """Make the run's folder.  Child processes share it; a nested session gets one of its own."""
    outer = os.environ.get(_VARIABLE)
    with subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, "reduce-nvptx-janitor", os.path.abspath(tempfile.gettempdir())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ) as janitor:
        assert janitor.stdout
        root = os.fsdecode(janitor.stdout.readline().removesuffix(b"\n"))
        if not root:
            raise OSError(f"cannot make a folder in {tempfile.gettempdir()}")
        os.environ[_VARIABLE] = root
        try:
            yield Path(root)
        finally:
            del os.environ[_VARIABLE]
            if outer:
                os.environ[_VARIABLE] = outer
            with contextlib.suppress(BrokenPipeError):
                janitor.communicate(b"\n")


def find_root() -> Path | None:
    """The run's folder, for what all its processes share.  None outside a session."""
    root = os.environ.get(_VARIABLE)
    return Path(root) if root else None


@contextlib.contextmanager
def folder() -> Iterator[Path]:
    """An empty private folder, inside the run's if there is a session."""
    with tempfile.TemporaryDirectory(dir=os.environ.get(_VARIABLE), ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextlib.contextmanager
def watching(group: int) -> Iterator[None]:
    """Have the janitor end this process group if we die first."""
    root = os.environ.get(_VARIABLE)
    if root is None:
        yield
        return
    mark = Path(root, "groups", str(group))
    try:
        mark.touch()
        yield
    finally:
        mark.unlink(missing_ok=True)


def die_with(parent: int) -> None:
    """Have the kernel kill this process when `parent`, which started it, ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
