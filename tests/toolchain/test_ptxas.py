import pytest

from interestingness.compilers.ptxas import Ptxas, diagnose, find_ptxas
from interestingness.core import text
from interestingness.core.errors import UserError
from interestingness.core.outcome import Ending
from tests.conftest import EXAMPLES
from tests.toolchain.cases import build, c, main

HEAD = ".version 7.8\n.target sm_52\n.address_size 64\n"


def test_a_linked_image_compiles(folder):
    assert find_ptxas().compile(build(c(main("abort ();"))).image, 4, folder, 60).succeeded


def test_a_module_with_an_unresolved_extern_compiles(folder):
    module = HEAD + ".extern .func f;\n.visible .entry k { call f; }"
    assert find_ptxas().compile(module, 0, folder, 60).succeeded


def test_invalid_ptx_is_diagnosed_by_its_cause(folder):
    module = HEAD + ".visible .entry k { .reg .u64 %r1; ld.u64 %r1, [%frame]; }"
    for image in (module, HEAD + "\0" + module + "\0"):
        outcome = find_ptxas().compile(image, 0, folder, 60)
        assert (outcome.ending, diagnose(outcome.detail)) == (Ending.JIT_ERROR, "Unknown symbol '%frame'")


def test_a_real_crash(folder):
    module = text.read(EXAMPLES / "no-gpu" / "ptxas-segv.ptx")
    crash = find_ptxas().compile(module, 4, folder, 60)
    assert (crash.ending, crash.detail) == (Ending.JIT_CRASH, "SIGSEGV")
    assert find_ptxas().compile(module, 0, folder, 60).succeeded


@pytest.mark.parametrize(
    ("script", "ending", "detail"),
    [
        ("exec sleep 60", Ending.JIT_HANG, ""),
        (
            "echo 'ptxas fatal   : (C7907) Internal compiler error.' >&2; exit 1",
            Ending.JIT_CRASH,
            "(C7907) Internal compiler error.",
        ),
    ],
)
def test_hangs_and_internal_errors(folder, script, ending, detail):
    text.write(folder / "ptxas", f"#!/bin/sh\n{script}\n")
    (folder / "ptxas").chmod(0o755)
    timeout = 0.1 if ending is Ending.JIT_HANG else 60
    outcome = Ptxas(str(folder / "ptxas"), "1.0").compile(HEAD, 4, folder, timeout, "sm_90")
    assert (outcome.ending, outcome.detail) == (ending, detail)


@pytest.mark.parametrize("module", [HEAD.replace("7.8", "99.0"), HEAD.replace("sm_52", "sm_999")])
def test_ptx_that_is_too_new_is_not_invalid(folder, module):
    with pytest.raises(UserError, match="too old"):
        find_ptxas().compile(module, 0, folder, 60)


@pytest.mark.parametrize(
    ("target", "chosen"), [("sm_30", "sm_90"), ("sm_90a", "sm_90a"), ("sm_100", "sm_100")]
)
def test_the_architecture(target, chosen):
    assert find_ptxas().choose_architecture(f"{HEAD}\0.version 8.0\n.target {target}\n\0") == chosen


@pytest.mark.parametrize(
    ("log", "signature"),
    [
        ("ptxas application ptx input, line 9; error   : Unknown symbol '%r123'\n", "Unknown symbol '%rN'"),
        (
            "ptxas a.ptx, line 1; warning : old\nptxas a.ptx, line 2; fatal   : Parsing error\n",
            "Parsing error",
        ),
        ("error   : Undefined reference to 'f' in '<input>'\n", "Undefined reference to 'f'"),
        ("CUDA_ERROR_INVALID_PTX", "CUDA_ERROR_INVALID_PTX"),
    ],
)
def test_signatures(log, signature):
    assert diagnose(log) == signature
