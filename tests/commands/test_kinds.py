"""Whole reductions of the rarer kinds of failure and of input.  None needs a GPU."""

import re
import subprocess

import pytest

from tests.commands.running import call, check, measure, reduce, write
from tests.conftest import EXAMPLES
from tests.dejagnu.runtest import run_suite
from tests.toolchain.cases import MAJOR, needs_misaligned_store, needs_nrv_crash

MISALIGNED = """\
/* { dg-options "-O0" } */
#include "pair.h"
static int total;
static int twice (int x) { return 2 * x; }
static int second (int unused, struct pair p) { total += twice (unused); return p.y; }
int
main (void)
{
  struct pair p = { 3, 4 };
  for (int i = 0; i < 3; i++)
    total += twice (i);
  if (second (total, p) != 4)
    __builtin_abort ();
  return 0;
}
"""
PAIR = "extern long double unused (long double);\nstruct pair { int x, y; };\n"

POPCOUNT = """\
int count (int x) { return __builtin_popcount (x); }
int main (void) { return 0; }
"""
SLOW_CC1 = """\
#!/bin/sh
for word; do case $word in -O*) level=$word;; esac; done
[ "$level" = -O2 ] && grep -qs popcount ./*.c && exec sleep 100
exec "$(gcc -print-prog-name=cc1)" "$@"
"""

CALLER = """\
/* { dg-do link } */
/* { dg-additional-sources "pages.c" } */
#include "pages.h"
int main (void) { return pages (square (3)); }
"""
CALLEE = """\
#include "pages.h"
int square (int x) { return x * x; }
int pages (int x) { return square (x) / getpagesize (); }
"""


@needs_misaligned_store
def test_gccs_misaligned_store_is_reduced_and_frees_itself_of_a_local_header(folder):
    write(folder, "pair.h", PAIR)
    result = reduce(folder, write(folder, "t.c", MISALIGNED))
    assert (result["kind"], result["blame"]) == ("wrong-code", "gcc")
    assert measure(folder / "out/reduced.c") <= 50
    assert measure(folder / "out/reduced.ptx") <= 3
    subprocess.run(["gcc", "-fanalyzer", "-Werror", "-S", "out/reduced.c"], cwd=folder, check=True)
    assert "pair.h" not in (folder / "out/reduced.c").read_text()
    for name in ("reduced.c", "reduced.ptx"):
        assert "a misaligned access of 8 bytes" in check(folder, f"out/{name}")["findings"][0]


def test_a_compiler_that_hangs_leaves_a_test_that_only_compiles(folder):
    (folder / "slow").mkdir()
    (folder / write(folder, "slow/cc1", SLOW_CC1)).chmod(0o755)
    words = "--cc", "gcc -Bslow", "--timeout", "1s"
    result = reduce(folder, write(folder, "t.c", POPCOUNT), *words)
    assert (result["kind"], result["signature"]) == ("ice", "the compiler hangs")
    reduced = (folder / "out/reduced.c").read_text()
    assert "dg-do compile" in reduced and "main" not in reduced


@needs_nrv_crash
def test_a_crash_of_the_offload_compiler_leaves_a_test_that_links_where_the_crash_is_gone(folder):
    reduce(folder, EXAMPLES / "no-gpu/ice.c")
    assert "dg-do link" in (folder / "out/reduced.c").read_text()
    assert check(folder, "out/reduced.c", "--", "-O0")["kind"] == "none"
    assert re.search(r"GCC -O0 +passes", (folder / "out/report.txt").read_text())


def test_a_link_error_in_a_further_source_ends_in_one_file(folder):
    write(folder, "pages.h", "int square (int), pages (int), getpagesize (void);\n")
    write(folder, "pages.c", CALLEE)
    result = reduce(folder, write(folder, "t.c", CALLER), "--cc", "gcc")
    assert (result["kind"], result["signature"]) == ("link-error", "unresolved symbol getpagesize")
    assert [path.name for path in (folder / "out").glob("*.[ch]")] == ["reduced.c"]
    # In C23 a parameter can lose its name, and then stays.
    assert measure(folder / "out/reduced.c") <= (21 if MAJOR < 15 else 27)


def test_a_symbol_of_the_hosts_start_up_code_is_not_gccs_fault(folder):
    text = "void _start (void);\nint main (int n, char **v) { if (n > 5) _start (); }\n"
    result = check(folder, write(folder, "t.c", text), "--cc", "gcc")
    assert (result["kind"], result["blame"]) == ("link-error", "unknown")


def test_a_test_of_the_floating_point_environment_is_not_gccs_fault(folder):
    text = """#include <fenv.h>
volatile double zero;
int main (void) { zero = 1 / zero; if (!fetestexcept (FE_DIVBYZERO)) __builtin_abort (); }
"""
    result = check(folder, write(folder, "t.c", text), "--cc", "gcc")
    assert result["blame"] == "test" and "fetestexcept" in result["reasons"][0]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("_Float16 f (_Float16 x) { return x + 1; }", "floating-point types"),
        (
            "#include <stdarg.h>\n"
            "double f (int n, ...) { va_list v; va_start (v, n); return va_arg (v, double); }",
            "variable arguments",
        ),
    ],
)
def test_a_crash_that_wrapping_causes_in_a_header_is_no_bug(folder, header, cause):
    write(folder, "t.h", header + "\n")
    finished = call(folder, "check", write(folder, "t.c", '#include "t.h"\n'), "--cc", "gcc")
    assert finished.returncode == 2 and cause in finished.stderr


@needs_nrv_crash
def test_variable_arguments_that_a_header_leaves_out_do_not_hide_a_crash(folder):
    write(folder, "t.h", "#ifdef __AVR__\nvoid f (int n, ...) { va_list v; va_start (v, n); }\n#endif\n")
    text = """#include "t.h"
struct S { int x __attribute__ ((vector_size (16))); } a;
static inline struct S f (void) { struct S b; b.x[1] = 0; return b; }
void g (void) { a = f (); }
"""
    assert check(folder, write(folder, "t.c", text), "--cc", "gcc")["kind"] == "ice"


def test_assembly_that_the_host_refuses_too_is_reduced_and_loses_its_scans(folder):
    text = '/* { dg-final { scan-assembler "w" } } */\nint n;\nvoid f (void) { n++; asm ("w w"); }\n'
    assert reduce(folder, write(folder, "t.c", text), "--cc", "gcc")["kind"] == "invalid-ptx"
    assert "dg-final" not in (folder / "out/reduced.c").read_text()


def test_a_fail_line_is_reduced_with_the_flags_of_its_log(folder):
    test = "/* { dg-do run } */\nint main (void) { return LEVEL; }\n"
    log = run_suite(folder, {"t.c": test}, ["-O1 -DLEVEL=0", "-O2 -DLEVEL=1"]).with_suffix(".log")
    line = next(line for line in log.read_text().splitlines() if line.startswith("FAIL: "))
    assert reduce(folder, line, "--log", log, "--test", "grep -q LEVEL")["kind"] == "custom"
    assert "LEVEL" in (folder / "out/reduced.c").read_text()
