"""Stepping back.  The user's own condition is the bug, and each test supplies the slow check."""

import pytest

from interestingness.core.case import Case, Language
from interestingness.core.errors import VerificationFailed
from interestingness.inputs.loading import load
from interestingness.judging import unset_memory
from interestingness.judging.kinds import Kind
from interestingness.judging.symptoms import custom
from reducer.options import Options
from reducer.pipeline import reduction
from reducer.pipeline.examiner import Examiner
from tests.batch.support import KERNEL


@pytest.fixture
def reduce(folder, monkeypatch):
    def reduce(confirm, **options):
        monkeypatch.setitem(vars(custom.SYMPTOM), "confirm", lambda evidence, _: confirm(evidence.case))
        (folder / "k.ptx").write_text(KERNEL)
        options = Options(jobs=2, test="grep -q popc", **options)
        return reduction.reduce(load(folder / "k.ptx"), options, folder / "out", None)

    return reduce


@pytest.mark.parametrize("time_limit", [None, 3600])
def test_a_case_that_fails_the_slow_checks_is_shrunk_again_under_them(reduce, time_limit):
    result = reduce(lambda case: None if "xor" in case.text else "no xor", time_limit=time_limit)
    assert (result.complete, result.notes) == (True, ())
    assert "xor" in result.ptx.case.text
    assert "add.u32" not in result.ptx.case.text


def test_a_second_failure_leaves_the_last_sound_case(reduce):
    """Only the final bytes have their final name, so no candidate is warned."""
    result = reduce(lambda case: "no xor" if case.name == "reduced.ptx" and "xor" not in case.text else None)
    assert "xor" in result.ptx.case.text
    (note,) = result.notes
    assert note.endswith("this one was kept: reduced.ptx now fails otherwise: no xor")


def test_slow_checks_that_the_input_fails_are_dropped_aloud(reduce, folder):
    result = reduce(lambda _: "it is never content")
    assert "xor" not in result.ptx.case.text
    assert "its input fails them: it is never content" in " ".join(
        (folder / "out/report.txt").read_text().split()
    )


@pytest.fixture
def memcheck(monkeypatch):
    def use(objects):
        def run_checks(evidence, bug, memcheck):
            return {unset_memory.MEMCHECK: objects(evidence.case)} if memcheck else {}

        monkeypatch.setattr(unset_memory, "_run_checks", run_checks)
        monkeypatch.setattr(unset_memory, "_is_guarded", lambda _, bug: bug.strict and not bug.complaints)
        monkeypatch.setattr(unset_memory.validity, "is_interpreted_in_full", lambda _: False)

    return use


def test_the_search_runs_memcheck_once_only_that_objects(reduce, memcheck):
    memcheck(lambda case: "xor" not in case.text)
    result = reduce(lambda _: None)
    assert result.notes == ()
    assert "xor" in result.ptx.case.text
    assert "add.u32" not in result.ptx.case.text
    assert unset_memory.MEMCHECK in result.ptx.bug.checks


def test_an_input_that_fails_memcheck_keeps_the_other_slow_checks(reduce, memcheck):
    memcheck(lambda _: True)
    result = reduce(lambda case: None if "xor" in case.text else "no xor")
    assert result.notes == ("On the host the input uses memory that is not set, so the result may too.",)
    assert "xor" in result.ptx.case.text
    assert "add.u32" not in result.ptx.case.text
    assert unset_memory.MEMCHECK not in result.ptx.bug.checks


def test_bytes_that_never_pass_are_no_result(reduce, folder):
    with pytest.raises(VerificationFailed, match="the name"):
        reduce(lambda case: "the name" if case.name == "reduced.ptx" else None)
    assert not (folder / "out/result.json").exists()


def test_another_link_error_is_not_the_bug():
    def calling(name):
        text = f"int {name} (void);\nint main (void) {{ return {name} () < 0; }}\n"
        return Case("t.c", text, Language.C)

    first, second = calling("getpagesize"), calling("getppid")
    lab = reduction.equip(first, Options(cc="gcc"), None)
    bug = reduction.check(first, Options(cc="gcc"), None)
    assert bug.kind is Kind.LINK_ERROR
    same, other = Examiner(bug, lab).examine([first, second])
    assert same.bug.signature == bug.signature
    assert "unresolved symbol getppid" in str(other)
