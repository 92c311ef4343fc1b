"""Which variants of the examples diverge alone on a real GPU.  Run with -s to see them all."""

import time

import pytest

from interestingness.core.limits import Limits
from interestingness.core.scratch import session
from interestingness.device.execution import run_kernel
from interestingness.device.pool import open_gpu
from interestingness.ptx.launch import find_launch
from reducer.engine.size import size
from reducer.lifting import kernels
from tests.conftest import EXAMPLES
from tests.device.programs import flags_of
from tests.lifting.faulty import DIVERGENCE, evidence_for, run_alone

pytestmark = pytest.mark.gpu

SOURCES = sorted([*(EXAMPLES / "jit").iterdir(), *(EXAMPLES / "offload").iterdir()])


@pytest.fixture(scope="module")
def gpu():
    with session(), open_gpu(3) as opened:
        yield opened


def run_on(gpu, case, level):
    with gpu.open(Limits(run=3)) as machine:
        return run_kernel(machine, case.text, find_launch(case.text), level)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_the_first_variant_diverges_alone(gpu, path):
    source, lines, diverging = path.read_text(), [], []
    with evidence_for(source, *flags_of(source), name=path.name, gpu=gpu) as evidence:
        started, first = time.monotonic(), None
        for case in kernels(evidence, DIVERGENCE):
            made = time.monotonic() - started
            good, bad = run_on(gpu, case, 0), run_on(gpu, case, 4)
            first = first or (case, good)
            diverging.append(good.succeeded and good != bad)
            launch = str(find_launch(case.text))[:70]
            lines.append(
                f"{made:.2f} s, {size(case)} instructions, {launch}: {good} | {bad} | {diverging[-1]}"
            )
            started = time.monotonic()
    print(path.name, *lines, sep="\n  ")
    assert diverging and diverging[0], "\n".join(lines)
    assert run_alone(first[0], 0) == (first[1], [])
