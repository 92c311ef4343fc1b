"""The report answers to its own experiments."""

from dataclasses import replace

import pytest

from interestingness.judging.kinds import Blame
from reducer.report.experiments import Row, run_experiments
from reducer.report.trial import Answer, Bench
from reducer.report.writing import Studies, write_report
from tests.report import support


@pytest.fixture
def write(buggy_gpu):
    source, lab = support.examine("reduced.c", support.NEGATION_PRINTED, buggy_gpu)

    def write(blame, *rows):
        result = support.as_result(replace(source, bug=replace(source.bug, blame=blame)))
        rows = rows or run_experiments(result, replace(lab, gpu=None), Bench(1, 0))
        return " ".join(write_report(result, lab, Studies(experiments=list(rows))).split())

    return write


def test_a_cure_that_excuses_gcc_and_what_was_not_tried_are_told(write):
    cure, failure = Row("-fno-strict-aliasing", Answer.PASSES, Answer.NOT_TRIED), Row("-fwrapv", Answer.FAILS)
    assert "At fault: GCC." in write(Blame.GCC, failure)
    cured = write(Blame.GCC, cure, failure)
    assert "At fault: not established. It passes with -fno-strict-aliasing" in cured
    assert "the original gave no answer" in cured
    assert "but as other PTX" in write(Blame.JIT, cure)
    assert "None of those that were tried" in write(Blame.GCC, failure, Row("GCC -O0", Answer.NOT_TRIED))
    idle = write(Blame.GCC)
    assert "on a GPU not tried" in idle and "None of these was tried." in idle
