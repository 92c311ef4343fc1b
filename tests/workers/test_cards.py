"""Cards as users have them, all by mocks: a broken driver, exclusive-process mode, and MPS."""

import os
import subprocess
from pathlib import Path
from typing import ClassVar

import psutil
import pytest

from interestingness.core.confinement import confined
from interestingness.core.errors import MachineFailure
from interestingness.device.driver import Card
from interestingness.device.pool import open_gpu
from interestingness.judging.evidence import in_parallel
from tests.commands.running import NEGATION, call, reduce, write
from tests.conftest import EXAMPLES
from tests.doubles import BuggyJit
from tests.processes import is_running
from tests.workers.test_pool import Obedient, run


class OneContext:
    """Fails, and leaves word of that, if a second process opens the card."""

    cards: ClassVar = [Card(0, "Exclusive", "sm_90", is_exclusive=True)]

    def attach(self, ordinal):
        self.ordinal, holder = ordinal, Path("holder")
        if holder.exists() and is_running(int(holder.read_text())):
            Path("collision").touch()
            raise MachineFailure("CUDA_ERROR_DEVICE_UNAVAILABLE")
        holder.write_text(str(os.getpid()))
        return 64


class Exclusive(OneContext, Obedient):
    pass


class ExclusiveAndBuggy(OneContext, BuggyJit):
    pass


@pytest.fixture
def broken_driver(tmp_path, monkeypatch):
    source = Path(__file__).with_name("mock_libcuda.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-DSTATUS=803", source, "-o", tmp_path / "libcuda.so.1"], check=True
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")


def test_a_broken_driver_does_not_block_work_that_needs_no_gpu(folder, broken_driver):
    finished = call(folder, "check", EXAMPLES / "no-gpu/ptxas-segv.ptx")
    assert finished.returncode == 0 and "kind: jit-crash" in finished.stdout
    assert "The GPU cannot be used" in finished.stderr and "reboot" in finished.stderr


def test_a_broken_driver_is_named_where_a_gpu_is_needed(folder, broken_driver):
    finished = call(folder, "check", write(folder, "t.c", NEGATION))
    assert finished.returncode == 2 and "needs a GPU" in finished.stderr and "reboot" in finished.stderr
    assert call(folder, "check", "t.c", "--device", "0").returncode == 3


def test_an_exclusive_card_has_one_context_at_a_time(stand_in):
    stand_in(Exclusive)
    with open_gpu(4) as gpu:

        def use(number):
            if number % 3:
                return run(gpu, "crash" if number == 4 else "fine").ending
            with gpu.borrow_card():
                return "busy" if is_running(int((gpu.folder / "holder").read_text())) else "free"

        assert in_parallel(use, range(7)) == ["free", "exit", "exit", "free", "jit-crash", "exit", "free"]
        assert run(gpu, "fine").succeeded
        assert not (gpu.folder / "collision").exists()


def test_a_whole_reduction_gets_by_with_one_context(folder, stand_in):
    stand_in(ExclusiveAndBuggy)
    assert reduce(folder, write(folder, "t.c", NEGATION))["sizes"]["ptx"]["instructions"] <= 6


def test_nothing_that_we_start_can_find_the_users_mps_daemon(stand_in, folder, monkeypatch):
    monkeypatch.setenv("CUDA_MPS_PIPE_DIRECTORY", str(folder))
    stand_in(Obedient)
    with open_gpu(1) as gpu:
        worker = psutil.Process(int(run(gpu, "fine").output.split()[1]))
        assert not os.path.exists(worker.environ()["CUDA_MPS_PIPE_DIRECTORY"])
    with confined.start(["printenv", "CUDA_MPS_PIPE_DIRECTORY"], folder, {}, uses_gpu=True) as running:
        assert running.wait(30).output == b"/nonexistent\n"


def test_a_worker_that_is_an_mps_client_all_the_same_runs_nothing(monkeypatch):
    from interestingness.device import cuda

    monkeypatch.setattr(cuda.cu, "cuDeviceGet", lambda ordinal: (0, ordinal))
    monkeypatch.setattr(cuda.cu, "cuDeviceGetAttribute", lambda name, device: (0, "MPS" in name.name))
    with pytest.raises(MachineFailure, match="shared through MPS"):
        cuda.Cuda.attach(object.__new__(cuda.Cuda), 0)
