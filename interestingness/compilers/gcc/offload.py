"""A host GCC with an nvptx offload compiler behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.compilers.build import NEEDS_ANOTHER_COMPILER, Build, Failed, Status
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc import mkoffload, wrapping
from interestingness.compilers.gcc.base import NO_VERIFY, OUTPUT, Toolchain
from interestingness.compilers.gcc.driver import Job, find_runtime_folder
from interestingness.compilers.sources import (
    as_argument,
    is_linked,
    localise_flags,
    name_inputs,
    split_libraries,
)
from interestingness.core import text
from interestingness.core.case import Case, Language, Model
from interestingness.core.questions import ask, locate


@dataclass(frozen=True)
class Offload(Toolchain):
    accelerator: Words = ()
    """The offload compiler's own driver."""

    def is_wrapped(self, case: Case) -> bool:
        return case.model is Model.PLAIN

    def with_device_flags(self, case: Case, flags: Sequence[str]) -> Case:
        added = flags if self.is_wrapped(case) else map(self._for_device, flags)
        return replace(case, flags=(*case.flags, *added))

    def describe(self) -> str:
        return super().describe() + "\n" + text.decode(ask(*self.accelerator, "-v").errors)

    def _build(self, case: Case, job: Job) -> Build:
        flags = localise_flags(case, self.origin)
        if self.is_wrapped(case):
            if case.language is not Language.C:
                raise Failed(
                    Status.REJECTED, f"neither -fopenacc nor -fopenmp is given; {NEEDS_ANOTHER_COMPILER}"
                )
            return wrapping.build(case, flags, self.driver, self.accelerator, job)
        (command,) = self._commands(case, flags, OUTPUT)
        if is_linked(case):
            return mkoffload.build(job, command, self.driver, self.accelerator)
        job.run(*job.plan(command))
        return Build(Status.BUILT)

    def _commands(self, case: Case, flags: list[str], output: str) -> list[list[str]]:
        if self.is_wrapped(case):
            return wrapping.list_commands(case, flags, self.driver, self.accelerator, output)
        flags, libraries = split_libraries(map(self._translate, flags))
        command = [*self.driver, "-w", "-foffload=nvptx-none", *flags]
        if not is_linked(case):
            return [
                [
                    *command,
                    "-c" if case.action == "assemble" else "-S",
                    *name_inputs(case, [case.name]),
                    "-o",
                    output,
                ]
            ]
        # As in libgomp's own test suite.
        device = [NO_VERIFY, *["-lgfortran"] * (case.language is Language.FORTRAN), "-lm"]
        command += [*["-no-pie"] * ("-shared" not in flags), *map(self._for_device, device)]
        if runtime := find_runtime_folder(self.driver):
            # As DT_RPATH, which also holds for the plug-in that libgomp loads.
            command += ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", runtime]
        return [[*command, *name_inputs(case), *libraries, "-lm", "-o", output]]

    def _front_end(self, case: Case) -> list[str]:
        flags = localise_flags(case, self.origin)
        if self.is_wrapped(case):
            return [*self.driver, *wrapping.front_end_flags(flags, self.driver, self.accelerator)]
        return [*self.driver, "-w", "-foffload=nvptx-none", *map(self._translate, flags)]

    def _dump(self, case: Case, job: Job) -> None:
        stem = Path(as_argument(case.name)).stem
        if self.is_wrapped(case):
            wrapping.dump(case, localise_flags(case, self.origin), self.driver, self.accelerator, job)
        elif is_linked(case):
            (command,) = self._commands(case, localise_flags(case, self.origin), f"./{stem}.exe")
            job.run(job.keep_temporaries(command))
        else:
            super()._dump(case, job)

    def _device_driver(self) -> Words:
        return self.accelerator

    def _programs(self) -> list[Path]:
        return [*super()._programs(), *filter(None, [locate(self.accelerator, "-print-prog-name=lto1")])]

    def _for_device(self, flag: str) -> str:
        return f"-foffload{'-options' * (self.major >= 12)}=nvptx-none={flag}"

    def _translate(self, flag: str) -> str:
        """Send nvptx's flags to the offload compiler, in the spelling that this release knows."""
        if self.is_device_flag(flag):
            return self._for_device(flag)
        return flag if self.major >= 12 else flag.replace("-foffload-options=", "-foffload=", 1)
