from reducer.passes.ptx import SCHEDULE
from tests.harness import shrink
from tests.passes.ptx.support import case_of, sample


def test_text_that_cannot_be_parsed_still_shrinks():
    text = sample("gcc.ptx").replace(".reg .u32 %r30;", ".reg ???;", 1)
    best, _ = shrink(case_of(text), SCHEDULE, lambda case: "???" in case.text, runs=False)
    assert best.text == ".reg ???;\n"
