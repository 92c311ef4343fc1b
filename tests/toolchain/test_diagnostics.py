import signal

import pytest

from interestingness.compilers.build import Status
from interestingness.compilers.gcc.diagnostics import explain
from interestingness.core.process import Finished

SEGFAULT = """\
during RTL pass: {}
/home/me/t.c: In function 'f':
/home/me/t.c:3:1: internal compiler error: Segmentation fault
    3 | }}
0xc0ffee crash_signal
\t../../gcc/toplev.cc:322
0x7f0012 ???
\t./signal/../sysdeps/unix/sysv/linux/x86_64/libc_sigaction.c:0
0xbeef01 nvptx_single(unsigned int, basic_block_def*)
\t../../gcc/config/nvptx/nvptx.cc:4000
0xbeef02 (anonymous namespace)::pass_reorg::execute(function*)
0xbeef03 third
"""


def read(log, status=1):
    failure = explain(Finished(status, b"", log.encode(), False, 0), "cc1")
    return failure.status, failure.signature


def test_a_segmentation_fault_is_told_by_its_pass_and_frames():
    frames = "in nvptx_single < pass_reorg::execute"
    signature = f"internal compiler error: Segmentation fault, during RTL pass: mach, {frames}"
    assert read(SEGFAULT.format("mach")) == (Status.CRASHED, signature)
    assert read(SEGFAULT.format("final")) != read(SEGFAULT.format("mach"))


@pytest.mark.parametrize(
    ("log", "ending"),
    [
        ("t.c:1:2: internal compiler error: in f, at /src/gcc/a.cc:7\n", "in f, at a.cc:7"),
        (
            "t.c:1:1: error: bad\nt.c:1:2: internal compiler error: in f, at a.cc:7\n",
            "in f, at a.cc:7, after an error",
        ),
        (
            "t.c:1:1: error: unrecognizable insn:\nduring RTL pass: vregs\n"
            "t.c:1:1: internal compiler error: in extract_insn, at recog.cc:2791\n",
            "in extract_insn, at recog.cc:2791, during RTL pass: vregs",
        ),
    ],
)
def test_other_crashes(log, ending):
    assert read(log) == (Status.CRASHED, f"internal compiler error: {ending}")


def test_a_death_by_signal_reads_as_the_driver_tells_it():
    told = "gcc: internal compiler error: Segmentation fault signal terminated program cc1\n"
    assert read("", -signal.SIGSEGV) == read(told, 4)


def test_quoted_source_is_no_crash():
    log = 't.c:1:1: error: bad\n    1 | puts ("x: internal compiler error: in f");\n'
    assert read(log) == (Status.REJECTED, "bad")


def test_running_out_of_its_own_memory_is_a_hang():
    assert read("virtual memory exhausted: Cannot allocate memory\n")[0] is Status.HUNG
