"""What all kinds of GCC have in common."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from interestingness import scratch, text
from interestingness.case import Case, Language
from interestingness.errors import UserError
from interestingness.toolchain.build import Build, Failed
from interestingness.toolchain.driver import (
    QUESTION_TIMEOUT,
    Job,
    Step,
    Words,
    ask,
    find_runtime_folder,
    is_device_flag,
    knows,
    locate,
)
from interestingness.toolchain.sources import (
    localise_flags,
    name_inputs,
    write_sources,
)

OUTPUT = "a.out"
NO_VERIFY = "-Wa,--no-verify"
"""Keeps nvptx-none-as from running whichever ptxas is on PATH: the PTX is judged later."""

_COMPILERS_PROPER = {Language.C: "cc1", Language.CXX: "cc1plus", Language.FORTRAN: "f951"}
_ALWAYS_LINKED = ("libc", "libg", "libgcc", "libgomp")
"""Where naming one of these helps, the driver has put them in the wrong order."""
_DUMP = re.compile(r".*\.(\d+[tirl]\.[\w.+-]+|s|su|ci)")


@dataclass(frozen=True)
class Toolchain(ABC):
    """A GCC for one language.  A value: picklable, and usable from any process on this host."""

    driver: Words
    language: Language
    version: str
    host_driver: Words
    """The compiler that builds for the host; empty if there is none."""
    origin: str
    """The folder from which the user gave relative paths."""

    reads_with_host: ClassVar[bool] = True
    """Whether the host's front end reads the source, so that the host's ABI holds on the device too."""

    def build(self, case: Case, folder: Path, timeout: float) -> Build:
        """Build in `folder`, with the result that `commands` would give."""
        job = Job(folder, timeout)
        write_sources(case, folder)
        try:
            build = self._build(case, job)
        except Failed as failure:
            build = Build(failure.status, failure.signature)
        return replace(build, log=job.log, seconds=job.seconds)

    def commands(self, case: Case, output: str) -> list[list[str]]:
        """Stock commands that build the file `case.name`, and its extra sources, in the current folder."""
        return self._commands(case, list(case.flags), output)

    def dumps(self, case: Case, folder: Path, timeout: float) -> dict[str, str]:
        """Every dump and assembler file by name, as DejaGnu would find them; none if the build fails."""
        folder = folder / "dumps"
        folder.mkdir(exist_ok=True)
        for stale in folder.iterdir():
            stale.unlink()
        job = Job(folder, timeout)
        write_sources(case, folder)
        try:
            self._dump(case, job)
        except Failed:
            return {}
        return {
            path.name: job.read(path.name) for path in sorted(folder.iterdir()) if _DUMP.fullmatch(path.name)
        }

    def preprocess(self, case: Case) -> str:
        """The source with its includes expanded, and no line markers."""
        if case.suffix.lower() in (".i", ".ii") or (
            case.language is Language.FORTRAN and not _needs_cpp(case)
        ):
            return case.text
        with scratch.folder() as folder:
            job = Job(folder, QUESTION_TIMEOUT)
            write_sources(case, folder)
            command = (*self._front_end(case), "-E", "-P", *name_inputs(case, [case.name]), "-o", OUTPUT)
            try:
                job.run(Step(command))
            except Failed as failure:
                raise UserError(f"cannot preprocess {case.name}: {failure.signature}") from failure
            return job.read(OUTPUT)

    def describe(self) -> str:
        """The output of `gcc -v`."""
        return text.decode(ask(*self.driver, "-v").errors)

    @property
    def identity(self) -> str:
        """Changes when the compiler does, even where it is rebuilt with the same version."""
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in self._programs()]
        digest = hashlib.sha256(text.encode(repr((self.describe(), stamps)))).hexdigest()
        return f"{self.name} {self.version} {digest[:12]}"

    @property
    def name(self) -> str:
        return Path(self.driver[0]).name

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    def accepts(self, flag: str) -> bool:
        """Whether the compiler that writes the PTX knows this flag."""
        return knows(self._device_driver(), flag)

    def is_device_flag(self, flag: str) -> bool:
        """Whether the flag is nvptx's alone, and so must not reach the host's compiler."""
        return is_device_flag(flag, self.host_driver, self._device_driver())

    def find_libraries(self) -> dict[str, str]:
        """The environment in which a host program finds this compiler's shared libraries."""
        folders = [find_runtime_folder(self.host_driver), os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}

    def find_device_libraries(self, symbol: str) -> list[str]:
        """The `-l` flags of the optional libraries for nvptx that define this symbol."""
        libc = locate(self._device_driver(), "-print-file-name=libc.a")
        definition = text.encode(f" DEF: {symbol}\n")
        archives = sorted(libc.parent.glob("lib*.a")) if libc else []
        optional = [path for path in archives if path.stem not in _ALWAYS_LINKED]
        return [f"-l{path.stem[3:]}" for path in optional if definition in path.read_bytes()]

    def with_device_flags(self, case: Case, flags: Words | list[str]) -> Case:
        """The case, with these flags given last to the compiler that writes the PTX."""
        return replace(case, flags=(*case.flags, *flags))

    def is_wrapped(self, case: Case) -> bool:
        """Whether this is plain C that reaches nvptx only by being wrapped in `declare target`."""
        return False

    @abstractmethod
    def _build(self, case: Case, job: Job) -> Build: ...

    @abstractmethod
    def _commands(self, case: Case, flags: list[str], output: str) -> list[list[str]]: ...

    def _front_end(self, case: Case) -> list[str]:
        """The driver and the flags with which it reads the source."""
        return [*self.driver, "-w", *localise_flags(case, self.origin)]

    def _dump(self, case: Case, job: Job) -> None:
        job.run(*job.plan([*self._front_end(case), "-S", *name_inputs(case)]))

    def _device_driver(self) -> Words:
        return self.driver

    def _programs(self) -> list[Path]:
        path = locate(self.driver, f"-print-prog-name={_COMPILERS_PROPER[self.language]}")
        return [path] if path else []


def _needs_cpp(case: Case) -> bool:
    return not case.suffix.islower() or case.suffix == ".fpp" or "-cpp" in case.flags
