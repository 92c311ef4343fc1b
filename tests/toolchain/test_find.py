import os
import shutil

import pytest

from interestingness.compilers.build import Status
from interestingness.compilers.gcc import find
from interestingness.compilers.gcc.find import find_toolchain, installed_toolchains
from interestingness.compilers.gcc.hostonly import HostOnly
from interestingness.compilers.gcc.standalone import complete_build_tree
from interestingness.core import text
from interestingness.core.errors import MissingTool, UserError
from tests.toolchain.cases import (
    ACC,
    ACC_FORTRAN,
    GCC16,
    MAJOR,
    STANDALONE,
    build,
    c,
    cxx,
    fortran,
    main,
    needs_gcc11,
    needs_gcc16,
    needs_standalone,
)


def test_a_missing_compiler_names_its_packages(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(MissingTool, match="apt-get install gcc gfortran gcc-offload-nvptx"):
        find_toolchain(fortran(ACC_FORTRAN, "-fopenacc"))


@pytest.mark.parametrize(
    ("cc", "message"),
    [
        ("no-such-gcc", "not a program"),
        ("true", "not a GCC"),
        ("'gcc", "cannot read"),
        (" ", "not a program"),
    ],
)
def test_a_bad_cc(cc, message):
    with pytest.raises(UserError, match=message):
        find_toolchain(c(main("")), cc)


@pytest.mark.parametrize(
    "case",
    [
        c("#ifdef __nvptx__\n#endif\n"),
        c("#if __PTX_SM__ >= 700\n#endif\n"),
        c(main('int x; asm volatile ("{\\n" "mov.u32 %0, %%tid.x;}" : "=r" (x));')),
        cxx(main("")),
        fortran("end\n"),
    ],
)
def test_what_the_offload_compiler_lacks_is_told_to_use_cc(case):
    with pytest.raises(UserError, match="--cc"):
        find_toolchain(case, "gcc")


def test_a_comment_or_an_empty_asm_needs_no_stand_alone_compiler():
    case = c(main('/* __nvptx__ */ int x = 0; asm volatile ("" : "+r" (x));'))
    assert find_toolchain(case, "gcc").is_wrapped(case)


def test_cc_finds_the_driver_for_the_language():
    assert find_toolchain(fortran(ACC_FORTRAN, "-fopenacc"), f"gcc-{MAJOR}").name == f"gfortran-{MAJOR}"


@needs_gcc11
def test_each_installed_release_is_listed_once():
    case = c(ACC, "-fopenacc")
    toolchains = installed_toolchains(case)
    assert toolchains[0] == find_toolchain(case)
    assert len({each.identity for each in toolchains}) == len({each.major for each in toolchains}) >= 2


def test_a_compiler_without_offloading_serves_only_to_compile(folder):
    driver = folder / "host gcc"
    text.write(
        driver,
        f'#!/bin/sh\n[ "$*" = -v ] || exec {shutil.which("gcc")} "$@"\ngcc -v 2>&1 | grep -v OFFLOAD >&2\n',
    )
    driver.chmod(0o755)
    with pytest.raises(UserError, match="no offload compiler"):
        find_toolchain(c(ACC, "-fopenacc"), str(driver))
    case = c(ACC, "-fopenacc", action="compile")
    assert isinstance(find_toolchain(case, str(driver)), HostOnly)
    assert build(case, str(driver)).status is Status.BUILT


@needs_gcc16
def test_gcc_16_gives_its_dumps(folder):
    source = "void f (int *a) {\n#pragma acc parallel copyin (readonly: a[:4])\n(void) a[0];\n}\n"
    case = c(source, "-O", "-fopenacc", "-fdump-tree-original", action="compile")
    dumps = find_toolchain(case, GCC16).dumps(case, folder, 60)
    assert ["readonly" in content for name, content in dumps.items() if name.endswith(".original")] == [True]


def test_a_build_tree_gets_its_own_parts_and_newlib(folder):
    newlib = folder / "nvptx-none" / "newlib"
    for path in (folder / "gcc" / "cc1", newlib / "libc.a", newlib / "Makefile"):
        path.parent.mkdir(parents=True, exist_ok=True)
        text.write(path, "srcdir = /source/newlib\n")
    assert complete_build_tree((f"{folder}/gcc/xgcc",))[1:] == (
        *(f"-B{folder}/gcc/", f"-B{newlib}/"),
        *("-isystem", f"{newlib}/targ-include", "-isystem", "/source/newlib/libc/include"),
    )


@needs_standalone
def test_cc_may_be_words_with_relative_paths(monkeypatch):
    folder, name = os.path.split(STANDALONE)
    monkeypatch.chdir(os.path.dirname(folder))
    here = os.path.basename(folder)
    assert build(c(main("")), f"{here}/{name} -B{here}").status is Status.BUILT


@needs_standalone
def test_a_stand_alone_compiler_cannot_offload():
    with pytest.raises(UserError, match="host GCC"):
        find_toolchain(c(ACC, "-fopenacc"), STANDALONE)


@needs_standalone
def test_without_libraries_to_borrow_a_compiler_can_only_compile(monkeypatch):
    monkeypatch.setattr(find, "lacks_libraries", lambda driver: True)
    monkeypatch.setattr(find, "_search_offloading", lambda case: iter(()))
    with pytest.raises(MissingTool, match="no libgcc, newlib or crt0"):
        find_toolchain(c(main("")), STANDALONE)
    assert build(c(main(""), action="compile"), STANDALONE).status is Status.BUILT
