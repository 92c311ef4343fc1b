"""The interpreter against a real GPU at JIT -O0."""

import functools
import math
import multiprocessing
import os
import re
import struct

import pytest

from interestingness.core import text
from interestingness.core.limits import Limits
from interestingness.device.execution import run_kernel
from interestingness.device.pool import open_gpu
from interestingness.interpreter.formats import SINGLE
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.launch import find_launch
from tests.conftest import EXAMPLES
from tests.interpreter import forms
from tests.interpreter.generated import generate
from tests.interpreter.support import launch_of, printing, wrap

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


def compare_printing(gpu, conversion):
    template, arguments = conversion
    body, outside = printing(template, arguments)
    return compare_kernel(gpu, template, wrap(body, outside), launch_of())


def test_printing_agrees(disagreements):
    words, reals = struct.pack("<4i", -1, 0, 70000, 65), struct.pack("<4d", 1.005, -1e10, 1e-320, math.inf)
    integers = [b"%d", b"%u", b"%#x", b"%#o", b"%+5d", b"%-7X", b"%.0d", b"%08.3d", b"% 06i", b"%hd", b"%hu"]
    conversions = [(b"|".join([each] * 4) + b"%%\n", words) for each in integers]
    conversions += [
        (b"|".join([each] * 4), reals) for each in (b"%f", b"%.2e", b"%#g", b"%+012G", b"%llx", b"%ld")
    ]
    conversions += [(b"%3c|%p|%s", struct.pack("<i4x2q", 65, 4096, 0)), (b"plain", words)]
    assert disagreements(compare_printing, conversions) == []


def compare_approximation(gpu, form):
    rows = [tuple(SINGLE.encode(x) for x in (0.01 + i / 21, 3 - i / 29)) for i in range(64)]
    ours, theirs, _ = run_on_both(gpu, *forms.kernel(form, rows))
    pairs = zip(*(map(SINGLE.decode, forms.results(each)) for each in (ours, theirs)), strict=True)
    return [
        (form, mine, real) for mine, real in pairs if not math.isclose(mine, real, rel_tol=1e-3, abs_tol=1e-6)
    ]


def test_approximations_are_close(disagreements):
    unary = [
        f"{each}.approx.f32 D:f32, A:f32"
        for each in ("sin", "cos", "lg2", "ex2", "rcp", "sqrt", "rsqrt", "tanh")
    ]
    binary = [f"div.{each}.f32 D:f32, A:f32, B:f32" for each in ("approx", "full")]
    assert disagreements(compare_approximation, unary + binary) == []


def test_the_example_kernels_agree(disagreements):
    assert disagreements(compare_example, sorted((EXAMPLES / "ptx").glob("*.ptx"))) == []


def test_a_thousand_generated_kernels_agree(disagreements):
    found = disagreements(compare_generated, range(50_000, 51_000))
    print("\n".join(found[:100]))
    assert len(found) == 0
