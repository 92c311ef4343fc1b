"""A closed pipe ends any command as it ends other Unix tools, and damaged state is named."""

import json
import os
import signal
import subprocess

import pytest

from tests.batch.support import HAS_POPC, wait_until
from tests.commands.running import COMMAND


def start(sandbox, *words, **streams):
    return subprocess.Popen([*COMMAND, *words], cwd=sandbox.root, env=sandbox.environment, **streams)


@pytest.mark.parametrize("words", [["--help"], ["check", "a.ptx", *HAS_POPC], ["script", "a.ptx", *HAS_POPC]])
def test_output_that_nobody_reads_ends_it_in_silence(sandbox, words):
    sandbox.put("a.ptx")
    sandbox.environment.pop("PYTHONUNBUFFERED", None)
    reader, writer = os.pipe()
    os.close(reader)
    child = start(sandbox, *words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (child.communicate()[1], child.returncode) == (b"", -signal.SIGPIPE)
    sandbox.assert_clean()


@pytest.mark.parametrize("command", [[], ["batch"]])
def test_a_reader_that_leaves_costs_no_work(sandbox, command):
    sandbox.put("a.ptx")
    test, reached, closed = sandbox.gate()
    words = *command, "a.ptx", *test, "-o", "out", "-j2"
    child = start(sandbox, *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    wait_until(reached.exists, "a candidate to stall")
    child.stdout.close()
    closed.unlink()
    assert child.wait() == -signal.SIGPIPE
    sandbox.assert_clean()
    [checkpoint] = sandbox.output.rglob("checkpoint.json")
    assert "xor" not in json.loads(checkpoint.read_text())["best"]["ptx"]["text"]


def test_a_damaged_checkpoint_is_named_and_the_run_goes_on(sandbox):
    words = sandbox.put("a.ptx"), *HAS_POPC
    sandbox.run(*words)
    path = sandbox.output / "checkpoint.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "seconds": "x"}))
    _, errors = sandbox.run(*words)
    assert "checkpoint.json is damaged: seconds should be a number, not 'x'" in errors
    assert "going on from the checkpoint" in errors


def test_a_batchs_damaged_state_is_named(sandbox):
    words = "batch", sandbox.put("a.ptx"), "--test", "false"
    sandbox.run(*words, expected=1)
    [path] = sandbox.output.glob("state/*.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "seconds": "x"}))
    assert "seconds should be a number, not 'x'" in sandbox.run(*words, expected=2)[1]
