"""Builds the small C libraries that are loaded into the programs we run, once for each machine."""

import contextlib
import hashlib
import os
import platform
import tempfile
from functools import cache
from pathlib import Path

from interestingness.core import process, scratch, text
from interestingness.core.errors import MissingTool

_BUILD_SECONDS = 60
_SPECIAL_TO_THE_LOADER = frozenset(":; $")


def build(name: str, source: str, fallback: Path) -> Path:
    """The library `name`.  Kept in the user's cache, or else in the run's folder or `fallback`."""
    with contextlib.suppress(OSError, RuntimeError):
        root = Path(os.environ.get("XDG_CACHE_HOME", ""))
        home = (root if root.is_absolute() else Path.home() / ".cache") / "reduce-nvptx" / _key(name, source)
        if _SPECIAL_TO_THE_LOADER.isdisjoint(str(home)):
            home.mkdir(parents=True, exist_ok=True)
            if not os.statvfs(home).f_flag & os.ST_NOEXEC:
                return _build_once(home / name, source)
    home = (scratch.find_root() or fallback) / _key(name, source)
    home.mkdir(exist_ok=True)
    return _build_once(home / name, source)


@cache
def _key(name: str, source: str) -> str:
    """Hosts of several kinds may share one home folder."""
    parts = source, platform.machine(), os.confstr("CS_GNU_LIBC_VERSION") or ""
    return f"{name.partition('.')[0]}-{hashlib.sha256(text.encode(' '.join(parts))).hexdigest()[:16]}"


def _build_once(library: Path, source: str) -> Path:
    if not library.exists():
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            text.write(Path(folder, "shim.c"), source)
            command = ["cc", "-shared", "-fPIC", "-O1", "-pthread", "shim.c", "-ldl", "-o", library.name]
            finished = process.run(command, Path(folder), _BUILD_SECONDS)
            if not finished.succeeded:
                raise MissingTool(
                    f"cc cannot build {library.name} (on Debian: apt-get install gcc libc6-dev):\n"
                    + text.decode(finished.errors)
                )
            Path(folder, library.name).replace(library)
    return library
