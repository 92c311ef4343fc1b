"""Every edit that any pass lists is a valid candidate."""

import itertools
import random
import shutil
import subprocess

import pytest

from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.launch import check_launch, find_launch
from interestingness.ptx.parser import parse
from reducer.engine.edit import Subject, apply
from reducer.passes.ptx import SCHEDULE
from reducer.passes.ptx.tidy import TIDY, initialise_registers
from tests.passes.ptx.support import SAMPLES, case_of, generated, interpret, sample

PASSES = [each for stage in SCHEDULE for each in stage]
INPUTS = [*sorted(path.name for path in SAMPLES.glob("*.ptx")), 1, 2]
EDITS_OF_A_PASS = 40


def read(name):
    return generated(name) if isinstance(name, int) else sample(name)


def assert_assembles(text, folder, why):
    if shutil.which("ptxas"):
        (folder / "k.ptx").write_text(text)
        target = "sm_90a" if "sm_90a" in text else "sm_90"
        done = subprocess.run(["ptxas", "-O0", "-arch", target, "k.ptx"], cwd=folder, capture_output=True)
        assert done.returncode == 0, f"{why}: {done.stderr.decode()}\n{text}"


def check_edits(text, folder, most_edits, most_assembled):
    subject = Subject(case_of(text), wrong_bytes=lambda: [(int("u32[512]" in text), 0)])
    allowed, choose, count = unset_reads(parse(text)), random.Random(1), 0
    for source in PASSES:
        candidates = []
        for edit in itertools.islice(source(subject), most_edits):
            assert all(one.end <= other.start for one, other in itertools.pairwise(sorted(edit))), source
            candidates.append(candidate := apply(text, edit))
            module = parse(candidate)
            assert unset_reads(module) <= allowed, f"{source.__name__}\n{candidate}"
            if launch := find_launch(candidate):
                check_launch(launch, list(module.definitions.values()))
        for candidate in choose.sample(candidates, min(most_assembled, len(candidates))):
            assert_assembles(candidate, folder, source.__name__)
        count += len(candidates)
    return count


@pytest.mark.parametrize("name", INPUTS)
def test_edits_are_valid(name, folder):
    assert check_edits(read(name), folder, EDITS_OF_A_PASS, most_assembled=2) > 100


@pytest.mark.parametrize("name", INPUTS)
def test_tidying_and_initialising_keep_the_meaning(name, folder):
    case = case_of(read(name))
    expected = find_launch(case.text) and interpret(case.text)
    texts = [initialise_registers(case.text, 0xDEADBEEF)]
    for rewrite in TIDY:
        case = case.with_text(rewrite(case))
        texts.append(case.text)
    for text in texts:
        assert_assembles(text, folder, "tidy")
        assert (find_launch(text) and interpret(text)) == expected
