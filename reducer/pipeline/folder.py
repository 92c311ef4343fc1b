"""Writing into a folder that the user has too: what we did not write is moved, never replaced or removed."""

import contextlib
import hashlib
import itertools
import os
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

_PARTIAL = re.compile(r"\.reduce-nvptx-[0-9a-f]{32}\.partial")

Written = dict[str, list[str]]
"""For each file of ours, the digests that it may have.  With any other, it is someone else's work."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_plain_name(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name


def read_plain_file(path: Path) -> bytes | None:
    """None for what we cannot have written: nothing, a link, a folder, a pipe, or a file closed to us."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return None
    return path.read_bytes()


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A reader, or a run after a crash, finds the old file or the new one, whole."""
    partial = path.with_name(f".reduce-nvptx-{secrets.token_hex(16)}.partial")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Those that a run was killed in the middle of.  Call with the folder locked."""
    for path in folder.iterdir():
        if _PARTIAL.fullmatch(path.name):
            path.unlink()


def shelve(folder: Path, names: Iterable[str], taken: Collection[str] = ()) -> Path | None:
    """Move those that exist to a new `earlier-N`, which is none of `taken`, and give that."""
    present = sorted({name for name in names if os.path.lexists(folder / name)})
    if not present:
        return None
    for number in itertools.count(1):
        shelf = folder / f"earlier-{number}"
        if shelf.name not in taken and not os.path.lexists(shelf):
            break
    shelf.mkdir()
    for name in present:
        # The user may be tidying up too.
        with contextlib.suppress(FileNotFoundError):
            (folder / name).rename(shelf / name)
    return shelf


class Ledger:
    """Tells our files from the user's.  Its owner saves `written` between `announce` and `write`."""

    def __init__(self, folder: Path, written: Written) -> None:
        self.folder, self.written = folder, written

    def is_ours(self, name: str) -> bool:
        return self._find_digest(name) in self.written.get(name, ())

    def list_foreign(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if os.path.lexists(self.folder / name) and not self.is_ours(name)]

    def announce(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Give the files that differ from those here, none of which may be foreign."""
        changed = {}
        for name, data in files.items():
            if (old := self._find_digest(name)) != digest(data):
                self.written[name] = list(filter(None, (old, digest(data))))
                changed[name] = data
        return changed

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self.folder / name, data, 0o777 if name.endswith(".sh") else 0o666)
        self.written[name] = [digest(data)]

    def remove(self, name: str) -> None:
        if self.is_ours(name):
            (self.folder / name).unlink()

    def _find_digest(self, name: str) -> str | None:
        data = read_plain_file(self.folder / name)
        return None if data is None else digest(data)
