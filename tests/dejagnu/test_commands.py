"""What the user is told of a test's `dg-` comments."""

import json

from tests.commands.running import call, check
from tests.doubles import SoundJit

NOVEL = "/* { dg-novel 1 } */\n/* { dg-do compile { target { lp64 && keyword } } } */\nint a;\n"
UNLINKED = """\
/* { dg-options "-fdump-tree-original" } */
#pragma omp declare target
int getppid (void);
#pragma omp end declare target
int main () {
  int r;
#pragma omp target map(from: r)
  r = getppid ();
  return !r;
}
"""
ON_HOST = "int main (int n, char **v) {\n#pragma acc parallel if (n > 9)\n;\n}\n"


def run_batch(folder):
    finished = call(folder, "batch", "in", "--json", "-j1")
    assert finished.returncode == 1, finished.stderr
    return {case["label"]: case for case in json.loads(finished.stdout)["cases"]}


def test_check_and_a_reduction_name_what_is_left_out(folder):
    (folder / "t.c").write_text(NOVEL)
    for words in (["check", "t.c"], ["t.c"]):
        said = call(folder, *words).stderr
        assert "t.c: Not checked or applied: dg-novel." in said
        assert ": keyword." in said


def test_a_batch_names_what_is_left_out_and_what_stayed_on_the_host(folder, stand_in):
    stand_in(SoundJit)
    (folder / "in").mkdir()
    (folder / "in/novel.c").write_text(NOVEL)
    (folder / "in/host.c").write_text(ON_HOST)
    (folder / "in/device.c").write_text(ON_HOST.replace(">", "<"))
    cases = run_batch(folder)
    assert [cases[f"in/{name}.c"]["status"] for name in ("novel", "host", "device")] == [
        "passes",
        "untested",
        "passes",
    ]
    assert "dg-novel" in cases["in/novel.c"]["notes"][0]
    assert run_batch(folder) == cases


def test_a_scan_hides_no_failure_of_the_link(folder):
    (folder / "t.c").write_text(UNLINKED + '/* { dg-final { scan-tree-dump "omp target" "original" } } */\n')
    assert check(folder, "t.c")["kind"] == "link-error"


def test_a_link_error_that_the_test_expects_is_no_failure(folder):
    (folder / "in").mkdir()
    (folder / "in/t.c").write_text(
        UNLINKED + '/* { dg-excess-errors "" { target offload_target_nvptx } } */\n'
    )
    case = run_batch(folder)["in/t.c"]
    assert case["status"] == "skipped"
    assert case["message"].startswith("it has a dg-excess-errors, and link error")


def test_invalid_ptx_that_the_test_documents_is_no_failure(folder):
    (folder / "in").mkdir()
    (folder / "in/t.c").write_text(
        'void f (void) { asm ("bra nowhere;"); }\n'
        "/* { dg-final { scan-assembler-not {nowhere} { xfail *-*-* } } } */\n"
    )
    assert check(folder, "in/t.c")["kind"] == "invalid-ptx"
    assert run_batch(folder)["in/t.c"]["status"] == "skipped"
