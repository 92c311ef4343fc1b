import pickle
import re

import pytest

from interestingness.compilers.build import Status
from interestingness.compilers.gcc import mkoffload
from interestingness.compilers.gcc.find import find_toolchain
from interestingness.core import process, scratch
from interestingness.core.case import Case, Language
from interestingness.device.forwarding import run_offloaded
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx.syntax import split_image
from tests.toolchain.cases import (
    ACC,
    ACC_FORTRAN,
    OMP,
    build,
    build_with_stock_tools,
    c,
    cxx,
    fortran,
    needs_gcc11,
    needs_nrv_crash,
)

FIXED = """\
      INTEGER X
!$ACC PARALLEL COPYOUT (X)
      X = ANSWER
!$ACC END PARALLEL
      PRINT '(I0)', X
      END
"""
MODULE = "module m\ncontains\ninteger function f ()\n!$acc routine\nf = 42\nend function\nend module\n"
USING = ACC_FORTRAN.replace("program p", "program p\n  use m").replace("42", "f ()")
CALLING_C = """\
integer f, x, y
y = f ()
!$acc parallel copyout (x)
x = y
!$acc end parallel
print '(i0)', x
end
"""
PROGRAMS = {
    "openacc": (c(ACC, "-O2", "-fopenacc"), None),
    "openmp": (c(OMP, "-O1", "-fopenmp"), None),
    "c++": (cxx(ACC, "-fopenacc", name="T.CC"), None),
    "preprocessed": (c(ACC, "-fopenacc", name="-a b.i"), None),
    "fixed form": (fortran(FIXED, "-fopenacc", "-DANSWER=42", name="T.F"), None),
    "module": (fortran(USING, "-fopenacc", extra_sources=(("m.f90", MODULE),)), None),
    "gcc 11": pytest.param(
        c(ACC, "-O", "-fopenacc", "-foffload-options=-mno-optimize"), "gcc-11", marks=needs_gcc11
    ),
}
ON_THE_HOST = {"OMP_TARGET_OFFLOAD": "disabled"}


@pytest.fixture(autouse=True)
def forget_shortcuts(monkeypatch):
    monkeypatch.setattr(mkoffload, "_shortcuts", {})


@pytest.mark.parametrize(("case", "cc"), PROGRAMS.values(), ids=PROGRAMS)
def test_the_shortcut_gives_the_stock_image_and_a_program_that_runs(case, cc):
    toolchain = pickle.loads(pickle.dumps(find_toolchain(case, cc)))
    stock = re.sub(r"(?m)^//:.*\n", "", build_with_stock_tools(case, cc))
    for takes_shortcut in (False, True):
        with scratch.folder() as folder:
            built = toolchain.build(case, folder, 60)
            assert built.image == stock, built.log
            assert (folder / "image.s").exists() == takes_shortcut
            assert ["_omp_fn" in split_image(stock)[place] for place in built.own] == [True]
            assert process.run([built.executable], folder, 10, environment=ON_THE_HOST).output == b"42\n"


def test_two_sources_may_share_a_stem():
    case = fortran(CALLING_C, "-fopenacc", extra_sources=(("t.c", "int f_ (void) { return 42; }"),))
    for _ in ("stock", "shortcut"):
        with scratch.folder() as folder:
            built = find_toolchain(case).build(case, folder, 60)
            assert built.status is Status.BUILT, built.log
            assert run_offloaded(Interpreter(), built.executable, 0, folder, 10).output == b"42\n"


@pytest.mark.parametrize("name", ["openacc", "openmp"])
def test_libgomp_finds_the_kernels_and_variables_in_the_shortcut_s_tables(name, folder):
    case, _ = PROGRAMS[name]
    build(case)
    built = find_toolchain(case).build(case, folder, 60)
    assert (folder / "image.s").exists()
    outcome = run_offloaded(Interpreter(), built.executable, 0, folder, 60, ())
    assert (outcome.output, outcome.launches) == (b"42\n", 2 if name == "openacc" else 1)


@needs_nrv_crash
def test_a_crash_of_the_offload_compiler_has_one_signature_on_both_ways():
    source = """
    struct s { char a[3]; };
    #pragma omp declare target
    struct s f (int n) { struct s r; r.a[0] = n; r.a[1] = 2; r.a[2] = 3; return r; }
    #pragma omp end declare target
    int main (void) { return 0; }
    """
    first, second = (build(c(source, "-O2", "-fopenmp")) for _ in range(2))
    assert first.status is second.status is Status.CRASHED
    assert first.signature == second.signature
    assert first.signature.startswith("internal compiler error: in execute, at tree-nrv.cc:")


def test_a_program_without_a_region_has_no_image_even_after_one_with():
    build(c(OMP, "-fopenmp"))
    built = build(c("int main (void) { return 0; }", "-fopenmp"))
    assert (built.status, built.image, built.own) == (Status.BUILT, "", ())


@pytest.mark.parametrize("directive", ["#pragma omp target", ""])
def test_an_unresolved_symbol_is_named_on_either_side(directive):
    build(c(OMP, "-fopenmp"))
    built = build(c(f"void f (void);\nint main (void) {{\n{directive}\nf ();\n}}", "-fopenmp"))
    assert (built.status, built.signature) == (Status.LINK_FAILED, "unresolved symbol f")


def test_flags_of_nvptx_reach_the_offload_compiler():
    case = c(ACC, "-fopenacc")
    assert ".target sm_53" in build(c(ACC, "-fopenacc", "-misa=sm_53")).image
    assert ".target sm_53" in build(find_toolchain(case).with_device_flags(case, ["-misa=sm_53"])).image


def test_a_compile_test_needs_no_main_and_never_reaches_the_offload_compiler():
    built = build(c("void f (void) {\n#pragma acc parallel\n;\n}", "-fopenacc", action="compile"))
    assert (built.status, built.image, built.executable) == (Status.BUILT, "", None)


def test_dumps_of_both_compilers_are_found(folder):
    case = c(ACC, "-O", "-fopenacc", "-fdump-tree-original", "-foffload-options=-fdump-tree-optimized")
    dumps = find_toolchain(case).dumps(case, folder, 60)
    assert [name for name in dumps if name.startswith("t.c.") and name.endswith("t.original")]
    assert [name for name in dumps if ".mkoffload." in name and name.endswith("t.optimized")]
    assert "main:" in dumps["t.s"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["openacc", "openmp", "module"])
def test_the_shortcut_s_program_runs_on_the_gpu(name):
    case, _ = PROGRAMS[name]
    for way in ("stock", "shortcut"):
        with scratch.folder() as folder:
            built = find_toolchain(case).build(case, folder, 60)
            assert built.executable, (way, built)
            assert (folder / "image.s").exists() == (way == "shortcut"), built.log
            settings = {"GOMP_DEBUG": "1", "ACC_DEVICE_TYPE": "nvidia"}
            run = process.run([built.executable], folder, 60, environment=settings, memory=None)
            assert run.output == b"42\n" and b"launch" in run.errors, (way, run.status, run.errors[-2000:])


def test_later_builds_link_the_same_device_libraries_as_the_first(folder):
    case = Case(
        "stops.f90", "!$acc parallel\nstop 3\n!$acc end parallel\nend\n", Language.FORTRAN, ("-fopenacc",)
    )
    images = []
    for name in ("first", "later"):
        (folder / name).mkdir()
        images.append(find_toolchain(case).build(case, folder / name, 60).image)
    assert "FUNCTION DEF: _gfortran_stop_numeric" in images[0]
    assert images[1] == images[0]
