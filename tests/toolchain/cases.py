"""Small cases, and the compilers that only some machines have."""

import os
import shutil
import subprocess

import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.sources import write_sources
from interestingness.core import process, scratch
from interestingness.core.case import Case, Language

STANDALONE = os.environ.get("NVPTX_CC") or shutil.which("nvptx-none-gcc")
MAJOR = int(subprocess.check_output(["gcc", "-dumpversion"]).split(b".")[0])
GCC16 = os.environ.get("GCC16")

needs_standalone = pytest.mark.skipif(not STANDALONE, reason="set NVPTX_CC to a stand-alone nvptx compiler")
needs_gcc16 = pytest.mark.skipif(not GCC16, reason="set GCC16 to a host GCC 16, such as conda-forge's")
needs_nrv_crash = pytest.mark.skipif(MAJOR > 14, reason="needs the crash in tree-nrv.cc of GCC 12 to 14")
needs_misaligned_store = pytest.mark.skipif(
    MAJOR > 12, reason="needs GCC 12's misaligned store of an argument"
)
needs_gcc11 = pytest.mark.skipif(
    not shutil.which(f"{os.uname().machine}-linux-gnu-accel-nvptx-none-gcc-11"),
    reason="needs gcc-11-offload-nvptx",
)

ACC = """
int table[2] = {20, 22};
#pragma acc declare copyin (table)
int main (void)
{
  int x = 0, y = 0;
#pragma acc parallel copy (x)
  x = table[0];
#pragma acc parallel copy (y) num_workers (2)
  y = table[1];
  __builtin_printf ("%d\\n", x + y);
  return 0;
}
"""
OMP = """
#pragma omp declare target
int base = 40;
#pragma omp end declare target
int main (void)
{
  int x = 0;
#pragma omp target map (from: x)
  x = base + 2;
  __builtin_printf ("%d\\n", x);
  return 0;
}
"""
ACC_FORTRAN = """\
program p
  integer :: x
  !$acc parallel copyout (x)
  x = 42
  !$acc end parallel
  print '(i0)', x
end program
"""


def c(text, *flags, name="t.c", **fields):
    return Case(name, text, Language.C, flags, **fields)


def cxx(text, *flags, name="t.cc", **fields):
    return Case(name, text, Language.CXX, flags, **fields)


def fortran(text, *flags, name="t.f90", **fields):
    return Case(name, text, Language.FORTRAN, flags, **fields)


def main(body, before=""):
    return f"extern void abort (void);\n{before}\nint main (void)\n{{\n{body}\nreturn 0;\n}}\n"


def build(case, cc=None, timeout=60):
    with scratch.folder() as folder:
        return find_toolchain(case, cc).build(case, folder, timeout)


def build_with_stock_tools(case, cc=None):
    """The image that the commands of `run.sh` give."""
    toolchain = find_toolchain(case, cc)
    offloads = case.model != "plain"
    with scratch.folder() as folder:
        write_sources(case, folder)
        for command in toolchain.commands(case, "out"):
            finished = process.run([*command, *["-save-temps"] * offloads], folder, 60)
            assert finished.succeeded, finished.errors
        (image,) = folder.glob("*.mkoffload" if offloads else "out")
        return image.read_text()
