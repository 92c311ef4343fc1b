import pytest

from interestingness.core.case import Case, Language
from interestingness.core.outcome import Ending, Outcome
from interestingness.dejagnu.directives import with_header
from interestingness.inputs.loading import load
from interestingness.judging.bug import Bug
from interestingness.judging.comparison import passes
from interestingness.judging.kinds import Blame, Kind
from reducer.pipeline.handover import is_same_in_ptx


@pytest.mark.parametrize(
    ("source", "kernel", "is_same"),
    [
        ("cvt.s64.s16 neg.s16", "cvt.s32.s16 neg.s16", True),
        # Where two 16-bit bugs are at work, only hiding the conversion cures both.
        ("cvt.s32.s16", "cvt.s32.s16 neg.s16", True),
        ("cvt.s32.s16 min.s16", "abs.s16 cvt.s32.s16", False),
    ],
)
def test_a_lifted_kernel_must_share_the_sources_operations(source, kernel, is_same):
    bugs = [
        Bug(Kind.JIT_DIVERGENCE, Blame.JIT, "", operations=tuple(each.split())) for each in (kernel, source)
    ]
    assert is_same_in_ptx(*bugs) is is_same


def test_a_test_that_should_print_nothing_fails_if_it_prints(folder):
    (folder / "t.c").write_text(with_header(Case("t.c", "int main () {}\n", Language.C), b""))
    outcomes = [Outcome(Ending.EXIT, output=output) for output in (b"", b"0\n")]
    assert [passes(load(folder / "t.c"), outcome) for outcome in outcomes] == [True, False]
