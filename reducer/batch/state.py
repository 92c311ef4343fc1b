"""A batch's memory: one small file for each test, so that saving costs the same however long the run."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from interestingness.errors import UserError
from reducer.batch.entry import Entry, Status
from reducer.store import RESULT, freeze, write_atomically

FORMAT = 1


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
        for partial in self.folder.glob("state/.*.partial"):
            partial.unlink()

    def save(self, key: str, entry: Entry) -> None:
        write_atomically(self._path(key), json.dumps({"format": FORMAT, **asdict(entry)}).encode())

    def recall(self, key: str) -> Entry | None:
        path = self._path(key)
        if not path.exists():
            return None
        try:
            fields = json.loads(path.read_bytes())
            if (found := fields.pop("format")) != FORMAT:
                raise UserError(f"{path} has format {found}, not {FORMAT}; choose another folder with -o")
            entry = Entry(**{**freeze(fields), "status": Status(fields["status"])})
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f"{path} is damaged; delete it, and its test is looked at again") from error
        is_gone = entry.status is Status.REDUCED and not (self.cases / entry.folder / RESULT).exists()
        if is_gone or entry.status is Status.UNREDUCED:
            return replace(entry, status=Status.WAITING, complete=False, reproducers=())
        return entry

    def _path(self, key: str) -> Path:
        return self.folder / "state" / f"{key}.json"
