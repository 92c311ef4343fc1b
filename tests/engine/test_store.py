import functools
import json
import operator
import shutil
from pathlib import Path

import pytest

from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from reducer.pipeline import store

IDENTITY = {"input": "a", "compiler": "b"}
CASE = Case("t.c", "/* caf\udce9 */ int x;\n", Language.C, ("-O2",), extra_sources=(("u.c", "int y;\n"),))


def write(folder, identity=IDENTITY, **files):
    opened = store.Store(folder, identity)
    opened.checkpoint.best["source"] = CASE
    opened.write({name.replace("_", "."): data for name, data in files.items()})
    return opened


def test_a_checkpoint_comes_back_whole(folder):
    write(folder, reduced_c=b"1")
    assert store.Store(folder, IDENTITY).checkpoint.best == {"source": CASE}


def test_a_checkpoint_of_format_1_still_opens(folder):
    shutil.copy(Path(__file__).with_name("checkpoint-1.json"), folder / store.CHECKPOINT)
    assert store.Store(folder, IDENTITY).checkpoint.best == {"source": CASE}


def test_a_later_format_is_refused_and_left_alone(folder):
    (folder / store.CHECKPOINT).write_text(json.dumps({"format": store.FORMAT + 1}))
    with pytest.raises(UserError, match="later release"):
        store.Store(folder, IDENTITY)
    assert [path.name for path in folder.iterdir()] == [store.CHECKPOINT]


def test_a_changed_compiler_is_noticed_and_the_earlier_result_kept(folder):
    write(folder, reduced_c=b"1", result_json=b"{}")
    again = write(folder, {**IDENTITY, "compiler": "c"}, reduced_c=b"2")
    assert "compiler changed" in again.notices[0]
    assert (folder / "earlier-1/reduced.c").read_bytes() == b"1"
    assert (folder / "earlier-1/result.json").exists()
    assert (folder / "reduced.c").read_bytes() == b"2"


def test_a_file_that_the_user_edited_is_kept(folder):
    write(folder, reduced_c=b"1")
    (folder / "reduced.c").write_bytes(b"mine")
    write(folder, reduced_c=b"2")
    assert (folder / "earlier-1/reduced.c").read_bytes() == b"mine"


def test_a_result_does_not_outlast_the_files_that_it_vouches_for(folder):
    write(folder, reduced_c=b"1", result_json=b"{}")
    write(folder, reduced_c=b"2")
    assert sorted(path.name for path in folder.iterdir()) == [store.CHECKPOINT, "reduced.c"]


def test_two_runs_cannot_share_a_folder(folder):
    with (
        store.locked(folder / "out"),
        pytest.raises(UserError, match="another run"),
        store.locked(folder / "out"),
    ):
        pass
    assert not (folder / "out").exists()


def test_a_result_takes_away_our_drafts_that_it_does_not_need(folder):
    write(folder, reduced_c=b"1", spare_c=b"2", edited_c=b"3")
    (folder / "edited.c").write_text("the user's")
    write(folder, reduced_c=b"1", result_json=b"{}")
    assert sorted(path.name for path in folder.glob("*.c")) == ["edited.c", "reduced.c"]


def list_places(value, path=()):
    yield path
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield from list_places(member, (*path, key))


@pytest.mark.parametrize("wrong", [[[1]], {"x": {}}, float("nan"), "../x"], ids=str)
def test_damage_anywhere_in_a_checkpoint_is_named_and_costs_only_its_field(folder, wrong):
    sound = Path(__file__).with_name("checkpoint-1.json").read_text()
    for number, path in enumerate(list_places(json.loads(sound))):
        whole = {"": json.loads(sound)}
        *way, last = "", *path
        holder = functools.reduce(operator.getitem, way, whole)
        if (
            isinstance(wrong, str)
            and isinstance(holder[last], str | None)
            and last not in ("name", "language")
        ):
            continue
        holder[last] = wrong
        out, damaged = folder / str(number), json.dumps(whole[""])
        out.mkdir()
        (out / store.CHECKPOINT).write_text(damaged)
        opened = store.Store(out, IDENTITY)
        assert f"is damaged: {path[0] if path else ''}" in opened.notices[0]
        assert (out / "earlier-1" / store.CHECKPOINT).read_text() == damaged
        if path and path[0] not in ("identity", "best"):
            assert store.Store(out, IDENTITY).checkpoint.best == {"source": CASE}


def test_a_checkpoint_that_was_cut_off_is_named_and_kept(folder):
    (folder / store.CHECKPOINT).write_text('{"format": 1, "ide')
    assert "it is not JSON" in store.Store(folder, IDENTITY).notices[0]
    assert (folder / "earlier-1" / store.CHECKPOINT).exists()
