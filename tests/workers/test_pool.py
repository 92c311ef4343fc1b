"""The workers' life and death, with drivers that misbehave on request."""

import os
import signal
import stat
import time
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

import psutil
import pytest

from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure, UserError
from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending, Outcome, Stopped
from interestingness.device import execution
from interestingness.device.driver import Card, NoDevice
from interestingness.device.pool import open_gpu
from interestingness.device.supervisor import choose_cards
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.lab import Lab
from interestingness.judging.sampling import object_to_crowded_run, sample
from reducer.cli.script import without_checkpoints
from tests.doubles import SoundJit
from tests.processes import is_running


class ObedientMachine:
    """Does what the image says."""

    def __init__(self, driver):
        self.driver = driver

    def load(self, image, level):
        self.image = "quiet" if "at -O0" in image and level else image
        if "crash" in image:
            os.kill(os.getpid(), signal.SIGSEGV)
        spun = time.process_time() + (0.05 + 0.25 * bool(level)) * ("large" in image)
        while "spin" in image or time.process_time() < spun:
            pass
        if "killed" in image:
            os.kill(os.getpid(), signal.SIGKILL)
        if "full" in image:
            raise MachineFailure("out of memory")
        return 0

    def launch(self, *_):
        if "recursive" in self.image and not self.driver.has_deep_stack:
            raise Stopped(Ending.ABORT)
        if "trap" in self.image:
            time.sleep(2.5)
            raise Stopped(Ending.ABORT)
        seconds = 100 * ("hang" in self.image) + 4 * ("slow" in self.image) + 0.1 * ("where" in self.image)
        seconds += 0.4 * ("long" in self.image)
        if "hang" in self.image or "crowded" in self.image:
            with Path("launches").open("a+") as launches:
                seconds += 100 * (not launches.tell())
                launches.write("x")
        self.driver.is_busy = bool(seconds)
        time.sleep(seconds)
        self.driver.is_busy = False
        is_quiet = "long" in self.image or "quiet" in self.image
        return b"" if is_quiet else f"{self.driver.ordinal} {os.getpid()}".encode()


class Obedient(SoundJit):
    cards: ClassVar = [Card(0, "Old", "sm_61"), Card(1, "New", "sm_90"), Card(2, "Old", "sm_61")]
    machine = ObedientMachine
    is_busy = False

    def session(self, deep_stack):
        self.has_deep_stack = deep_stack
        return super().session(deep_stack)

    def is_running_a_kernel(self):
        return self.is_busy

    def attach(self, ordinal):
        self.ordinal = ordinal
        return 1


class Absent(SoundJit):
    def __init__(self):
        raise NoDevice


@pytest.fixture
def gpu(stand_in):
    stand_in(Obedient)
    with open_gpu(8) as opened:
        yield opened


def run(gpu, order, **limits):
    case = Case("k.ptx", f"// launch: k<<<1, 1>>>()\n{order}", Language.PTX)
    with Evidence(case, Lab(gpu=gpu), Limits(**limits)) as evidence:
        return evidence.run(4)


def test_the_pool_outlives_crashes_and_hangs(gpu):
    crash = run(gpu, "crash")
    assert (crash.ending, crash.detail) == (Ending.JIT_CRASH, "SIGSEGV")
    assert run(gpu, "spin", jit=0.1).ending is Ending.JIT_HANG
    assert run(gpu, "hang", run=0.05).ending is Ending.HANG
    assert run(gpu, "fine").succeeded


def test_a_run_that_was_only_crowded_is_no_hang(gpu):
    assert run(gpu, "crowded", run=0.05).succeeded


def test_a_trap_that_is_reported_late_is_no_hang_even_in_haste(gpu):
    assert run(gpu, "trap", run=0.05, expects_hangs=True).ending is Ending.ABORT


@pytest.mark.parametrize(("expects_hangs", "launches"), [(False, "xx"), (True, "x")])
def test_the_hang_under_study_costs_one_worker(gpu, expects_hangs, launches):
    assert run(gpu, "hang", run=0.05, expects_hangs=expects_hangs).ending is Ending.HANG
    assert (gpu.folder / "launches").read_text() == launches


def test_a_kernel_that_is_at_work_past_its_limit_gets_no_grace(gpu):
    assert run(gpu, "slow", run=0.05, expects_hangs=True).ending is Ending.HANG


