"""Has real DejaGnu run a small suite, laid out like GCC's."""

import shutil
import subprocess

import pytest

DRIVER = """
load_lib dg.exp
proc gcc_version {} {}
proc gcc_exit {} {}
proc gcc_load {program args} { return [remote_load target $program] }
proc gcc-dg-prune {system text} { return $text }
proc gcc-dg-test {source what flags} {
    global COMPILER HARNESS
    set output "./[file rootname [file tail $source]].exe"
    set options [list "compiler=$COMPILER" "additional_flags=$HARNESS $flags"]
    return [list [target_compile $source $output executable $options] $output]
}
"""
SCRIPT = """
dg-init
foreach test [lsort [glob $srcdir/$subdir/*.c]] {
    foreach level $LEVELS { dg-test $test $level "" }
}
dg-finish
"""


def run_suite(root, tests, levels=("-O0", "-O2"), harness="", compiler="gcc", boards="unix"):
    """Put `tests` in root/testsuite/gcc.dg, run them in root/build, and return the .sum's path."""
    if not shutil.which("runtest"):
        pytest.skip("needs DejaGnu's runtest")
    files = {"lib/gcc.exp": DRIVER, "config/default.exp": "", "gcc.dg/dg.exp": SCRIPT}
    for name, text in {**files, **{f"gcc.dg/{name}": text for name, text in tests.items()}}.items():
        path = root / "testsuite" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    build = root / "build"
    build.mkdir(exist_ok=True)
    variants = " ".join(f"{{{level}}}" for level in levels)
    (build / "site.exp").write_text(
        f"set COMPILER {{{compiler}}}\nset HARNESS {{{harness}}}\nset LEVELS {{{variants}}}\n"
    )
    command = ["runtest", "--tool", "gcc", "--srcdir", root / "testsuite", f"--target_board={boards}"]
    finished = subprocess.run(command, cwd=build, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "=== gcc Summary" in finished.stdout, finished.stdout + finished.stderr
    return build / "gcc.sum"
