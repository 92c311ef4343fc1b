"""`run.sh` with real compilers, and with the interpreter behind a stand-in libcuda."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from interestingness.compilers.ptxas import find_ptxas
from interestingness.core import process
from interestingness.core.errors import VerificationFailed
from interestingness.judging.kinds import Kind
from reducer.report.expectation import list_compiler_phrases
from reducer.report.script import plan_parts, write_script
from reducer.report.scrub import scrub_case
from reducer.report.stock import verify_with_stock_tools
from tests.conftest import EXAMPLES, has_gpu
from tests.doubles import BuggyJit, SoundJit
from tests.report import support
from tests.report.support import as_result, examine, run_script
from tests.toolchain.cases import needs_nrv_crash

without_gpu = pytest.mark.skipif(has_gpu(), reason="shows what happens where there is no GPU")
HARMLESS = "int main (void) { return 0; }\n"
UNRESOLVED = """\
/* { dg-options "-O2 -fopenmp" } */
#pragma omp declare target
int getppid (void);
#pragma omp end declare target
int main (void)
{
  int r;
#pragma omp target map (r)
  r = getppid ();
  return !r;
}
"""


def with_text(reproducer, text):
    return replace(reproducer, case=reproducer.case.with_text(text))


@pytest.mark.parametrize(
    ("name", "kind", "printed"),
    [
        pytest.param("ice.c", Kind.ICE, "internal compiler error: in execute", marks=needs_nrv_crash),
        ("bad-ptx.c", Kind.INVALID_PTX, "Unknown symbol '%frame'"),
        ("ptxas-segv.ptx", Kind.JIT_CRASH, "signal SIGSEGV"),
    ],
)
def test_failures_that_need_no_gpu(name, kind, printed):
    path = EXAMPLES / "no-gpu" / name
    reproducer, lab = examine("reduced" + path.suffix, path.read_text())
    assert reproducer.bug.kind is kind
    status, output = run_script(as_result(reproducer), lab)
    assert status == 0 and printed in output and "expected: " in output, output
    cured = with_text(reproducer, support.NEGATION_PTX if kind is Kind.JIT_CRASH else HARMLESS)
    with pytest.raises(VerificationFailed, match="Not reproduced"):
        verify_with_stock_tools(as_result(cured), lab)
    assert run_script(as_result(reproducer), lab, CC="no-such-gcc", PTXAS="./no-such-ptxas")[0] == 2


def test_a_link_error_is_verified_whatever_cc_says(monkeypatch):
    reproducer, lab = examine("reduced.c", UNRESOLVED)
    assert reproducer.bug.kind is Kind.LINK_ERROR
    monkeypatch.setenv("CC", "false")
    assert len(verify_with_stock_tools(as_result(reproducer), lab)) == 1


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (support.NEGATION_C, "actual, at JIT -O4: device error"),
        (support.NEGATION_PRINTED, "-O4: exit 0\n    32768"),
        (support.NEGATION_OPENACC, "actual, at JIT -O4: exit 1"),
        (support.NEGATION_PTX, "argument 1, element 1: expected 0xffff8000, actual 0x8000"),
    ],
    ids=["abort", "output", "openacc", "ptx"],
)
def test_divergence(buggy_gpu, source, printed):
    reproducer, lab = examine("reduced.ptx" if ".entry" in source else "reduced.c", source, buggy_gpu)
    status, output = run_script(as_result(reproducer), lab, driver=BuggyJit)
    assert status == 0 and printed in output, output
    assert run_script(as_result(reproducer), lab, driver=SoundJit)[0] == 1
    if not has_gpu():
        status, output = run_script(as_result(reproducer), lab)
        assert status == 2 and "no GPU" in output, output


@without_gpu
def test_a_run_that_falls_back_to_the_host_does_not_count(buggy_gpu):
    reproducer, lab = examine("reduced.c", support.NEGATION_OPENACC, buggy_gpu)
    case = replace(reproducer.case, environment=(("ACC_DEVICE_TYPE", "host"),))
    status, output = run_script(as_result(replace(reproducer, case=case)), lab)
    assert status == 2 and "did not offload" in output, output


def test_wrong_code_is_held_against_the_expected_output(buggy_gpu):
    reproducer, lab = examine("reduced.c", support.NEGATION_PRINTED, buggy_gpu, levels=(1, 4))
    assert reproducer.bug.kind is Kind.WRONG_CODE
    status, output = run_script(as_result(reproducer), lab, driver=BuggyJit)
    assert status == 0 and "expected: exit 0\n    -32768" in output, output
    assert run_script(as_result(reproducer), lab, driver=SoundJit)[0] == 1
    checks = verify_with_stock_tools(as_result(reproducer), replace(lab, gpu=None))
    assert checks == ("reduced.c builds with stock tools; there was no GPU to run it on",)


@without_gpu
def test_ptxas_stands_in_where_the_script_finds_no_gpu(buggy_gpu):
    reproducer, lab = examine("reduced.ptx", (EXAMPLES / "no-gpu/ptxas-segv.ptx").read_text())
    status, output = run_script(as_result(reproducer), replace(lab, gpu=buggy_gpu))
    assert status == 0 and "Trying ptxas" in output, output


@pytest.mark.skipif(not shutil.which("tclsh"), reason="needs tclsh")
@pytest.mark.parametrize(
    ("header", "scan"),
    [
        (
            '{ dg-do compile } { dg-options "-O2 -fopenmp -fdump-tree-optimized" }',
            'tree-dump-not {\\m_\\d / } "optimized"',
        ),
        (
            '{ dg-do compile } { dg-options "-O2 -fdump-tree-optimized" }',
            'tree-dump-times {_\\d / (b|d)} 0 "optimized"',
        ),
        ('{ dg-do compile } { dg-options "-O2" }', "assembler-not {div\\.s32}"),
        (
            '{ dg-do link } { dg-options "-O2 -fopenmp -foffload-options=-fdump-tree-optimized" }',
            'offload-tree-dump-not { / } "optimized"',
        ),
    ],
)
def test_dump_scans(header, scan):
    code = "int f (int a, int b) { return (a + 1) / b; }\n"
    code += "int main (int c) {\n#pragma omp target map (c)\nc = f (c, c);\nreturn c; }\n" * (
        "link" in header
    )
    header = header.replace("} {", "} */\n/* {")
    reproducer, lab = examine("reduced.c", f"/* {header} */\n/* {{ dg-final {{ scan-{scan} }} }} */\n{code}")
    assert reproducer.bug.kind is Kind.DUMP_SCAN
    status, output = run_script(as_result(reproducer), lab)
    assert status == 0 and "expected: 0, for scan-" in output, output
    assert run_script(as_result(with_text(reproducer, code.replace("/ b", "+ b"))), lab)[0] == 1


def test_the_users_own_test_is_run_on_the_file_under_its_old_name(folder):
    test = folder / "my test.sh"
    test.write_text('#!/bin/sh\ngrep -q neg.s16 input.ptx && cmp input.ptx "$1"\n')
    test.chmod(0o755)
    reproducer, lab = examine("input.ptx", support.NEGATION_PTX, test=f"'{test}'", kind="custom")
    reproducer = replace(reproducer, case=replace(reproducer.case, name="reduced.ptx"))
    assert run_script(as_result(reproducer), lab)[0] == 0
    assert run_script(as_result(with_text(reproducer, "")), lab)[0] == 1
    test.unlink()
    assert verify_with_stock_tools(as_result(reproducer), lab) == ()


def test_a_compiler_at_home_that_hangs_and_flags_that_look_like_shell(folder, monkeypatch):
    reproducer, lab = examine("reduced.c", UNRESOLVED)
    monkeypatch.setenv("HOME", str(folder))
    compiler, flag = folder / "my gcc", '-DA=$(touch "$HOME"/oops); \'b'
    compiler.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >&2\ncase $* in *reduced.c*) sleep 60; esac\n')
    compiler.chmod(0o755)
    bug = replace(reproducer.bug, kind=Kind.ICE, signature="the compiler hangs")
    result = as_result(replace(reproducer, bug=replace(bug, limits=replace(bug.limits, build=1))))
    result = replace(
        result, source=replace(result.source, case=replace(reproducer.case, flags=("-fopenmp", flag)))
    )
    lab = replace(lab, toolchain=replace(lab.toolchain, driver=(str(compiler),)))
    assert str(folder) not in write_script(result, lab)
    status, output = run_script(result, lab)
    assert status == 0 and f"    {flag}\n" in output and "no end in time" in output, output
    assert not (folder / "oops").exists()


def test_a_crash_is_known_by_its_places_and_not_their_line_numbers():
    signature = (
        "internal compiler error: in extract_insn, at recog.cc:27, during RTL pass: vregs, in a::b < c"
    )
    assert list_compiler_phrases(signature) == [
        ("internal compiler error: in extract_insn",),
        ("recog.cc:",),
        ("during RTL pass: vregs",),
        ("a::b",),
        ("c",),
    ]


def test_the_commands_in_the_report_show_the_bug_too(folder):
    reproducer, lab = examine("reduced.c", (EXAMPLES / "no-gpu/bad-ptx.c").read_text())
    (folder / "reduced.c").write_text(reproducer.case.text)
    (part,) = plan_parts(as_result(reproducer), lab)
    environment = {"PATH": f"{Path(find_ptxas().path).parent}:{os.environ['PATH']}"}
    finished = process.run(["sh", "-c", "\n".join(part.commands)], folder, 60, environment=environment)
    assert b"Unknown symbol '%frame'" in finished.errors


def test_a_header_beside_the_input_is_found_or_expanded(folder):
    reproducer, lab = examine("reduced.c", UNRESOLVED)
    (folder / "mine.h").write_text(UNRESOLVED)
    case = replace(reproducer.case, text='#include "mine.h"\n', folder=str(folder))
    assert run_script(as_result(replace(reproducer, case=case)), lab)[0] == 0
    alone = scrub_case(case, lab.compiler.preprocess)
    (folder / "mine.h").unlink()
    assert run_script(as_result(replace(reproducer, case=alone)), lab)[0] == 0
