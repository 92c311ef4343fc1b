import json
import subprocess
import sys

import psutil
import pytest

from interestingness.core.errors import MachineFailure
from reducer.batch import jobs, parcel
from reducer.batch.entry import Entry, Status
from reducer.batch.task import Goal, Task
from reducer.options import Options
from tests.batch.support import KERNEL, wait_until

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")


def launch(sandbox, *words):
    home = sandbox.root / "elsewhere"
    home.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    environment = {**sandbox.environment, "DASK_TEMPORARY_DIRECTORY": str(home)}
    with open(home / "log", "ab") as log:
        return subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)


def test_a_killed_worker_costs_a_retry_and_a_killed_scheduler_ends_the_run(sandbox):
    contact = sandbox.root / "scheduler.json"
    scheduler = launch(sandbox, "scheduler", "--port", "0", "--scheduler-file", contact)
    address = json.loads(wait_until(lambda: contact.exists() and contact.read_text(), "the scheduler"))[
        "address"
    ]
    options = "--nthreads", "1", "--no-nanny", "--resources", "GPU=1"
    workers = [launch(sandbox, "worker", address, *options) for _ in range(2)]
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    for name in "abc":
        sandbox.put(f"in/{name}.ptx")
    sandbox.put("in/passes.ptx", KERNEL.replace("popc", "not"))
    test, reached, closed = sandbox.gate()
    child = sandbox.start("batch", "in", *test, "--scheduler", address)
    wait_until(lambda: reached.exists() or child.poll() is not None, "a candidate to stall")
    assert child.poll() is None, child.communicate()
    assert all(each.status != "LISTEN" for each in psutil.Process(child.pid).net_connections())
    wait_until(lambda: psutil.Process(workers[0].pid).children(), "the first worker to be busy")
    workers[0].kill()
    closed.unlink()
    sandbox.finish(child)
    assert sandbox.statuses() == {**{f"{name}.ptx": "reduced" for name in "abc"}, "passes.ptx": "passes"}
    scripts = list(sandbox.output.glob("cases/*/run.sh"))
    assert [bool(script.stat().st_mode & 0o100) for script in scripts] == [True] * 3

    closed.touch()
    reached.unlink()
    sandbox.put("in/late.ptx")
    child = sandbox.start("batch", "in", *test, "--scheduler", address)
    wait_until(reached.exists, "a candidate to stall")
    scheduler.kill()
    assert "the Dask scheduler is gone" in sandbox.finish(child, 3)[1]
    for process in (*workers, scheduler):
        process.kill()
        process.wait()
    sandbox.assert_clean()


def test_a_parcel_carries_the_files_that_a_test_includes(sandbox):
    files = [
        sandbox.put("in/t.c", '#include "../common/a.h"\nint f (void) { return A + B; }\n'),
        sandbox.put("common/a.h", "#include <b.h>\n#define A 1\n"),
        sandbox.put("system/b.h", "#define B 2\n"),
    ]
    options = Options(flags=(f"-I{sandbox.root}/system",))
    loaded = jobs.load(jobs.Job("t.c", files[0]), options)
    for path in files:
        path.unlink()
    task = Task(Goal.TRIAGE, "t", loaded, Entry("t.c", Status.UNTESTED), options, sandbox.output)
    [reply] = parcel.deliver([parcel.Parcel(task, {})], 1, lambda: True)
    assert reply.answer.status is Status.PASSES, reply


def test_a_reply_stays_in_its_folder(tmp_path):
    with pytest.raises(MachineFailure, match="outside"):
        parcel.write_files(tmp_path / "cases", "a", {"../../summary.txt": (b"", False)})


def test_what_the_user_wrote_while_a_task_was_away_is_kept(tmp_path):
    from reducer.batch.cluster import bring_home

    home = tmp_path / "a"
    home.mkdir()
    (home / "reduced.c").write_text("ours")
    task = Task(Goal.REDUCE, "a", None, Entry("a", Status.WAITING, folder="a"), Options(), tmp_path)
    sent = parcel.Parcel(task, parcel.read_files(home))
    (home / "run.sh").write_text("theirs")
    bring_home(sent, "a", dict.fromkeys(("reduced.c", "run.sh", "earlier-1/run.sh"), (b"new", False)))
    assert parcel.read_files(home / "earlier-2") == {"run.sh": (b"theirs", False)}
