"""The result folder: its lock, its checkpoint, and what an earlier run left there."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from reducer.pipeline import stored
from reducer.pipeline.folder import (
    Ledger,
    Written,
    is_plain_name,
    read_plain_file,
    remove_partial_files,
    shelve,
    write_atomically,
)
from reducer.pipeline.folder import digest as digest

FORMAT = 1
CHECKPOINT, RESULT = "checkpoint.json", "result.json"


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
            remove_partial_files(folder)
            yield
        finally:
            # Forked workers share the descriptor, so closing ours would not be enough.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            if is_new:
                with contextlib.suppress(OSError):
                    folder.rmdir()
    finally:
        os.close(descriptor)


def freeze(value: Any) -> Any:
    """Turn JSON's lists back into the tuples of a frozen dataclass."""
    if isinstance(value, dict):
        return {name: freeze(each) for name, each in value.items()}
    return tuple(map(freeze, value)) if isinstance(value, list) else value


def case_from_json(fields: dict[str, Any]) -> Case:
    return stored.rebuild(Case, fields, "case")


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
    written: Written = field(default_factory=dict)


class Store:
    """A locked folder.  Invariant: a file that this reduction did not write is moved, never replaced."""

    def __init__(self, folder: Path, identity: dict[str, str]) -> None:
        self.folder = folder
        self.notices: list[str] = []
        self._stored = read_plain_file(folder / CHECKPOINT)
        """The checkpoint as we last saw it."""
        earlier, damage = _salvage(self._stored, folder) if self._stored is not None else (Checkpoint({}), [])
        self.notices += [f"{folder / CHECKPOINT} is damaged: {each}" for each in damage]
        self.checkpoint = earlier if earlier.identity == identity else Checkpoint(identity)
        self._ledger = Ledger(folder, self.checkpoint.written)
        if self.checkpoint is not earlier:
            if earlier.identity:
                changed = [name for name in identity if identity[name] != earlier.identity.get(name)]
                what = " and ".join(changed) or "conditions"
                self.notices.append(f"the {what} changed since the last run, so this one starts afresh")
            self._shelve([*earlier.written, CHECKPOINT])
            return
        if damage:
            self._shelve([CHECKPOINT])
            self._save_checkpoint()
        if earlier.best:
            self.notices.append(f"going on from the checkpoint in {folder}")

    def write(self, files: Mapping[str, bytes]) -> None:
        """Save the checkpoint, then the files in order.  A `result.json` that they outdate goes first."""
        ledger = self._ledger
        if foreign := ledger.list_foreign({*files, RESULT}):
            # An earlier result stays together.
            self._shelve([*foreign, *ledger.written] if ledger.is_ours(RESULT) else foreign)
        changed = ledger.announce(files)
        self._save_checkpoint()
        if changed.keys() - {RESULT}:
            ledger.remove(RESULT)
        for name in changed.keys() - {RESULT}:
            ledger.write(name, changed[name])
        if RESULT in files:
            # A draft's further source, say, that the result has done without.
            for name in ledger.written.keys() - files.keys():
                ledger.remove(name)
                del ledger.written[name]
            if changed:
                ledger.write(RESULT, files[RESULT])

    def read_result(self) -> dict[str, bytes]:
        """The files of the verified result that this reduction left here earlier, if it is whole."""
        if not self._ledger.is_ours(RESULT):
            return {}
        names = [*json.loads((self.folder / RESULT).read_bytes())["files"], RESULT]
        if not all(map(self._ledger.is_ours, names)):
            return {}
        return {name: (self.folder / name).read_bytes() for name in names}

    def _save_checkpoint(self) -> None:
        path = self.folder / CHECKPOINT
        if self._stored is None or read_plain_file(path) != self._stored:
            self._shelve([CHECKPOINT])
        self._stored = json.dumps({"format": FORMAT, **asdict(self.checkpoint)}, indent=1).encode()
        write_atomically(path, self._stored)

    def _shelve(self, names: Iterable[str]) -> None:
        if shelf := shelve(self.folder, names):
            self.notices.append(f"earlier files were moved to {shelf}")


def _salvage(data: bytes, folder: Path) -> tuple[Checkpoint, list[str]]:
    """The fields that are sound, and what is wrong with the others."""
    try:
        fields = stored.parse(data)
    except stored.Damaged as error:
        return Checkpoint({}), [str(error)]
    sound: dict[str, Any] = {"identity": {}}
    damage = []
    for name, kind in {"format": int, **stored.list_fields(Checkpoint)}.items():
        try:
            value = stored.rebuild(kind, fields.get(name), name)
            _check_names(name, value)
            sound[name] = value
        except stored.Damaged as error:
            damage.append(str(error))
    if sound.pop("format", FORMAT) > FORMAT:
        raise UserError(f"{folder} was written by a later release; upgrade, or use another -o")
    return Checkpoint(**sound), damage


def _check_names(place: str, value: Any) -> None:
    """Those of files must not lead out of the folder."""
    names: list[str] = []
    if place == "written":
        names = list(value)
    elif place == "best":
        for phase, case in value.items():
            if phase != ("ptx" if case.language is Language.PTX else "source"):
                raise stored.Damaged(f"best.{phase} should not hold {case.language}")
            names += [case.name, *(name for name, _ in case.extra_sources)]
    for name in names:
        if not is_plain_name(name):
            raise stored.Damaged(f"{place} should not name the file {name!r}")
