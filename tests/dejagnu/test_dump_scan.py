import os
import re
import shutil

import pytest

from interestingness.core.errors import UserError
from interestingness.dejagnu import scans
from interestingness.inputs.loading import load
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.verdict import judge, triage
from reducer.options import Options
from reducer.pipeline import reduction

RELOAD = r"""
/* { dg-do compile } */
/* { dg-options "-O -fopenacc -fdump-tree-fre1" } */
#pragma acc routine
extern void observe (int *data, int value);

int
main (void)
{
  int result, table[32] = { 1 }, weights[16] = { 2 }, out[16];
#pragma acc parallel copyin(readonly: weights[:16]) copyin(readonly: table[:32]) copyout(result, out)
  {
    observe (table, table[8]);
    out[2] = weights[3];
    result = table[8];
  }
  return result + out[2];
}
/* { dg-final { scan-tree-dump-times "\\\[8\\\];" 1 "fre1" } } */
"""
FOLD = """
/* { dg-do compile } */
/* { dg-options "-O1 -fdump-tree-optimized" } */
extern void missed (void);
int other (int x) { return x * 7; }
void f (int *a, float *b) { *a = 1; *b = 2; if (*a != 1) missed (); }
"""


def examine(folder, text, **options):
    (folder / "t.c").write_text(text)
    case = load(folder / "t.c")
    lab = reduction.equip(case, Options(**options), None)
    bug = triage(case, lab)

    def verdict(old, new):
        assert old in case.text
        return judge(case.with_text(case.text.replace(old, new)), bug, lab)

    return bug, verdict


def final(scan):
    return f"/* {{ dg-final {{ {scan} }} }} */\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("scan-tree-dump", "x", "fre*"), "host"),
        (("scan-offload-tree-dump-not", "x", "fre1"), "device"),
        (("scan-rtl-dump-times", "x", "2", "fre1"), None),
        (("scan-ipa-dump", "x", "cp"), "ipa"),
        (("scan-assembler", "x"), "assembler"),
    ],
)
def test_a_scan_reads_its_own_file(words, expected):
    dumps = {
        "aux.c.038t.fre1": "another source",
        "t.xnvptx-none.mkoffload.038t.fre1": "device",
        "t.xnvptx-none.mkoffload.s": "device assembler",
        "t.c.038t.fre1": "host",
        "t.c.083i.cp": "ipa",
        "t.s": "assembler",
    }
    assert scans.parse(words).pick(dumps, "t") == expected


def test_subexpressions_count_as_in_the_suite():
    assert scans.parse(("scan-tree-dump-times", "(a|b)c", "2", "fre1")).count("ac bc") == 4
    assert scans.parse(("scan-assembler-times", "(a|b)c", "2")).count("ac bc") == 2
    with pytest.raises(UserError, match="PATTERN COUNT PASS"):
        scans.parse(("scan-tree-dump-times", "a", "fre1"))


def test_a_passing_scan_is_no_bug(folder):
    bug, _ = examine(
        folder, FOLD + final('scan-tree-dump "other" "optimized"') + final('scan-assembler "ret;"')
    )
    assert bug.kind is Kind.NONE


def test_another_level_holds_a_missed_optimisation(folder):
    bug, verdict = examine(folder, FOLD + final('scan-tree-dump-not "missed" "optimized"'))
    assert (bug.kind, bug.blame, bug.reference_flags) == (Kind.DUMP_SCAN, Blame.GCC, ("-O2",))
    assert verdict("int other (int x) { return x * 7; }", "").interesting
    assert "passes with -O2" in verdict("if (*a != 1)", "").reason


def test_a_second_compiler_holds_it(folder):
    text = FOLD + final('scan-tree-dump-not "missed" "optimized"') + final('scan-tree-dump "7" "optimized"')
    _, verdict = examine(folder, text, against="gcc -O3")
    assert len(verdict("int other (int x) { return x * 7; }", "").case.scans) == 1
    assert "--against" in verdict("if (*a != 1)", "").reason
    with pytest.raises(UserError, match="too"):
        examine(folder, text, against="gcc")


