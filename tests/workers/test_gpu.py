"""The warm workers on a real GPU."""

import threading
from dataclasses import replace

import pytest

from interestingness.core.case import Case, Language
from interestingness.core.limits import Limits
from interestingness.core.outcome import Ending
from interestingness.device import execution, sanitizer
from interestingness.device.pool import open_gpu
from interestingness.judging.evidence import Evidence, in_parallel
from interestingness.judging.lab import Lab
from tests.conftest import EXAMPLES

pytestmark = pytest.mark.gpu

HEAD = ".version 6.3\n.target sm_50\n.address_size 64\n"
SPIN = "$again: ld.volatile.global.u32 %x, [%out]; setp.eq.u32 %p, %x, 0; @%p bra $again;"


def kernel(body, before=""):
    text = f"""// launch: k<<<1, 1>>>(u32[2] = 0)
{HEAD}{before}
.visible .entry k(.param .u64 out)
{{
.reg .b64 %out, %w; .reg .b32 %x; .reg .pred %p;
ld.param.u64 %out, [out];
{body}
}}
"""
    return Case("k.ptx", text, Language.PTX)


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(3) as opened:
        yield opened


def run(gpu, case, seconds=5, expects_hangs=False):
    with Evidence(case, Lab(gpu=gpu), Limits(run=seconds, expects_hangs=expects_hangs)) as evidence:
        return evidence.run(4)


def store(gpu, number, seconds=5):
    outcome = run(gpu, kernel(f"st.global.u32 [%out], {number};"), seconds)
    return outcome.ending, outcome.buffers


def stored(number):
    return Ending.EXIT, (number.to_bytes(8, "little"),)


@pytest.mark.parametrize(
    ("body", "ending", "detail"),
    [
        ("trap;", Ending.ABORT, ""),
        ("st.global.u32 [%out+1], 1;", Ending.FAULT, "CUDA_ERROR_MISALIGNED_ADDRESS"),
        ("mov.u64 %w, 64; st.global.u32 [%w], 1;", Ending.FAULT, "CUDA_ERROR_ILLEGAL_ADDRESS"),
        (SPIN, Ending.HANG, ""),
        ("mov.u32 %nowhere, 1;", Ending.JIT_ERROR, "Unknown symbol '%nowhere'"),
    ],
)
def test_workers_outlive(gpu, body, ending, detail):
    outcome = run(gpu, kernel(body), 0.25)
    assert outcome.ending is ending
    assert detail in outcome.detail
    assert [store(gpu, number) for number in range(4)] == [stored(number) for number in range(4)]


def test_workers_outlive_a_crash_of_the_jit(gpu):
    with gpu.open(Limits()) as machine:
        outcome = execution.compile_only(machine, (EXAMPLES / "no-gpu/ptxas-segv.ptx").read_text(), 4)
    assert (outcome.ending, outcome.detail) in [(Ending.JIT_CRASH, "SIGSEGV"), (Ending.EXIT, "")]
    assert store(gpu, 7) == stored(7)


def test_a_spinning_kernel_changes_no_other_verdict(gpu):
    endings = []
    spinners = [
        threading.Thread(target=lambda: endings.append(run(gpu, kernel(SPIN), 0.5).ending)) for _ in range(2)
    ]
    for spinner in spinners:
        spinner.start()
    number = 0
    while any(spinner.is_alive() for spinner in spinners):
        number += 1
        assert store(gpu, number, 0.25) == stored(number)
    assert endings == [Ending.HANG] * 2
    assert number > 1


def test_haste_tells_traps_from_hangs_that_fill_the_card(gpu):
    full = replace(kernel(SPIN), text=kernel(SPIN).text.replace("<<<1, 1>>>", "<<<20000, 32>>>"))
    outcomes = in_parallel(lambda case: run(gpu, case, 0.1, expects_hangs=True), [kernel("trap;"), full] * 4)
    assert [outcome.ending for outcome in outcomes] == [Ending.ABORT, Ending.HANG] * 4


def test_a_leak_in_the_device_heap_does_not_reach_later_programs(gpu):
    body = """{ .param .u64 size, block; st.param.u64 [size], 100000000; call (block), malloc, (size);
    ld.param.u64 %w, [block]; } setp.ne.u64 %p, %w, 0; @%p st.global.u32 [%out], 1;"""
    leak = kernel(body, ".extern .func (.param .u64 block) malloc (.param .u64 size);")
    assert [run(gpu, leak).buffers for _ in range(11)] == [stored(1)[1]] * 11


def test_the_sanitizer_finds_a_stray_write(gpu):
    if not sanitizer.describe(gpu):
        pytest.skip("needs compute-sanitizer")
    for offset, found in ((4, set()), (64, {"an access out of bounds or misaligned"})):
        with Evidence(kernel(f"st.global.u32 [%out+{offset}], 1;"), Lab(gpu=gpu)) as evidence:
            assert sanitizer.sanitize(gpu, evidence.build, 0, (), 60) == found
