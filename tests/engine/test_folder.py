"""No file that we did not write is ever replaced or removed, whatever the user and our runs do in turn."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from interestingness.core import scratch
from reducer.batch import summary
from reducer.batch.entry import Entry, Status
from reducer.batch.state import State
from reducer.pipeline import store

DRAFT = ("reduced.c", "spare.c")
RESULT = ("reduced.c", "run.sh", store.RESULT)
HARMLESS = (".x.partial", ".reduced.c.partial", "earlier-1", "earlier-2/reduced.c")
SUMMARIES = ("summary.txt", "summary.html", "summary.json", "summary.1.txt", "summary.1.json")


@pytest.fixture(autouse=True, scope="module")
def without_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


class User:
    """Each thing that it makes bears a mark of its own."""

    def __init__(self, folder):
        self.folder, self.count, self.marks = folder, 0, set()

    def put(self, name, form):
        path = self.folder / name
        if (path.is_dir() and not path.is_symlink()) or (
            os.path.lexists(path.parent) and not path.parent.is_dir()
        ):
            return
        self.count += 1
        mark = f"the user's {self.count}"
        self.marks = (self.marks - {read_mark(path)}) | {mark}
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        if form == "link":
            path.symlink_to(mark)
        elif form == "folder":
            path.mkdir()
            (path / "inside").write_text(mark)
        else:
            path.write_text(mark)

    def assert_nothing_is_lost(self):
        found = {read_mark(Path(top, name)) for top, _, names in os.walk(self.folder) for name in names}
        assert self.marks <= found


def read_mark(path):
    return os.readlink(path) if path.is_symlink() else path.read_text() if path.is_file() else None


def list_steps(names, ours):
    puts = st.tuples(st.sampled_from(names), st.sampled_from(["file", "link", "folder"]))
    return st.lists(puts | st.sampled_from(ours), max_size=20)


@settings(max_examples=150)
@given(
    list_steps([*DRAFT, *RESULT, store.CHECKPOINT, *HARMLESS], ["draft", "result", "rerun", "other input"])
)
@example([("reduced.c", "file"), ("run.sh", "file"), (".x.partial", "file"), "rerun", "draft", "result"])
def test_in_a_reductions_folder(steps):
    with scratch.folder() as folder:
        user, identity = User(folder), {"input": ""}
        opened = store.Store(folder, identity)
        for number, step in enumerate(steps):
            if step in ("draft", "result"):
                files = dict.fromkeys(DRAFT if step == "draft" else RESULT, f"ours {number}".encode())
                opened.write(files)
                assert {name: (folder / name).read_bytes() for name in files} == files
            elif step in ("rerun", "other input"):
                identity = {"input": str(number)} if step == "other input" else identity
                with store.locked(folder):
                    opened = store.Store(folder, identity)
            else:
                user.put(*step)
            user.assert_nothing_is_lost()


@given(list_steps([*SUMMARIES, "state/t.json", "state/summaries", "state/.x.partial", *HARMLESS], ["run"]))
@example([*((name, "file") for name in (*SUMMARIES[:4], "state/.x.partial")), "run", "run"])
def test_in_a_batchs_folder(steps):
    with scratch.folder() as folder:
        user, state = User(folder), State(folder)
        for number, step in enumerate(steps):
            if step == "run":
                entry = Entry("t.c", Status.REDUCED, folder=f"t-{number}", kind="ice")
                with store.locked(folder):
                    state.prepare()
                    state.save("t", entry)
                    summary.set_aside(state, [entry])
                    summary.write(state, [entry], 1)
                assert json.loads((folder / "summary.json").read_text())["cases"][0]["label"] == "t.c"
            else:
                user.put(*step)
            user.assert_nothing_is_lost()
