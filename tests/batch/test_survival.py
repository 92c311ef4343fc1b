"""However a run is cut short, its best result is whole, it leaves nothing behind, and a rerun finishes."""

import contextlib
import json
import random
import signal
import time

import psutil
import pytest

from interestingness.ptx.parser import parse
from reducer.pipeline import store
from tests.batch.support import HAS_POPC, KERNEL, Sandbox, wait_until
from tests.conftest import EXAMPLES
from tests.processes import read_command

MODES = ("file", "batch")


def command(sandbox, mode):
    sandbox.put("in/a.ptx")
    sandbox.put("in/b.ptx", KERNEL.replace("xor", "and"))
    return ("in/a.ptx",) if mode == "file" else ("batch", "in")


def assert_whole(sandbox):
    for path in sandbox.output.rglob("*.json"):
        record = json.loads(path.read_text())
        assert record["format"] == 1
        for name, digest in record["files"].items() if path.name == "result.json" else ():
            assert store.digest((path.parent / name).read_bytes()) == digest
    for path in sandbox.output.rglob("reduced.ptx"):
        [function] = parse(path.read_text()).definitions.values()
        assert "popc" in [instruction.opcode for _, instruction in function.instructions()]


def assert_finished(sandbox, mode):
    sandbox.assert_clean()
    assert_whole(sandbox)
    results = [json.loads(path.read_text()) for path in sandbox.output.rglob("result.json")]
    assert len(results) == (1 if mode == "file" else 2)
    assert all(result["complete"] and result["sizes"]["ptx"]["instructions"] <= 2 for result in results)
    assert [
        path for pattern in (".*", "earlier-*", "summary.1.*") for path in sandbox.output.rglob(pattern)
    ] == []
    assert (sandbox.root / "in/a.ptx").read_text() == KERNEL


def assert_recovers(sandbox, mode, words):
    sandbox.assert_clean()
    assert_whole(sandbox)
    sandbox.run(*words)
    assert_finished(sandbox, mode)


@pytest.fixture(scope="module")
def durations(tmp_path_factory):
    """How long an undisturbed run has its folder, which is the span that the moments are drawn from."""

    def measure(mode):
        sandbox = Sandbox(tmp_path_factory.mktemp(mode))
        child = sandbox.start(*command(sandbox, mode), *HAS_POPC)
        wait_until(lambda: sandbox.output.exists() or child.poll() is not None, "the folder")
        started = time.monotonic()
        sandbox.finish(child)
        return time.monotonic() - started

    return {mode: measure(mode) for mode in MODES}


@pytest.mark.parametrize("seed", range(20))
def test_sigkill(sandbox, durations, seed):
    mode = MODES[seed % 2]
    words = *command(sandbox, mode), *HAS_POPC
    child = sandbox.start(*words)
    wait_until(sandbox.output.exists, "the folder")
    time.sleep(durations[mode] * (seed + random.Random(seed).random()) / 21)
    child.kill()
    sandbox.finish(child, (0, -signal.SIGKILL))
    assert_recovers(sandbox, mode, words)


@pytest.mark.parametrize(("mode", "number"), [("file", 15), ("batch", 15), ("batch", 2)])
def test_a_signal_keeps_the_best_result(sandbox, mode, number):
    test, reached, closed = sandbox.gate()
    words = *command(sandbox, mode), *test
    child = sandbox.start(*words)
    wait_until(reached.exists, "a candidate to stall")
    child.send_signal(number)
    sandbox.finish(child, 128 + number)
    assert list(sandbox.output.rglob("reduced.ptx"))
    sandbox.assert_clean()
    closed.unlink()
    assert_recovers(sandbox, mode, words)


@pytest.mark.parametrize("mode", MODES)
def test_killed_workers_cost_a_retry(sandbox, mode):
    test, reached, closed = sandbox.gate()
    child = sandbox.start(*command(sandbox, mode), *test)
    wait_until(reached.exists, "a candidate to stall")
    main = psutil.Process(child.pid)
    workers = [each for each in main.children() if each.name() == main.name()]
    assert workers
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.kill()
    closed.unlink()
    sandbox.finish(child)
    assert_finished(sandbox, mode)


def test_a_batch_outlives_its_whole_pool_of_gpu_workers(sandbox):
    sandbox.environment |= {
        "REDUCE_NVPTX_DRIVER": "tests.doubles:SoundJit",
        "PYTHONPATH": str(EXAMPLES.parent),
    }
    test, reached, closed = sandbox.gate()
    child = sandbox.start(*command(sandbox, "batch"), *test)
    wait_until(reached.exists, "a candidate to stall")
    children = psutil.Process(child.pid).children()
    [supervisor] = [each for each in children if "interestingness.device.supervisor" in read_command(each)]
    supervisor.kill()
    closed.unlink()
    assert "trying again" in sandbox.finish(child)[1]
    assert_finished(sandbox, "batch")


# The disk fills for good at the given write, half-way through it, whichever process makes it.
FULL_DISK = """
import errno, os
def fsync(descriptor):
    with open({tally!r}, "ab") as tally:
        tally.write(b".")
        if tally.tell() >= {room}:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")
os.fsync = fsync
"""


@pytest.mark.parametrize(("mode", "room"), [("file", 2), ("file", 5), ("batch", 2), ("batch", 9)])
def test_a_full_disk_is_no_verdict(sandbox, mode, room):
    words = *command(sandbox, mode), *HAS_POPC
    prelude = FULL_DISK.format(tally=str(sandbox.root / "tally"), room=room)
    _, errors = sandbox.run(*words, expected=3, prelude=prelude)
    assert "No space left on device" in errors
    assert_recovers(sandbox, mode, words)


def test_a_long_batch_stays_flat(sandbox):
    for number in range(30):
        sandbox.put(f"in/{number}.ptx", KERNEL + f"// {number}\n" * 10_000)
    probe = f"""
        read batch <'{sandbox.root}/pid'
        echo $(find '{sandbox.temporary}' | wc -l) $(ls /proc/$batch/fd | wc -l) \\
            $(sed -n 's/VmRSS:\\(.*\\)kB/\\1/p' /proc/$batch/status) >>'{sandbox.root}/samples'
        exit 1
    """
    prelude = "import os; open('pid', 'w').write(f'{os.getpid()}\\n')"
    sandbox.run(
        "batch", "in", "--test", f"sh '{sandbox.put('probe.sh', probe)}'", expected=1, prelude=prelude
    )
    samples = [map(int, line.split()) for line in (sandbox.root / "samples").read_text().splitlines()]
    files, descriptors, kilobytes = zip(*samples, strict=True)
    assert len(files) == 30
    assert max(files) < 30
    assert max(descriptors) < 25
    assert max(kilobytes[-5:]) - max(kilobytes[:10]) < 1500
