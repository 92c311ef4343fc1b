"""The result folder: checkpoints, atomic writes, and what an earlier run left there."""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from interestingness.case import Case, Language
from interestingness.errors import UserError

FORMAT = 1
CHECKPOINT, RESULT = "checkpoint.json", "result.json"


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A reader, or a run after a crash, finds the old file or the new one, whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it.  If we made it and it is still empty, it goes again."""
    is_new = not os.path.lexists(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}; name another folder with -o") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is using {folder}; wait for it, or name another with -o") from None
        try:
            if not os.access(folder, os.W_OK | os.X_OK):
                raise UserError(f"cannot write to {folder}: Permission denied; name another folder with -o")
            for partial in folder.glob(".*.partial"):
                partial.unlink()
            yield
        finally:
            # Forked workers share the descriptor, so closing ours would not be enough.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            if is_new:
                with contextlib.suppress(OSError):
                    folder.rmdir()
    finally:
        os.close(descriptor)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def freeze(value: Any) -> Any:
    """Turn JSON's lists back into the tuples of a frozen dataclass."""
    if isinstance(value, dict):
        return {name: freeze(each) for name, each in value.items()}
    return tuple(map(freeze, value)) if isinstance(value, list) else value


def case_from_json(fields: dict[str, Any]) -> Case:
    return Case(**{**freeze(fields), "language": Language(fields["language"])})


@dataclass
class Checkpoint:
    identity: dict[str, str]
    """What must be the same for a run to go on from here: input, options, compiler and driver."""
    best: dict[str, Case] = field(default_factory=dict)
    """By phase: "source" and "ptx"."""
    finished: list[str] = field(default_factory=list)
    seconds: float = 0.0
    candidates: int = 0
    history: list[tuple[float, int]] = field(default_factory=list)
    written: dict[str, list[str]] = field(default_factory=dict)
    """For each file of ours, the digests that it may have.  With any other, it is someone else's work."""


class Store:
    """A locked folder.  Invariant: a file that this reduction did not write is moved, never replaced."""

    def __init__(self, folder: Path, identity: dict[str, str]) -> None:
        self.folder = folder
        self.notices: list[str] = []
        self._shelf: Path | None = None
        earlier = self._read()
        self.checkpoint = Checkpoint(identity)
        if earlier and earlier.identity == identity:
            self.checkpoint = earlier
            self.notices += [f"going on from the checkpoint in {folder}"] * bool(earlier.best)
        elif earlier:
            changed = " and ".join(name for name in identity if identity[name] != earlier.identity.get(name))
            self.notices.append(f"the {changed} changed since the last run, so this one starts afresh")
            for name in (*earlier.written, CHECKPOINT):
                self._shelve(name)
        else:
            self._shelve(CHECKPOINT)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Save the checkpoint, then the files in order.  A `result.json` that they outdate goes first."""
        written = self.checkpoint.written
        present = {name: self._digest(name) for name in {*files, RESULT}}
        if any(now and now not in written.get(name, ()) for name, now in present.items()):
            for name in {*written, *present}:
                self._shelve(name)
            present = dict.fromkeys(present, "")
        changed = {name: data for name, data in files.items() if digest(data) != present[name]}
        for name, data in changed.items():
            written[name] = [present[name], digest(data)]
        stored = json.dumps({"format": FORMAT, **asdict(self.checkpoint)}, indent=1)
        write_atomically(self.folder / CHECKPOINT, stored.encode())
        if changed.keys() - {RESULT}:
            (self.folder / RESULT).unlink(missing_ok=True)
            changed |= {RESULT: files[RESULT]} if RESULT in files else {}
        for name in written.keys() - files.keys() if RESULT in files else ():
            # A draft's further source, say, that the result has done without.
            if self._digest(name) in written[name]:
                (self.folder / Path(name).name).unlink(missing_ok=True)
        for name in sorted(changed, key=RESULT.__eq__):
            write_atomically(self.folder / name, changed[name], 0o777 if name.endswith(".sh") else 0o666)

    def read_result(self) -> dict[str, bytes]:
        """The files of the verified result that this reduction left here earlier, if it is whole."""
        written = self.checkpoint.written
        if not self._is_ours(RESULT):
            return {}
        names = [*json.loads((self.folder / RESULT).read_bytes())["files"], RESULT]
        if not all(name in written and self._is_ours(name) for name in names):
            return {}
        return {name: (self.folder / name).read_bytes() for name in names}

    def _is_ours(self, name: str) -> bool:
        now = self._digest(name)
        return bool(now) and now in self.checkpoint.written.get(name, ())

    def _digest(self, name: str) -> str:
        path = self.folder / name
        return digest(path.read_bytes()) if path.is_file() else ""

    def _read(self) -> Checkpoint | None:
        try:
            fields = json.loads((self.folder / CHECKPOINT).read_bytes())
            if fields.pop("format") > FORMAT:
                raise UserError(f"{self.folder} was written by a later release; upgrade, or use another -o")
            fields["best"] = {phase: case_from_json(case) for phase, case in fields["best"].items()}
            fields["history"] = [tuple(point) for point in fields["history"]]
            return Checkpoint(**fields)
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def _shelve(self, name: str) -> None:
        path = self.folder / Path(name).name
        if not os.path.lexists(path):
            return
        if self._shelf is None:
            shelves = (self.folder / f"earlier-{number}" for number in itertools.count(1))
            self._shelf = next(shelf for shelf in shelves if not shelf.exists())
            self._shelf.mkdir()
            self.notices.append(f"earlier files were moved to {self._shelf}")
        path.rename(self._shelf / path.name)
