import contextlib
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.core import scratch
from interestingness.core.case import Language
from interestingness.core.errors import UserError
from interestingness.inputs import commands, logs
from interestingness.inputs.probes import Harness
from tests.dejagnu.runtest import run_suite

RUN = "/* { dg-do run } */\n"
TESTS = {
    "passes.c": RUN + 'int puts (const char *);\nint main () { puts ("FAIL: gcc.dg/passes.c"); return 0; }\n',
    "always.c": RUN + '/* { dg-options "-DN=1 --param max-unroll-times=2" } */\nint main () { return N; }\n',
    "optimised.c": RUN + "int main () {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n}\n",
    "rejected.c": RUN + "int main () { return }\n",
}


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    root = tmp_path_factory.mktemp("run")
    build = root / "build"
    harness = f"-B{build}/ -I{build} -isystem /gone -L{build} -fmessage-length=0 -fdiagnostics-color=never"
    return run_suite(root, TESTS, harness=harness)


def load(*arguments):
    return logs.read(*arguments).case


def flags_by_test(failures):
    return {failure.test: [" ".join(v.flags) for v in failure.variants] for failure in failures}


@pytest.mark.parametrize("suffix", [".sum", ".log"])
def test_each_failing_test_is_one_job_with_its_exact_flags(summary, suffix):
    failures = logs.failures(summary.with_suffix(suffix))
    assert flags_by_test(failures) == {
        "gcc.dg/always.c": [f"{level} -DN=1 --param=max-unroll-times=2" for level in ("-O2", "-O0")],
        "gcc.dg/optimised.c": ["-O2"],
        "gcc.dg/rejected.c": ["-O2", "-O0"],
    }
    assert all(failure.path == summary.parent.parent / "testsuite" / failure.test for failure in failures)


def test_the_compiler_of_the_log_is_used_where_it_is_a_gcc_and_still_there(summary):
    failure = logs.failures(summary)[0]
    logged, case = failure.variants[0].compiler, load(failure, failure.variants[0])
    assert logged == f"gcc -B {summary.parent}/ -isystem /gone"
    assert Harness(logged_cc=logged).choose_compiler(case) == logged
    assert Harness(logged_cc="/gone/xgcc -B /gone/").choose_compiler(case) is None
    assert commands.parse("/bin/echo a.c", "a.c", summary.parent).compiler is None


def test_a_sum_alone_gives_the_flags_that_it_names(summary, tmp_path):
    always = logs.failures(shutil.copy(summary, tmp_path) and tmp_path / "gcc.sum")[0]
    assert load(always, always.variants[1]).flags == ("-DN=1", "--param", "max-unroll-times=2", "-O0")


def test_a_baseline_leaves_the_new_failures(summary, tmp_path):
    old = tmp_path / "old.sum"
    lines = summary.read_text().splitlines(keepends=True)
    old.write_text("".join(line for line in lines if "optimised" not in line and "always.c -O0" not in line))
    assert flags_by_test(logs.failures(summary, old)) == {
        "gcc.dg/always.c": ["-O0 -DN=1 --param=max-unroll-times=2"],
        "gcc.dg/optimised.c": ["-O2"],
    }


def test_one_line_gives_its_case(summary):
    failure = logs.failure_for("FAIL: gcc.dg/always.c  -O0  execution test", summary)
    case = load(failure, failure.variants[0], ["-g"])
    assert (case.name, case.action) == ("always.c", "run")
    assert case.flags == ("-O0", "-DN=1", "--param=max-unroll-times=2", "-g")
    with pytest.raises(UserError, match="no line like"):
        logs.failure_for("FAIL: gcc.dg/optimised.c -O0", summary)


def test_a_log_from_another_machine_finds_its_tests_in_the_current_folder(summary, tmp_path, monkeypatch):
    root = summary.parent.parent
    log = tmp_path / "moved.log"
    log.write_text(summary.with_suffix(".log").read_text().replace(str(root), "/elsewhere"))
    lost = logs.failures(log)[0]
    with pytest.raises(UserError, match=r"cannot find gcc\.dg/always\.c"):
        load(lost, lost.variants[0])
    monkeypatch.chdir(root / "testsuite")
    assert logs.failures(log)[0].path == root / "testsuite/gcc.dg/always.c"


