"""Inputs from other compilers, and as people have them."""

from tests.commands.running import KERNEL, check, write

DEBUG_KERNEL = KERNEL.partition("\n")[2].replace("sm_70", "sm_70, debug") + ".section .debug_info { }\n"


def test_ptx_for_debugging_is_not_taken_for_a_crash_because_it_may_not_be_optimised(folder):
    verdict = check(folder, write(folder, "k.ptx", DEBUG_KERNEL), "--test", "grep -q neg")
    assert (verdict["kind"], verdict["checks"][0]) == ("custom", "the PTX compiles")
