"""Whatever a step does, the command ends within 10 s of a short limit, with what could be verified."""

import json
import time

from reducer.pipeline import store
from tests.batch.support import HAS_POPC, KERNEL
from tests.commands.running import NEGATION
from tests.conftest import EXAMPLES

GRACE = 10
# `sum` never comes back to the interpreter, so no signal handler can end it.
STALL = "def stall(*_, **__): sum(range(10**15))\n"
STALLING_PASS = f"""{STALL}
from reducer.pipeline import shrinking
schedule_for = shrinking.schedule_for
shrinking.schedule_for = lambda case: (*schedule_for(case), (stall,))
"""
SLOW_TRIAGE = """
import time
from interestingness.judging import verdict
triage = verdict.triage
verdict.triage = lambda *arguments: time.sleep(4.2) or triage(*arguments)
"""


def run(sandbox, *words, limit, option="--time-limit", **expectations):
    started = time.monotonic()
    streams = sandbox.run(*words, option, f"{limit}s", **expectations)
    assert time.monotonic() - started < limit + GRACE
    sandbox.assert_clean()
    return streams


def read_result(sandbox):
    result = json.loads((sandbox.output / "result.json").read_text())
    assert {name: store.digest((sandbox.output / name).read_bytes()) for name in result["files"]} == result[
        "files"
    ]
    return result


def test_a_pass_that_never_yields_is_cut_short_and_a_source_without_ptx_gets_all_the_time(sandbox):
    source = sandbox.put("t.c", "int wanted;\nint f (int x) { return x + 1; }\n")
    run(sandbox, source, "--test", "grep -q wanted", "--kind", "custom", limit=4, prelude=STALLING_PASS)
    result = read_result(sandbox)
    assert not result["complete"]
    assert result["seconds"] >= 4
    assert "return" not in (sandbox.output / "reduced.c").read_text()


def test_lifting_and_experiments_cannot_cost_the_source(sandbox):
    sandbox.environment |= {
        "REDUCE_NVPTX_DRIVER": "tests.doubles:BuggyJit",
        "PYTHONPATH": str(EXAMPLES.parent),
    }
    prelude = f"{STALL}from reducer import lifting\nfrom reducer.report import files\n"
    prelude += "lifting.kernels = files.run_experiments = stall"
    run(sandbox, sandbox.put("t.c", NEGATION), limit=1, prelude=prelude)
    result = read_result(sandbox)
    assert (result["kind"], result["complete"]) == ("jit-divergence", False)
    assert "cut the experiments short" in (sandbox.output / "report.txt").read_text()


def test_a_tidier_that_never_ends_leaves_the_case_untidy(sandbox):
    prelude = f"{STALL}from reducer.pipeline import shrinking\nshrinking.tidiers_for = lambda case: (stall,)"
    run(sandbox, sandbox.put("a.ptx"), *HAS_POPC, limit=3, prelude=prelude)
    assert "xor" not in (sandbox.output / "reduced.ptx").read_text()
    assert not read_result(sandbox)["complete"]


def test_where_a_second_triage_does_not_fit_the_input_is_handed_over_and_a_better_result_stays(sandbox):
    words = sandbox.put("a.ptx"), *HAS_POPC
    run(sandbox, *words, limit=0.01, prelude=SLOW_TRIAGE)
    assert "this is the input" in read_result(sandbox)["notes"][-1]
    assert (sandbox.output / "reduced.ptx").read_text() == KERNEL
    sandbox.run(*words)
    before = read_result(sandbox)
    _, errors = run(sandbox, *words, limit=0.01, prelude=SLOW_TRIAGE, expected=2)
    assert "The earlier result stays" in errors
    assert read_result(sandbox) == before


def test_a_triage_that_does_not_fit_is_named(sandbox):
    _, errors = run(sandbox, sandbox.put("a.ptx"), "--test", "sleep 600; true", limit=0.01, expected=2)
    assert "the time ran out during the triage of a.ptx; give a longer --time-limit" in errors


def test_a_batch_whose_triage_takes_all_the_time_still_has_a_result(sandbox):
    sandbox.put("in/a.ptx")
    sandbox.put("in/slow.ptx", KERNEL + "// slow\n")
    test = sandbox.put("test.sh", 'grep -q slow "$1" && sleep 600; grep -q popc "$1"')
    run(sandbox, "batch", "in", "--test", f"sh '{test}'", limit=0.01)
    assert sandbox.statuses() == {"a.ptx": "reduced", "slow.ptx": "untested"}


def test_a_batch_ends_in_time_even_if_its_own_process_is_held_up(sandbox):
    prelude = "import time\nfrom reducer.batch import jobs\njobs.load = lambda *_: time.sleep(600)"
    run(sandbox, "batch", sandbox.put("a.ptx"), limit=0.01, prelude=prelude, expected=1)
    assert sandbox.statuses() == {"a.ptx": "untested"}


def test_the_limit_for_a_case_holds_for_its_triage_which_is_not_tried_again(sandbox):
    words = "batch", sandbox.put("a.ptx"), "--test", "sleep 600; true", "--case-time-limit", "0.01s"
    _, errors = sandbox.run(*words, expected=1)
    assert sandbox.statuses() == {"a.ptx": "untested"}
    assert "trying again" not in errors
