"""A GPU in this process: the interpreter, with one instruction swapped for another above level 0."""

from contextlib import contextmanager, nullcontext

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.ptxas import find_ptxas
from interestingness.core.case import Case, Language
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.lab import Lab
from interestingness.ptx.launch import check_launch, find_launch
from interestingness.ptx.parser import parse

DIVERGENCE = Bug(Kind.JIT_DIVERGENCE, Blame.JIT, "", passing=(0,), failing=(4,))
LANGUAGES = {"c": Language.C, "cc": Language.CXX, "f90": Language.FORTRAN}


class FaultyMachine(Interpreter):
    """It takes the exclusive or of 16-bit values for their or."""

    def load(self, image, level):
        return super().load(image.replace("xor.b16", "or.b16") if level else image, level)


class FaultyGpu:
    def open(self, limits, alone=False):
        return nullcontext(FaultyMachine())


@contextmanager
def evidence_for(source, *flags, name="a.c", gpu=None):
    case = Case(name, source, LANGUAGES[name.rpartition(".")[2]], flags)
    with Evidence(case, Lab(find_toolchain(case), gpu or FaultyGpu())) as evidence:
        assert evidence.build.image, evidence.build.log
        yield evidence


def run_alone(case, level):
    """The outcome of a lifted kernel, and the kinds of undefined behaviour in it."""
    machine, launch = FaultyMachine(), find_launch(case.text)
    check_launch(launch, [each for each in parse(case.text).functions if each.is_kernel])
    outcome = run_kernel(machine, case.text, launch, level)
    return outcome, [str(each) for each in machine.findings if each.severity is Severity.UNDEFINED]


def diverges(case):
    good, undefined = run_alone(case, 0)
    return good.succeeded and not undefined and good != run_alone(case, 4)[0]


def assert_assembles(case, folder):
    outcome = find_ptxas().compile(case.text, 0, folder, 60)
    assert outcome.succeeded, f"{outcome.detail}\n{case.text[:6000]}"


def words(data):
    return [int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)]