def test_libgomp_lines(tmp_path):
    """C++ runs of C files count; runs on the host or on another accelerator do not."""
    for suite in ("libgomp.oacc-c++", "libgomp.oacc-c-c++-common"):
        (tmp_path / suite).mkdir()
    (tmp_path / "libgomp.oacc-c-c++-common/a.c").write_text("int main () {}\n")
    test = "FAIL: libgomp.oacc-c++/../libgomp.oacc-c-c++-common/a.c"
    (tmp_path / "libgomp.sum").write_text(
        f"{test} -DACC_DEVICE_TYPE_nvidia=1 -DACC_MEM_SHARED=0 -foffload=nvptx-none  -O0  execution test\n"
        f"{test} -DACC_DEVICE_TYPE_host=1 -DACC_MEM_SHARED=1 -foffload=disable  -O2  execution test\n"
    )
    [failure] = logs.failures(tmp_path / "libgomp.sum")
    [variant] = failure.variants
    case = load(failure, variant)
    assert case.language is Language.CXX
    assert case.flags == ("-fopenacc", "-DACC_DEVICE_TYPE_nvidia=1", "-DACC_MEM_SHARED=0", "-O0")


def write_boards(path, **results):
    """A .sum with two boards; each keyword is a test, and its value the result on each board."""
    lines = ["\t\t=== gcc tests ==="]
    for index, board in enumerate(["nvptx-none-run", "nvptx-none-run/-misa=sm_35/no-optimize/gdb:a=b"]):
        lines += [f"Running target {board}", "Running /x/execute.exp ..."]
        lines += [f"{both.split()[index]}: {test}.c   -O2  execution test" for test, both in results.items()]
    path.write_text("\n".join(lines))
    return path


def test_a_board_is_part_of_a_result_and_its_flags_come_first(tmp_path):
    (tmp_path / "a.c").write_text('/* { dg-options "-moptimize" } */\n')
    old = write_boards(tmp_path / "old.sum", a="FAIL PASS", b="FAIL FAIL")
    new = write_boards(tmp_path / "new.sum", a="FAIL FAIL", b="FAIL FAIL")
    [failure] = logs.failures(new, old)
    [variant] = failure.variants
    assert load(failure, variant).flags == ("-misa=sm_35", "-mno-optimize", "-moptimize", "-O2")
    assert [len(each.board) for each in logs.failures(new)[0].variants] == [0, 2]
    old.write_text("FAIL: a.c -O2 execution test\n")
    assert [failure.test for failure in logs.failures(new, old)] == ["b.c"]


@pytest.mark.parametrize("ending", ["", ".sep"])
def test_each_board_of_a_real_run_keeps_its_own_command(tmp_path, ending):
    tests = {"always.c": RUN + "int main () { return 1; }\n"}
    summary = run_suite(tmp_path, tests, levels=["-O2"], boards="unix{-DA,-DB}")
    log = summary.with_suffix(".log").rename(f"{summary.with_suffix('.log')}{ending}")
    summary = summary.rename(f"{summary}{ending}")
    for path in (summary, log):
        assert logs.is_log(path)
        assert flags_by_test(logs.failures(path)) == {"gcc.dg/always.c": ["-DA -O2", "-DB -O2"]}


def test_a_scan_for_another_accelerator_is_not_ours(tmp_path):
    line = 'FAIL: a.c scan-{}-offload-tree-dump optimized "x"\n'
    for target, count in (("amdgcn-amdhsa", 0), ("nvptx-none", 1)):
        (tmp_path / "libgomp.sum").write_text(line.format(target))
        assert len(logs.failures(tmp_path / "libgomp.sum")[0].variants) == count


def test_other_files_are_refused(tmp_path):
    (tmp_path / "config.log").write_text("checking for gcc\n")
    with pytest.raises(UserError, match="no DejaGnu results"):
        logs.failures(tmp_path / "config.log")
    with pytest.raises(UserError, match="cannot read"):
        logs.failures(tmp_path / "missing.sum")


STARTS = [b"FAIL: ", b"XPASS: a.c ", b"Executing on host: gcc a.c ", b"Running ", b"Setting OMP_X to ", b""]
PIECES = [b"a.c", b" ", b"'", b"\\", b"\0", b"\xff", b"-I", b"-o", b"-B", b"/", b"..", b"x" * 300, b"\r"]
ENDS = [b"", b" (timeout = 1)", b".exp ..."]
LINES = st.tuples(
    st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES)).map(b"".join), st.sampled_from(ENDS)
)


@settings(max_examples=200)
@given(st.lists(LINES.map(b"".join)))
def test_any_log_gives_failures_or_a_clear_error(lines):
    with scratch.folder() as folder, contextlib.suppress(UserError):
        (folder / "x.log").write_bytes(b"\n".join(lines))
        assert all(failure.lines for failure in logs.failures(folder / "x.log"))
