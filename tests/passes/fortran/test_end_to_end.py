"""The whole product on Fortran, with faults injected into the stand-in for the JIT."""

import re

from interestingness.core.outcome import Ending, Stopped
from interestingness.device.pool import open_gpu
from interestingness.inputs.loading import load
from interestingness.judging.kinds import Blame, Kind
from interestingness.source.directives import guards
from reducer.options import Options
from reducer.pipeline.reduction import reduce
from tests.doubles import FaultyMachine, SoundJit
from tests.passes.fortran import gang_loops


class HangingMachine(FaultyMachine):
    """As in GCC PR81069: a kernel with two gang loops hangs, unless the JIT does not optimise."""

    def load(self, image, level):
        kernels = [function.split(maxsplit=1) for function in re.split(r"\.(?:entry|func) ", image)[1:]]
        self.hanging = {name for name, body in kernels if level >= 1 and body.count("%ctaid.x") >= 2}
        return super().load(image, level)

    def launch(self, image, kernel, *arguments):
        if kernel in self.hanging:
            raise Stopped(Ending.HANG)
        return super().launch(image, kernel, *arguments)


class HangingJit(SoundJit):
    machine = HangingMachine


def test_a_hang_in_two_gang_loops_comes_out_short_and_with_its_directives(stand_in, folder):
    path = folder / "gang-static.f90"
    path.write_text(gang_loops.TEXT)
    assert len(gang_loops.TEXT.splitlines()) >= 200
    (folder / "out").mkdir()
    stand_in(HangingJit)

    with open_gpu(2) as gpu:
        result = reduce(load(path), Options(jobs=2), folder / "out", gpu)

    reduced = (folder / "out" / "reduced.f90").read_text()
    assert (result.source.bug.kind, result.source.bug.blame) == (Kind.JIT_DIVERGENCE, Blame.JIT)
    assert result.source.bug.actual.ending is Ending.HANG
    assert result.complete
    assert len(reduced.splitlines()) <= 20, reduced
    assert "!$acc parallel" in reduced
    assert reduced.count("!$acc loop") == 2, reduced
    assert not guards.complaints(result.source.case)
    assert not [note for note in result.notes if "pass" in note]
