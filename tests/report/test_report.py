"""`report.txt` and the experiments behind it."""

import re
from dataclasses import replace

import pytest

from interestingness.judging.kinds import Kind
from reducer.options import Options
from reducer.report.experiments import observe
from reducer.report.files import render
from reducer.report.sass import read_instructions
from reducer.report.trial import Bench
from reducer.report.twin import list_twins
from tests.conftest import EXAMPLES
from tests.report import support
from tests.report.support import as_result, examine
from tests.toolchain.cases import needs_nrv_crash


def report_on(result, lab, **options):
    return render(result, lab, Options(**options))["report.txt"].decode()


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("reducer.report.files._SECONDS", 3600)


def test_a_divergence(buggy_gpu):
    source, lab = examine("reduced.c", support.NEGATION_PRINTED, buggy_gpu)
    ptx, _ = examine("reduced.ptx", support.NEGATION_PTX, buggy_gpu)
    result = replace(as_result(source, ptx), notes=("A note.",))
    files = render(result, lab, Options(ptxas_versions=()))
    assert set(files) == {"report.txt", "run.sh", "reproduce.c"}
    report = files["report.txt"].decode()
    assert report.startswith(
        "Summary: [nvptx] CUDA driver's JIT miscompiles cvt.s32.s16, neg.s16 at -O1 to -O4\n"
    )
    for expected in (
        "Component: target\n",
        "Keywords: wrong-code\n",
        "At fault: NVIDIA's PTX compiler.",
        support.NEGATE,
        "$ nvptx-none-run -O4 a.out\n",
        "line 1 of the output.\nExpected: -32768 (as at JIT -O0 and on the host)\nActual:   32768 (at",
        "element 1 of argument 1 (s32).\nExpected: 0xffff8000 = -32768",
        "-\tcvt.s32.s16 %r1, %h1;\n+\tcvt.",
        "- a run on the host under UBSan\n",
        "A note.",
        "Releases of ptxas were not compared",
        "This is a stand-in for a GPU.",
        "gcc version ",
    ):
        assert expected in report, report
    rows = {label: answers.split() for label, answers in re.findall(r"^  (\S.*?)  +([pf].*)$", report, re.M)}
    assert rows["JIT -O0"] == rows["GCC -O0"] == ["passes", "passes"]
    for label in ("JIT -O1", "GCC -O3", "all PTX registers initialised", "-mno-optimize", "-fwrapv"):
        assert rows[label] == ["fails"]


def test_an_experiment_that_breaks_costs_only_itself(buggy_gpu, monkeypatch):
    ptx, lab = examine("reduced.ptx", support.NEGATION_PTX, buggy_gpu)
    for name in ("experiments.initialise_registers", "files.find_twin", "files.list_sass"):
        monkeypatch.setattr(f"reducer.report.{name}", lambda *_: 1 / 0)
    report = report_on(as_result(ptx), lab)
    assert re.search(r"initialised +not tried\n", report) and re.search(r"JIT -O4 +fails\n", report)
    assert "twin" not in report


def test_no_experiment_starts_once_the_time_is_up():
    assert Bench(2, 0).map(abs, [-1, -2]) == [None, None]
    assert Bench(2, 3600).map(abs, [-1, "x"]) == [1, None]


def test_a_harmless_read_is_pointed_out_with_its_line(buggy_gpu):
    read = "and.b32 %spare, %unset, 0;"
    text = support.NEGATION_PTX.replace("%r<2>;", "%r<2>, %spare, %unset;")
    text = text.replace("\tret;", f"\t{read}\n\tst.u32 [%out], %spare;\n\tret;")
    ptx, lab = examine("reduced.ptx", text, buggy_gpu)
    report = " ".join(report_on(as_result(ptx), lab).split())
    assert re.search(rf"Line 18 of reduced\.ptx, in k: [^$]*cannot affect[^$]*PR104440\)\. {read}", report), (
        report
    )


@needs_nrv_crash
def test_a_compiler_crash_with_no_private_name(monkeypatch):
    source, lab = examine("reduced.c", (EXAMPLES / "no-gpu/ice.c").read_text())
    monkeypatch.setattr("reducer.report.files.run_experiments", lambda *_: [])
    # The compiler's own folder stands in for a home folder.
    home = lab.compiler.driver[0].rsplit("/", 2)[0]
    monkeypatch.setenv("HOME", home)
    files = render(as_result(source), lab, Options())
    report = files["report.txt"].decode()
    assert report.startswith("Summary: [nvptx, OpenMP] ICE in execute, at tree-nrv.c")
    assert "Component: tree-optimization\n" in report and "Keywords: ice-on-valid-code, openmp\n" in report
    assert re.search(r"^reduced\.c:\d+:\d+: internal compiler error", report, re.M)
    assert "COLLECT_GCC=~/bin/" in report
    assert not any(f"{home}/".encode() in data for data in files.values())


def test_a_variant_that_fails_in_another_way_is_no_cure():
    ptx, lab = examine("reduced.ptx", (EXAMPLES / "no-gpu/ptxas-segv.ptx").read_text())
    assert ptx.bug.kind is Kind.JIT_CRASH
    texts = support.NEGATION_PTX, support.NEGATION_PTX.replace("neg.s16", "neg.u16")
    assert [observe(ptx.case.with_text(text), ptx.bug, lab) for text in texts] == [
        "passes",
        "fails otherwise",
    ]


def test_twins_differ_in_one_line_and_begin_with_the_suspects():
    lines = support.NEGATION_PTX.split("\n")
    changes = [set(twin.split("\n")) - set(lines) for twin in list_twins(support.NEGATION_PTX, ("neg.s16",))]
    assert all(len(change) == 1 for change in changes)
    assert changes[:2] == [{"\tabs.s16 %h1, %h0;"}, {"\tmov.b16 %h1, %h0;"}]


def test_sass_is_cut_to_what_does_something():
    listing = """\
.text.k:
        /*0000*/                   LDC R1, c[0x0][0x28] ;
        /*0010*/                   MOV R2, R2 ;
        /*0020*/               @P0 EXIT ;
.L_x_0:
        /*0030*/                   BRA `(.L_x_0);
        /*0040*/                   NOP;
.L_x_1:
"""
    assert read_instructions(listing) == ["LDC R1, c[0x0][0x28]", "@P0 EXIT"]


def test_the_nearest_twin_of_a_fused_multiplication_forbids_the_fusing():
    text = support.NEGATION_PTX.replace("neg.s16 %h1, %h0", "mul.f32 %r1, %r0, %r0")
    assert "mul.rn.f32 %r1, %r0, %r0;" in next(list_twins(text, ("mul.f32",)))
