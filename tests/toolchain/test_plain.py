"""Plain C: wrapped for the offload compiler, and with a stand-alone compiler."""

import os
from dataclasses import replace

import pytest

from interestingness.compilers.build import Status
from interestingness.compilers.gcc.find import find_toolchain
from interestingness.core import text
from interestingness.ptx.syntax import split_image
from tests.toolchain.cases import (
    STANDALONE,
    build,
    build_with_stock_tools,
    c,
    main,
    needs_gcc11,
    needs_nrv_crash,
    needs_standalone,
)

BOTH = pytest.mark.parametrize("cc", ["gcc", pytest.param(STANDALONE, marks=needs_standalone)])
PRINTING = main('__builtin_printf ("%d", x); if (x) abort ();', "volatile int x;")


@pytest.mark.parametrize(
    "cc", ["gcc", pytest.param("gcc-11", marks=needs_gcc11), pytest.param(STANDALONE, marks=needs_standalone)]
)
@pytest.mark.parametrize(
    "case",
    [
        c(PRINTING, "-O2", "-Wall", "-Werror", "-pedantic-errors"),
        c(PRINTING, "-g", "-O1", "-pipe", name='it\'s a "$name".i'),
        c(main("f ();", "void f (void);"), extra_sources=(("f.c", "void f (void) {}"),)),
        c("int f (void) { return 1; }", action="assemble"),
    ],
    ids=["warnings", "odd name", "two sources", "not linked"],
)
def test_the_image_is_the_stock_one(case, cc):
    stock = build_with_stock_tools(case, cc)
    for _ in range(2):
        built = build(case, cc)
        assert built.image == stock, built
        assert not any("DEF: exit" in split_image(stock)[place] for place in built.own)
        assert ("\0" in stock) == (case.action == "run")
    assert f"DEF: {'main' if case.action == 'run' else 'f'}\n" in split_image(stock)[built.own[0]]


@BOTH
def test_plain_c_does_not_see_that_it_is_wrapped(cc):
    assert build(c("#ifdef _OPENMP\n#error wrapped\n#endif\n" + main("")), cc).status is Status.BUILT


def test_remembered_libraries_are_dropped_when_the_program_defines_one_of_their_symbols():
    calling = main("abort ();")
    assert "DEF: exit" in build(c(calling)).image
    overriding = c(calling + "void exit (int status) { for (;;); }")
    assert build(overriding).image == build_with_stock_tools(overriding)
    assert build(overriding).image.count("DEF: exit\n") == 1


@BOTH
def test_relative_includes_are_found_from_the_input_and_from_where_the_user_stood(cc, folder, monkeypatch):
    for name, content in {
        "in/near.h": "#define A 1",
        "in/sub/b.h": "#define B 2",
        "inc/d.h": "#define D 4",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text.write(folder / name, content)
    monkeypatch.chdir(folder)
    source = '#include "near.h"\n#include <b.h>\n#include <d.h>\nint main (void) { return A + B + D; }\n'
    case = c(source, "-Isub", "-I", "inc", folder="in")
    assert build(case, cc).status is Status.BUILT
    assert find_toolchain(case, cc).preprocess(case).strip() == "int main (void) { return 1 + 2 + 4; }"


@BOTH
def test_a_ptxas_on_the_path_is_never_asked(cc, folder, monkeypatch):
    text.write(folder / "ptxas", "#!/bin/sh\nexit 1\n")
    (folder / "ptxas").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    assert build(c(PRINTING), cc).status is Status.BUILT


@BOTH
def test_failures_are_told_apart(cc):
    rejected = build(c("int main (void) { return 0 }"), cc)
    assert (rejected.status, rejected.signature) == (Status.REJECTED, "expected ';' before '}' token")
    unlinked = build(c(main("f ();", "void f (void);")), cc)
    assert (unlinked.status, unlinked.signature) == (Status.LINK_FAILED, "unresolved symbol f")
    assert build(c(PRINTING), cc, timeout=0).status is Status.HUNG


@BOTH
def test_flags_of_nvptx(cc):
    case = c(PRINTING)
    toolchain = find_toolchain(case, cc)
    assert toolchain.accepts("-misa=sm_53")
    assert not toolchain.accepts("-mno-such-thing")
    built = build(toolchain.with_device_flags(case, ["-misa=sm_53"]), cc)
    assert ".target sm_53" in split_image(built.image)[built.own[0]]


@BOTH
def test_dumps_are_named_after_the_input(cc, folder):
    case = c(
        "int f (int x) { return x * 3; }", "-O2", "-fdump-tree-fre1", "-fdump-rtl-final", action="compile"
    )
    toolchain = find_toolchain(case, cc)
    dumps = toolchain.dumps(case, folder, 60)
    assert sorted(name.rpartition(".")[2] for name in dumps) == ["final", "fre1", "s"]
    assert all(name.startswith("t.") and " f" in content for name, content in dumps.items())
    assert ".visible .func" in dumps["t.s"]
    assert toolchain.dumps(replace(case, text="error"), folder, 60) == {}


ARTEFACTS = {
    "varargs": "int f (int n, ...) { __builtin_va_list l; __builtin_va_start (l, n); "
    "return __builtin_va_arg (l, int); }",
    "long double": "volatile long double d; int f (void) { return d > 1; }",
    "structure": "struct s { char a[3]; } f (int n) { struct s r; "
    "r.a[0] = n; r.a[1] = r.a[2] = 3; return r; }",
    "headers": "#include <assert.h>\nvoid f (int x) { assert (x); }",
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=needs_nrv_crash if name == "structure" else ()) for name in ARTEFACTS]
)
def test_what_only_the_wrapping_breaks_is_no_bug(name):
    built = build(c(main("", ARTEFACTS[name]), "-O2"), "gcc")
    assert built.status is Status.REJECTED
    assert "--cc" in built.signature


@needs_standalone
@pytest.mark.parametrize("source", ARTEFACTS.values(), ids=ARTEFACTS)
def test_a_stand_alone_compiler_takes_it(source):
    case = c(main("", source), "-O2")
    assert build(case, STANDALONE).status is Status.BUILT
    assert not find_toolchain(case, STANDALONE).is_wrapped(case)
