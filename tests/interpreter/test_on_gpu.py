"""The interpreter against a real GPU at JIT -O0."""

import functools
import multiprocessing
import os
import re

import pytest

from interestingness import text
from interestingness.bug import Limits
from interestingness.device.pool import open_gpu
from interestingness.execution import run_kernel
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import find_launch
from tests.conftest import EXAMPLES
from tests.interpreter import forms
from tests.interpreter.generated import generate

pytestmark = pytest.mark.gpu
WORKERS = min(16, os.cpu_count() or 1)


@pytest.fixture(scope="module")
def disagreements():
    with open_gpu(WORKERS) as gpu, multiprocessing.get_context("spawn").Pool(WORKERS) as pool:
        if int(re.sub(r"\D", "", gpu.architecture)) < 90:
            pytest.skip("these kernels need sm_90")
        yield lambda compare, items: [
            each for each in pool.map(functools.partial(compare, gpu), items, 4) if each
        ]


def run_on_both(gpu, kernel, launch):
    interpreter = Interpreter()
    with gpu.open(Limits()) as machine:
        return run_kernel(interpreter, kernel, launch, 0), run_kernel(machine, kernel, launch, 0), interpreter


def compare_form(gpu, form):
    rows = forms.rows(form)
    ours, theirs, _ = run_on_both(gpu, *forms.kernel(form, rows))
    if not (ours.succeeded and theirs.succeeded):
        return f"{form}: interpreter {ours}; GPU {theirs}"
    used = [index for index, name in enumerate("ABCE") if f"{name}:" in form]
    wrong = {
        f"{','.join(f'{row[index]:x}' for index in used)}: {mine:x} not {real:x}": None
        for row, mine, real in zip(rows, forms.results(ours), forms.results(theirs), strict=True)
        if mine != real
    }
    shown = list(wrong)[:: len(wrong) // 6 + 1]
    return wrong and f"{form} ({len(wrong)} wrong)  {'; '.join(shown)}"


def compare_kernel(gpu, name, kernel, launch):
    ours, theirs, interpreter = run_on_both(gpu, kernel, launch)
    if ours == theirs and ours.succeeded and not interpreter.findings:
        return None
    return f"{name}: interpreter {ours}, {[str(each) for each in interpreter.findings]}; GPU {theirs}"


def compare_example(gpu, path):
    kernel = text.read(path)
    return compare_kernel(gpu, path.name, kernel, find_launch(kernel))


def compare_generated(gpu, seed):
    return compare_kernel(gpu, f"seed {seed}", *generate(seed, 70 + seed % 200))


def test_each_instruction_agrees_on_edge_values(disagreements):
    found = disagreements(compare_form, forms.FORMS)
    print("\n".join(found))
    assert len(found) == 0


def test_the_example_kernels_agree(disagreements):
    assert disagreements(compare_example, sorted((EXAMPLES / "ptx").glob("*.ptx"))) == []


def test_a_thousand_generated_kernels_agree(disagreements):
    found = disagreements(compare_generated, range(50_000, 51_000))
    print("\n".join(found[:100]))
    assert len(found) == 0
