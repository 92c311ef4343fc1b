"""A batch's memory: one small file for each test, so that saving costs the same however long the run."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from interestingness.core.errors import UserError
from reducer.batch.entry import Entry, Status
from reducer.pipeline import stored
from reducer.pipeline.folder import (
    Ledger,
    Written,
    read_plain_file,
    remove_partial_files,
    shelve,
    write_atomically,
)
from reducer.pipeline.store import RESULT

FORMAT = 1
_SUMMARIES = "summaries"
"""The file that tells our summaries from the user's."""


@dataclass(frozen=True)
class State:
    folder: Path

    @property
    def cases(self) -> Path:
        return self.folder / "cases"

    def prepare(self) -> None:
        """Call with the folder locked."""
        if (self.folder / RESULT).exists():
            raise UserError(f"{self.folder} holds the result of a single file; choose another folder with -o")
        self.cases.mkdir(exist_ok=True)
        (self.folder / "state").mkdir(exist_ok=True)
        remove_partial_files(self.folder / "state")

    def save(self, key: str, entry: Entry) -> None:
        path = self._path(key)
        try:
            _read_entry(path)
        except UserError:
            shelve(path.parent, [path.name])
        write_atomically(path, json.dumps({"format": FORMAT, **asdict(entry)}).encode())

    def write_summaries(self, files: Mapping[str, bytes]) -> Path | None:
        """Give the folder to which files of those names were moved, if they were not ours."""
        record = self.folder / "state" / _SUMMARIES
        written: Written = {}
        try:
            written = stored.rebuild(Written, stored.parse(read_plain_file(record) or b""), _SUMMARIES)
        except stored.Damaged:
            shelve(record.parent, [record.name])
        ledger = Ledger(self.folder, written)
        shelf = shelve(self.folder, ledger.list_foreign(files))
        changed = ledger.announce(files)
        write_atomically(record, json.dumps(written).encode())
        for name, data in changed.items():
            ledger.write(name, data)
        return shelf

    def recall(self, key: str) -> Entry | None:
        entry = _read_entry(self._path(key))
        if entry is None:
            return None
        is_gone = entry.status is Status.REDUCED and not (self.cases / entry.folder / RESULT).exists()
        if is_gone or entry.status is Status.UNREDUCED:
            return replace(entry, status=Status.WAITING, complete=False, reproducers=())
        return entry

    def _path(self, key: str) -> Path:
        return self.folder / "state" / f"{key}.json"


def _read_entry(path: Path) -> Entry | None:
    if not os.path.lexists(path):
        return None
    try:
        fields = stored.parse(read_plain_file(path) or b"")
        if (found := stored.rebuild(int, fields.pop("format", None), "format")) != FORMAT:
            raise UserError(f"{path} has format {found}, not {FORMAT}; choose another folder with -o")
        return stored.rebuild(Entry, fields, "the entry")
    except stored.Damaged as error:
        raise UserError(f"{path} is damaged: {error}; delete it, and its test is looked at again") from None