def test_a_missing_pattern_needs_something_to_hold_it(folder):
    text = FOLD + final('scan-assembler "popc"')
    bug, verdict = examine(folder, text)
    assert bug.kind is Kind.DUMP_SCAN
    with pytest.raises(UserError, match="An empty file fails it too"):
        verdict("missed ();", ";")
    _, verdict = examine(folder, text + final(r'scan-tree-dump {\* 7} "optimized"'))
    assert verdict("missed ();", ";").interesting
    assert not verdict("x * 7", "x").interesting


def test_restrict_stays_on_what_is_matched(folder):
    text = """
        /* { dg-options "-O1 -fdump-tree-fre1" } */
        void g (void);
        int unrelated (const int *q) { return *q; }
        int f (int *__restrict p) { int a = p[3]; g (); return a + p[3]; }
    """
    _, verdict = examine(folder, text + final(r'scan-tree-dump-times {\+ 12B} 1 "fre1"'))
    assert verdict("const int", "int").interesting
    assert "`restrict`" in verdict("__restrict", "").reason


def test_a_dump_of_the_offload_compiler(folder):
    text = """
        /* { dg-do link } */
        /* { dg-options "-O1 -fopenacc -foffload-options=-fdump-tree-optimized" } */
        int main (int n, char **v) {
        #pragma acc parallel copy(n)
          n = n * 12345;
          return n;
        }
    """
    bug, verdict = examine(folder, text + final('scan-offload-tree-dump-not "12345" "optimized"'))
    assert bug.kind is Kind.DUMP_SCAN
    assert not verdict("n = n * 12345;", "n++;\n n = n * 12345;").interesting


@pytest.fixture
def gcc16():
    if found := shutil.which(os.environ.get("GCC16") or "gcc-16"):
        return found
    pytest.skip("needs GCC 16 (conda-forge's gcc_impl_linux-64), as gcc-16 or named by GCC16")


def test_what_makes_the_reload_a_bug_must_stay(folder, gcc16):
    _, verdict = examine(folder, RELOAD, cc=gcc16)
    assert verdict("readonly: weights", "weights").interesting
    assert "`readonly`" in verdict("readonly: table", "table").reason
    assert "a call" in verdict("observe (table, table[8]);", "out[1] = table[8];").reason
    assert "write to table" in verdict("out[2] =", "table[result] =").reason
    assert "outside its array" in verdict("table[32] =", "table[1] =").reason
    assert "section" in verdict("table[:32]", "table[:1]").reason
    assert "section" in verdict("table[:32]", "table[1]").reason


def test_a_readonly_reload_reduces_with_its_modifier_and_its_call(folder, gcc16, monkeypatch):
    # C-Vise would take most of the time, and has tests of its own.
    monkeypatch.setattr("reducer.passes.cvise.polish", lambda *_, **__: None)
    (folder / "t.c").write_text(RELOAD)
    reduction.reduce(load(folder / "t.c"), Options(cc=gcc16), folder / "out", None)
    reduced = (folder / "out/reduced.c").read_text()
    [array] = re.findall(r"copyin ?\(readonly: (\w+)", reduced)
    region = reduced.partition("#pragma acc parallel")[2]
    assert re.search(rf"\w+ \(.*{array}\[8\]\);\s+.*{array}\[8\]", region), reduced
    assert not re.search(rf"{array}\[\w+\] *[-+]?=", region), reduced
    assert "weights" not in reduced
    assert "out[" not in reduced


def test_a_scan_for_nvptx_alone_outlives_a_reduction(folder, monkeypatch):
    monkeypatch.setattr("reducer.passes.cvise.polish", lambda *_, **__: None)
    scan = 'only_for_offload_target nvptx-none scan-offload-tree-dump-not "= 12345" "optimized"'
    (folder / "t.c").write_text(
        '/* { dg-options "-O1 -fopenacc -foffload-options=-fdump-tree-optimized" } */\n'
        "int main (int n, char **v) {\n#pragma acc parallel copy(n)\nn = 12345;\n}\n" + final(scan)
    )
    reduction.reduce(load(folder / "t.c"), Options(), folder / "out", None)
    assert scan in (folder / "out/reduced.c").read_text()


def test_a_scan_of_a_program_needs_no_program(folder):
    text = FOLD.replace("dg-do compile", "dg-do run") + "void missed (void) {}\nint main () {}\n"
    _, verdict = examine(folder, text + final('scan-assembler-not "other"'))
    assert verdict("int main () {}", "").case.action == "compile"
