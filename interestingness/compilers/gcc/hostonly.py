"""A GCC that cannot build for nvptx, but whose dumps can be scanned."""

from dataclasses import dataclass

from interestingness.compilers.build import Build, Status
from interestingness.compilers.gcc.base import OUTPUT, Toolchain
from interestingness.compilers.gcc.driver import Job
from interestingness.compilers.sources import localise_flags, name_inputs
from interestingness.core.case import Case


@dataclass(frozen=True)
class HostOnly(Toolchain):
    def writes_ptx(self, case: Case) -> bool:
        return False

    def _build(self, case: Case, job: Job) -> Build:
        (command,) = self._commands(case, localise_flags(case, self.origin), OUTPUT)
        job.run(*job.plan(command))
        return Build(Status.BUILT)

    def _commands(self, case: Case, flags: list[str], output: str) -> list[list[str]]:
        stop = "-c" if case.action == "assemble" else "-S"
        return [[*self.driver, "-w", *flags, stop, *name_inputs(case, [case.name]), "-o", output]]
