"""Keywords that only a suite's own .exp files know."""

import pytest

from interestingness.core import process
from interestingness.inputs import library, loading
from interestingness.inputs.probes import Harness

pytestmark = pytest.mark.skipif(not library.find_tclsh(), reason="needs tclsh")

KEYWORDS = r"""
proc is-effective-target { name } { check_effective_target_$name }
proc builds { text type {flags ""} } {
    set file [open try[pid].c w]
    puts $file $text
    close $file
    set said [${::tool}_target_compile try[pid].c try.out $type [list additional_flags=$flags]]
    file delete try[pid].c
    expr { $said eq "" }
}
proc runs { text } {
    expr { [builds $text executable] && [lindex [remote_load target ./try.out] 0] eq "pass" }
}
proc check_effective_target_on_gpu {} { istarget nvptx-*-* }
proc check_effective_target_lp64 {} { return 0 }
proc check_effective_target_wide {} { builds {int a[sizeof (long) == 8 ? 1 : -1];} object }
proc check_effective_target_narrow {} { builds {int a[sizeof (long) == 4 ? 1 : -1];} object }
proc check_effective_target_marked {} { builds "#ifndef MARK\n#error no\n#endif" assembly }
proc check_effective_target_quiet {} { builds "#warning no" assembly }
proc check_effective_target_ends_well {} { runs {int main (void) { return 0; }} }
proc check_effective_target_ends_badly {} { runs {int main (void) { return 1; }} }
proc check_effective_target_debugs {} { regexp -- -g [current_compiler_flags] }
proc check_effective_target_executes {} { expr { ![catch { exec touch $::srcdir/touched }] } }
proc check_effective_target_writes {} { close [open $::srcdir/touched w]; return 1 }
proc add_options_for_width { flags } {
    if [check_effective_target_wide] { append flags " -DWIDE" }
    return $flags
}
proc dg-require-room { line amount } {
    upvar dg-do-what what
    if { [expr $amount] > 8 } { lset what 1 N }
}
"""
SCRIPT = """
set DEFAULT_CFLAGS " -ansi"
proc check_effective_target_local {} { return 1 }
error "this would run the tests"
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    root = tmp_path_factory.mktemp("a gcc") / "gcc/testsuite"
    for name, text in {"lib/target-supports.exp": KEYWORDS, "part/part.exp": SCRIPT}.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text)
    return root


def read(folder, *directives, flags=(), **harness):
    (folder / "t.c").write_text("".join(f"/* {{ {each} }} */\n" for each in directives) + "int a;\n")
    return loading.read(folder / "t.c", flags, harness=Harness(**harness))


def has(folder, keyword, **options):
    """None if the keyword is named as unknown."""
    reading = read(folder, f"dg-additional-options -DYES {{ target {keyword} }}", **options)
    return None if keyword in "".join(reading.notes) else "-DYES" in reading.case.flags


@pytest.mark.parametrize(
    ("keyword", "answer"),
    [
        ("on_gpu", True),
        ("lp64", False),
        ("local", True),
        ("wide", True),
        ("narrow", False),
        ("ends_well", True),
        ("ends_badly", False),
        ("unheard_of", None),
    ],
)
def test_the_suite_answers(suite, keyword, answer):
    assert has(suite / "part", keyword) is answer


def test_an_offloading_test_is_probed_on_the_host(suite):
    assert has(suite / "part", "on_gpu", flags=["-fopenacc"]) is False
    assert has(suite / "part", "wide", flags=["-fopenacc"]) is True
    assert has(suite / "part", "quiet", flags=["-fopenacc"]) is False


def test_probes_get_the_boards_flags_and_keywords_the_tests(suite):
    assert [has(suite / "part", "marked", board=board) for board in ((), ("-DMARK",))] == [False, True]
    assert [has(suite / "part", "debugs", flags=flags) for flags in ([], ["-g"])] == [False, True]


def test_a_compiler_that_builds_nothing_answers_nothing(suite):
    assert has(suite / "part", "wide", board=("-fno-such-flag",)) is None


def test_options_and_requirements(suite):
    assert read(suite / "part", "dg-add-options width").case.flags == ("-ansi", "-DWIDE")
    assert read(suite / "part", "dg-options -g", "dg-add-options width").case.flags == ("-g", "-DWIDE")
    assert read(suite / "part", 'dg-require-room "2 * 4"').exemption is None
    assert read(suite / "part", 'dg-require-room "3 * 4"').exemption == "it requires room"


def test_neither_the_suite_nor_the_test_acts_with_the_users_rights(suite):
    assert has(suite / "part", "executes") is None
    assert has(suite / "part", "writes") is None
    assert (
        "dg-require-room" in read(suite / "part", "dg-require-room {[exec touch $::srcdir/touched]}").notes[0]
    )
    assert not (suite / "touched").exists()


def test_nothing_is_asked_twice_or_needlessly(suite, monkeypatch):
    assert has(suite / "part", "wide")
    monkeypatch.setattr(process, "start", lambda *_, **__: pytest.fail("a program was started"))
    assert has(suite / "part", "wide")
    assert read(suite / "part", "dg-do run { target { nvptx-*-* || unasked } }").notes == ()


def test_a_compiler_in_its_build_tree_leads_to_its_suite(suite, tmp_path):
    (tmp_path / "Makefile").write_text(f"srcdir = {suite.parent}\n")
    assert library.find_library_of_compiler(str(tmp_path / "xgcc")).root == suite
