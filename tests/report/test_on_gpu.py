"""What is handed over, on a real GPU with the JIT's 16-bit negation and carry bugs."""

import shutil

import pytest

from interestingness.compilers.ptxas import find_ptxas
from interestingness.device.pool import open_gpu
from interestingness.judging.kinds import Kind
from reducer.options import Options
from reducer.report.files import render
from reducer.report.stock import verify_with_stock_tools
from tests.conftest import EXAMPLES
from tests.report import support
from tests.report.support import as_result, examine, run_script

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(4) as gpu:
        yield gpu


@pytest.mark.parametrize(
    "name",
    [
        "jit/crash.c",
        "offload/acc.f90",
        "offload/mix.cc",
        "ptx/carry.ptx",
        "no-gpu/bad-ptx.c",
        "no-gpu/ptxas-segv.ptx",
    ],
)
def test_the_script_reproduces_the_examples(gpu, name):
    path = EXAMPLES / name
    reproducer, lab = examine("reduced" + path.suffix, path.read_text(), gpu)
    assert reproducer.bug.is_reducible, reproducer.bug
    status, output = run_script(as_result(reproducer), lab)
    print(output)
    assert status == 0 and "Trying ptxas" not in output, f"{reproducer.bug.summary}\n{output}"


def test_a_whole_report(gpu):
    source, lab = examine("reduced.c", support.NEGATION_PRINTED, gpu)
    ptx, _ = examine("reduced.ptx", support.NEGATION_PTX, gpu)
    assert source.bug.kind is ptx.bug.kind is Kind.JIT_DIVERGENCE, (source.bug, ptx.bug)
    result = as_result(source, ptx)
    assert len(verify_with_stock_tools(result, lab)) == 2
    report = render(result, lab, Options(jobs=8, ptxas_versions=(find_ptxas().path,)))["report.txt"].decode()
    print(report)
    sections = [
        "Nearest passing twin",
        "Releases of ptxas\n",
        *["it gives what"] * bool(shutil.which("nvdisasm")),
    ]
    assert all(section in report for section in sections) and "not tried" not in report, report
