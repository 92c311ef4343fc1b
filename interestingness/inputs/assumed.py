"""What is taken to hold where there is no suite to ask, as for a test that was copied out of one.

Only what no release of GCC changes belongs here.
"""

import re

from interestingness.dejagnu import tcl

EVERYWHERE = tcl.words("""
    lp64 int32 int32plus int128 ptr32plus size20plus size24plus size32plus double64 double64plus
    large_double longlong64 stdint_types inttypes_types indirect_calls sync_int_long nonpic le
""")
NOWHERE = tcl.words("ilp32 ia32 x32 llp64 int16 be run_expensive_tests noinit persistent")
ONLY_WITH_A_HOST = tcl.words("""
    hosted trampolines indirect_jumps nonlocal_goto label_values return_address untyped_assembly
    non_strict_prototype lto fopenmp fopenacc pthread mmap fork fpic tls tls_runtime named_sections
    weak fileio fd_truncate profiling
""")
NOT_ON_NVPTX = re.compile(
    r"(?:vect|arm|aarch64|powerpc|vmx|vsx|mips|riscv|s390)_.*|(?:sse|avx|fenv_exceptions|dfp).*"
    r"|cet|split_stack|hwaddress_exec|dll"
)
PROGRAMS = {
    "alloca": "int main (int n, char **v) { *v = __builtin_alloca (n); return **v = 0; }\n",
}
"""The keywords that hold where this program links."""