def test_a_loop_that_only_the_optimiser_drops_is_no_hang(gpu, monkeypatch):
    monkeypatch.setattr("interestingness.judging.sampling._LEAST_RUN", 0.05)
    case = Case("k.ptx", "// launch: k<<<1, 1>>>()\nlong at -O0", Language.PTX)
    with Evidence(case, Lab(gpu=gpu)) as evidence:
        assert {outcome.ending for outcome in sample(evidence).outcomes} == {Ending.EXIT}


def test_a_stack_that_overflows_only_at_o0_is_no_difference(gpu):
    case = Case("k.ptx", "// launch: k<<<1, 1>>>()\nquiet but recursive at -O0", Language.PTX)
    with Evidence(case, Lab(gpu=gpu)) as evidence:
        assert {outcome.ending for outcome in sample(evidence).outcomes} == {Ending.EXIT}


def test_a_large_image_gets_the_time_that_the_jit_needs_for_it(gpu):
    case = Case("k.ptx", "// launch: k<<<1, 1>>>()\nlarge and quiet" + " " * (4 << 20), Language.PTX)
    with Evidence(case, Lab(gpu=gpu), Limits(jit=0.2)) as evidence:
        assert evidence.run(4).ending is Ending.JIT_HANG
        assert {outcome.ending for outcome in sample(evidence).outcomes} == {Ending.EXIT}


def test_a_checkpoint_tells_a_crowded_run_from_the_hang_under_study(gpu):
    limits = Limits(run=0.05, expects_hangs=True)
    bug = Bug(Kind.JIT_DIVERGENCE, Blame.JIT, "", failing=(4,), actual=Outcome(Ending.HANG), limits=limits)
    case = Case("k.ptx", "// launch: k<<<1, 1>>>()\ncrowded", Language.PTX)
    with Evidence(case, Lab(gpu=gpu), limits) as evidence:
        assert evidence.run(4).ending is Ending.HANG
        assert object_to_crowded_run(evidence, bug) == "it does not hang with the GPU to itself"


def test_a_script_without_the_dear_checks_tells_a_crowded_run_from_a_hang(gpu):
    bug = without_checkpoints(
        Bug(Kind.JIT_DIVERGENCE, Blame.JIT, "", limits=Limits(run=0.05, expects_hangs=True))
    )
    assert run(gpu, "crowded", **asdict(bug.limits)).succeeded


@pytest.mark.parametrize("order", ["killed", "full"])
def test_a_failure_of_the_machine_is_no_outcome(gpu, order):
    with gpu.open(Limits()) as machine, pytest.raises(MachineFailure):
        execution.compile_only(machine, order, 4)
    assert run(gpu, "fine").succeeded


def test_workers_spread_over_the_cards_of_one_model_as_far_as_memory_allows(gpu):
    workers = {outcome.output for outcome in in_parallel(lambda _: run(gpu, "where"), range(30))}
    assert {worker.split()[0] for worker in workers} == {b"0", b"2"}
    assert len(workers) <= 4


def test_the_socket_is_private_and_nothing_is_left(stand_in):
    stand_in(Obedient)
    with open_gpu(1) as gpu:
        assert stat.S_IMODE(gpu.folder.stat().st_mode) == 0o700
        worker = psutil.Process(int(run(gpu, "fine").output.split()[1]))
    psutil.wait_procs([worker], 5)
    assert not is_running(worker.pid)
    assert not gpu.folder.exists()


def test_a_driver_without_a_card_is_no_gpu(stand_in):
    stand_in(Absent)
    with open_gpu(1) as gpu:
        assert gpu is None


@pytest.mark.parametrize(("wanted", "ordinals"), [(None, [0, 2]), ("1", [1]), ("2, 0", [0, 2]), ("new", [1])])
def test_cards_are_chosen_by_number_or_name(wanted, ordinals):
    assert [card.ordinal for card in choose_cards(Obedient.cards, wanted)] == ordinals


@pytest.mark.parametrize("wanted", ["0,1", "7", "0,7", "Other", ""])
def test_a_wrong_choice_lists_the_cards(wanted):
    with pytest.raises(UserError, match=r"1 \(New\)"):
        choose_cards(Obedient.cards, wanted)
