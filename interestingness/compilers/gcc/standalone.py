"""A stand-alone nvptx-none GCC, installed or in its build tree."""

import re
from dataclasses import dataclass
from pathlib import Path

from interestingness.compilers.build import Build, Failed
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc.base import NO_VERIFY, OUTPUT, Toolchain
from interestingness.compilers.gcc.driver import Job
from interestingness.compilers.gcc.linking import run_steps
from interestingness.compilers.sources import is_linked, localise_flags, name_inputs, split_libraries
from interestingness.core import text
from interestingness.core.case import Case
from interestingness.core.questions import locate

NEWLIB_HEADERS = Path("/usr/include/newlib")
"""Where Debian's libnewlib-dev puts them; the offload packages ship newlib without its headers."""


@dataclass(frozen=True)
class Standalone(Toolchain):
    headers: Words = ()
    """Flags that find the C library's headers, where the compiler does not."""
    libraries: str = ""
    """A folder of borrowed libraries, for a compiler that has none of its own."""

    reads_with_host = False

    def _build(self, case: Case, job: Job) -> Build:
        (command,) = self._commands(case, localise_flags(case, self.origin), OUTPUT)
        try:
            return run_steps(job, job.plan(command))
        except Failed as failure:
            if (
                self.libraries
                and not self.headers
                and failure.signature.endswith(".h: No such file or directory")
            ):
                advice = "for newlib's headers: sudo apt-get install libnewlib-dev"
                raise Failed(failure.status, f"{failure.signature} ({advice})") from failure
            raise

    def _commands(self, case: Case, flags: list[str], output: str) -> list[list[str]]:
        flags, libraries = split_libraries(flags)
        command = [*self.driver, "-w", *flags, *self.headers, NO_VERIFY]
        if not is_linked(case):
            return [[*command, "-c", *name_inputs(case, [case.name]), "-o", output]]
        if self.libraries:
            multilib = "mgomp" if {"-mgomp", "-msoft-stack"} & set(flags) else ""
            libraries.insert(0, f"-B{Path(self.libraries, multilib)}/")
        return [[*command, "-mmainkernel", *name_inputs(case), *libraries, "-lm", "-o", output]]

    def _front_end(self, case: Case) -> list[str]:
        return [*super()._front_end(case), *self.headers]


def complete_build_tree(driver: Words) -> Words:
    """Add the -B options without which a driver in its build tree finds none of its parts."""
    folder = Path(driver[0]).parent
    if not (folder / "cc1").exists():
        return driver
    extra = [] if any(word.startswith("-B") for word in driver) else [f"-B{folder}/"]
    newlib = folder.parent / "nvptx-none" / "newlib"
    if (newlib / "libc.a").exists():
        makefile = text.read(newlib / "Makefile")
        extra += [f"-B{newlib}/", "-isystem", str(newlib / "targ-include")]
        if sources := re.search(r"^srcdir = (.*)", makefile, re.M):
            extra += ["-isystem", str(newlib / sources[1] / "libc" / "include")]
    return (*driver, *extra)


def lacks_libraries(driver: Words) -> bool:
    return not all(locate(driver, f"-print-file-name={name}") for name in ("libc.a", "libgcc.a"))
