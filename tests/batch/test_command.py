import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.batch.support import HAS_POPC, KERNEL, wait_until
from tests.conftest import EXAMPLES, has_gpu
from tests.dejagnu.runtest import run_suite

RUNS = "int main (void) { return 0; }\n"
ICE = """\
/* { dg-do run } */
/* { dg-options "-fopenmp" } */
#pragma omp declare target
struct s { long long a : 12, b : 52; };
struct s f (struct s x) { x.a |= 1; return x; }
#pragma omp end declare target
int main (void) { struct s x = { 0, 0 }; return f (x).b; }
"""


def test_a_mixed_folder(sandbox):
    odd = "in/<b>$(touch made); 'x'\n.ptx"
    for name in ("in/a/same.ptx", "in/b/same.ptx", odd):
        sandbox.put(name)
    sandbox.put("in/passes.ptx", KERNEL.replace("popc", "not"))
    sandbox.put("in/empty.c", "")
    sandbox.put("in/alloca.c", "/* { dg-require-effective-target trampolines } */\n" + RUNS)
    sandbox.put("in/named.c", "/* { dg-require-effective-target trampolines } */\n" + RUNS)
    sandbox.put("in/notes.txt", "not a test")
    output, errors = sandbox.run("batch", "in", "in/a/same.ptx", "in/named.c", *HAS_POPC, "--json")
    summary = sandbox.summary()
    assert json.loads(output)["cases"] == summary["cases"]
    assert {case["label"]: case["status"] for case in summary["cases"]} == {
        **dict.fromkeys(("in/a/same.ptx", "in/b/same.ptx", odd), "reduced"),
        "in/passes.ptx": "passes",
        "in/named.c": "passes",
        "in/empty.c": "broken",
        "in/alloca.c": "skipped",
    }
    assert len(list(sandbox.output.glob("cases/*/result.json"))) == 3
    assert all((sandbox.output / group["reproducers"][0]).is_file() for group in summary["groups"])
    assert all(line[:4].isdigit() for line in errors.splitlines())
    assert "<b>" not in (sandbox.output / "summary.html").read_text()
    assert not list(sandbox.root.rglob("made"))
    sandbox.assert_clean()


@pytest.mark.skipif(has_gpu(), reason="is about a host with no GPU")
def test_without_a_gpu_a_runnable_test_is_untested(sandbox):
    sandbox.put("in/runs.c", RUNS)
    sandbox.put("in/rejected.c", "int main (void) { return }\n")
    sandbox.put("in/variadic.c", "void f (int n, ...) { __builtin_va_list a; __builtin_va_start (a, n); }\n")
    sandbox.put("in/library.c", "/* { dg-require-effective-target cublas } */\n#include <no-such.h>\n")
    sandbox.put("in/diagnostic.c", 'int x = y; /* { dg-error "undeclared" } */\n')
    sandbox.put("in/weak.c", '/* { dg-require-weak "" } */\n' + RUNS)
    sandbox.put("in/libgomp.c/part.c", "int part (void) { return 1; }\n")
    sandbox.put("in/unlinked.c", '/* { dg-options "-fopenmp -lno-such" } */\n' + RUNS)
    output, _ = sandbox.run("batch", "in", "--cc", "gcc", expected=1)
    assert sandbox.statuses() == {
        **dict.fromkeys(("runs.c", "variadic.c", "unlinked.c"), "untested"),
        **dict.fromkeys(("library.c", "diagnostic.c", "weak.c", "part.c"), "skipped"),
        "rejected.c": "broken",
    }
    assert "needs a GPU" in output


def test_a_rerun_repeats_nothing_and_a_change_overwrites_nothing(sandbox):
    path = sandbox.put("in/a.ptx")
    counter = sandbox.put("count.sh", f"echo >>'{sandbox.root}/calls'; grep -q popc \"$1\"")
    words = "batch", "in", "--test", f"sh '{counter}'"
    sandbox.run(*words)
    [first] = sandbox.output.glob("cases/*/result.json")
    before = first.read_bytes(), (sandbox.root / "calls").read_text()
    sandbox.run(*words)
    assert (first.read_bytes(), (sandbox.root / "calls").read_text()) == before
    path.write_text(KERNEL.replace("xor", "or"))
    _, errors = sandbox.run(*words)
    assert f"has changed; the earlier result stays in {first.parent}" in errors
    assert first.read_bytes() == before[0]
    assert first.parent.name in (sandbox.output / "summary.1.html").read_text()
    assert first.parent.name not in (sandbox.output / "summary.html").read_text()

    [state] = sandbox.output.glob("state/*.json")
    state.write_text(state.read_text().replace('"format": 1', '"format": 2'))
    assert "has format 2" in sandbox.run(*words, expected=2)[1]


def test_two_runs_cannot_share_a_folder(sandbox):
    sandbox.put("in/a.ptx")
    test, reached, closed = sandbox.gate()
    first = sandbox.start("batch", "in", *test)
    wait_until(reached.exists, "a candidate to stall")
    assert "another run is using" in sandbox.run("batch", "in", *test, expected=2)[1]
    closed.unlink()
    sandbox.finish(first)


def test_a_case_that_meets_its_limit_has_a_result_and_goes_on_later(sandbox):
    sandbox.put("in/a.ptx")
    sandbox.run("batch", "in", *HAS_POPC, "--case-time-limit", "0.001s")
    assert (sandbox.statuses(), sandbox.summary()["complete"]) == ({"a.ptx": "reduced"}, False)
    sandbox.run("batch", "in", *HAS_POPC)
    assert sandbox.summary()["complete"]


def test_a_case_that_dies_each_time_is_lost_and_the_rest_go_on(sandbox):
    sandbox.put("in/a.ptx")
    sandbox.put("in/fatal.ptx")
    prelude = (
        "import os; from reducer.batch import work; perform = work.perform\n"
        "work.perform = lambda task, gpu: os._exit(9) if 'fatal' in task.key else perform(task, gpu)"
    )
    _, errors = sandbox.run("batch", "in", *HAS_POPC, expected=3, prelude=prelude)
    assert sandbox.statuses() == {"a.ptx": "reduced", "fatal.ptx": "lost"}
    assert errors.count("trying again") == 2
    sandbox.assert_clean()


def test_the_cron_example_speaks_only_of_new_failures(sandbox):
    sandbox.put("suite/a.ptx")
    summary = sandbox.put("gcc.sum", "FAIL: suite/a.ptx execution test\n")
    script = EXAMPLES.parent / "scripts/nightly-cron.sh"
    environment = {**sandbox.environment, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def night():
        command = [script, summary, sandbox.output, *HAS_POPC]
        finished = subprocess.run(command, env=environment, capture_output=True, text=True)
        for folder in sandbox.output.glob("2*"):
            shutil.rmtree(folder)
        return finished.returncode, finished.stdout[:14] + finished.stderr

    assert [night(), night()] == [(0, "1 distinct bug"), (1, "")]


def test_bad_paths_are_refused_before_any_folder_is_made(sandbox):
    (sandbox.root / "empty").mkdir()
    assert "no such file" in sandbox.run("batch", "missing", expected=2)[1]
    assert "holds no C" in sandbox.run("batch", "empty", expected=2)[1]
    assert "--cc: gcc-0 is not" in sandbox.run("batch", sandbox.put("a.ptx"), "--cc", "gcc-0", expected=2)[1]
    assert not sandbox.output.exists()


@pytest.mark.skipif(not shutil.which("x86_64-linux-gnu-accel-nvptx-none-gcc-12"), reason="needs GCC 12's bug")
def test_the_new_failure_of_a_real_dejagnu_run_is_reduced(sandbox):
    tests = {"old.c": "/* { dg-do run } */\nint main () { return 1; }\n"}
    harness = "-foffload=nvptx-none -foffload-options=-Wa,--no-verify"
    shutil.copy(run_suite(sandbox.root, tests, ["-O1", "-O2"], harness, "gcc-12"), sandbox.root / "old.sum")
    warns = '/* { dg-do link } */\n#warning "only DejaGnu minds"\n' + RUNS
    summary = run_suite(sandbox.root, {"new.c": ICE, "warns.c": warns}, ["-O1", "-O2"], harness, "gcc-12")
    sandbox.run("batch", summary, "--baseline", "old.sum", "--case-time-limit", "1s")
    case, other = sandbox.summary()["cases"]
    assert (other["status"], other["message"][:12]) == ("unconfirmed", "with gcc-12,")
    assert (case["label"], case["status"], case["kind"]) == ("gcc.dg/new.c", "reduced", "ice")
