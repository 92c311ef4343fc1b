"""What all kinds of GCC have in common."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from interestingness.compilers.build import Build, Failed
from interestingness.compilers.compiler import Caution, Meaning, Words
from interestingness.compilers.gcc.driver import Job, Step, find_runtime_folder, is_device_flag, knows
from interestingness.compilers.sources import localise_flags, name_inputs, write_sources
from interestingness.core import scratch, text
from interestingness.core.case import Case, Language, Model
from interestingness.core.errors import UserError
from interestingness.core.questions import QUESTION_TIMEOUT, ask, locate
from interestingness.source import variants

OUTPUT = "a.out"
NO_VERIFY = "-Wa,--no-verify"
"""Keeps nvptx-none-as from running whichever ptxas is on PATH: the PTX is judged later."""

_COMPILERS_PROPER = {Language.C: "cc1", Language.CXX: "cc1plus", Language.FORTRAN: "f951"}
_ALWAYS_LINKED = ("libc", "libg", "libgcc", "libgomp")
"""Where naming one of these helps, the driver has put them in the wrong order."""
_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
_DEVICE_FLAGS = (
    "-mno-optimize",
    "-minit-regs=0",
    "-minit-regs=3",
    "-march=sm_53",
    "-march=sm_80",
    "-mptx=7.0",
)
_GENERAL_FLAGS = ("--param=logical-op-non-short-circuit=0", "-fwrapv", "-fno-strict-aliasing")
_FAST_MATH = {"-Ofast", "-ffast-math", "-funsafe-math-optimizations", "-fassociative-math"} | {
    "-freciprocal-math",
    "-ffinite-math-only",
    "-fno-signed-zeros",
    "-fcx-limited-range",
}
_EXACT_MATH = (
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-fno-associative-math",
    "-fno-reciprocal-math",
    "-fno-finite-math-only",
    "-fsigned-zeros",
    "-fno-cx-limited-range",
)
_TRAPS = (
    "-fsanitize=undefined",
    "-fno-sanitize=shift-base,vptr,object-size",
    "-fsanitize-undefined-trap-on-error",
)
_DUMP = re.compile(r".*\.(\d+[tirl]\.[\w.+-]+|s|su|ci)")


@dataclass(frozen=True)
class Toolchain(ABC):
    """A GCC for one language, as a `Compiler`."""

    driver: Words
    language: Language
    version: str
    host_driver: Words
    origin: str

    reads_with_host: ClassVar[bool] = True

    def build(self, case: Case, folder: Path, timeout: float) -> Build:
        job = Job(folder, timeout)
        write_sources(case, folder)
        try:
            build = self._build(case, job)
        except Failed as failure:
            build = Build(failure.status, failure.signature)
        return replace(build, log=job.log, seconds=job.seconds)

    def commands(self, case: Case, output: str) -> list[list[str]]:
        return self._commands(case, list(case.flags), output)

    def dumps(self, case: Case, folder: Path, timeout: float) -> dict[str, str]:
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
        return is_device_flag(flag, self.host_driver, self._device_driver())

    def find_libraries(self) -> dict[str, str]:
        folders = [find_runtime_folder(self.host_driver), os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}

    def find_device_libraries(self, symbol: str) -> list[str]:
        libc = locate(self._device_driver(), "-print-file-name=libc.a")
        definition = text.encode(f" DEF: {symbol}\n")
        archives = sorted(libc.parent.glob("lib*.a")) if libc else []
        optional = [path for path in archives if path.stem not in _ALWAYS_LINKED]
        return [f"-l{path.stem[3:]}" for path in optional if definition in path.read_bytes()]

    def with_device_flags(self, case: Case, flags: Sequence[str]) -> Case:
        return replace(case, flags=(*case.flags, *flags))

    def without_optimisation(self, case: Case) -> Case:
        case = replace(case, flags=(*case.flags, "-O0"))
        return self.with_device_flags(case, ["-minit-regs=0"]) if self.accepts("-minit-regs=0") else case

    def with_traps(self, case: Case) -> Case:
        return self.with_device_flags(replace(case, flags=(*case.flags, *_TRAPS)), _TRAPS)

    def list_cautions(self, case: Case) -> list[Caution]:
        def add(meaning: Meaning, *flags: str) -> Caution:
            return Caution(flags[0], replace(case, flags=(*case.flags, *flags)), meaning)

        cautions = []
        if _FAST_MATH.intersection(case.flags):
            cautions.append(add(Meaning.FREE_CHOICE, *_EXACT_MATH, "-ffp-contract=off"))
        if _find_level(case) == "-O0":
            return cautions
        no_analysis = add(Meaning.DOUBT, "-fno-tree-pta")
        is_fortran = case.language is Language.FORTRAN
        no_overlap = "dummy arguments that may overlap" if is_fortran else "no `restrict`"
        return [
            *cautions,
            add(Meaning.FREE_CHOICE, "-ffp-contract=off"),
            add(Meaning.BROKEN_RULE, "-fno-strict-aliasing"),
            Caution(no_overlap, variants.without_restrict(case), Meaning.BROKEN_RULE, no_analysis.case),
            # UBSan has seen no overflow, if the host could run the program.
            add(Meaning.DOUBT, "-fwrapv", "-fwrapv-pointer"),
            # These two forget what the program promised about its pointers' objects and alignment.
            no_analysis,
            add(Meaning.DOUBT, "-fno-tree-bit-ccp"),
            add(Meaning.DOUBT, "-fno-frontend-optimize" if is_fortran else "-fno-builtin"),
            add(Meaning.DOUBT, "-fstack-reuse=none"),
        ]

    def list_experiments(self, case: Case) -> list[tuple[str, str, bool]]:
        levels = [level for level in _LEVELS if level != _find_level(case)]
        return [
            *((f"GCC {level}", level, False) for level in levels),
            *((flag, flag, True) for flag in _DEVICE_FLAGS if flag not in case.flags and self.accepts(flag)),
            *((flag, flag, False) for flag in _GENERAL_FLAGS if flag not in case.flags),
        ]

    def writes_ptx(self, case: Case) -> bool:
        return case.model is Model.PLAIN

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


def _find_level(case: Case) -> str:
    level = next((flag for flag in reversed(case.flags) if flag.startswith("-O")), "-O0")
    return "-O1" if level == "-O" else level


def _needs_cpp(case: Case) -> bool:
    return not case.suffix.islower() or case.suffix == ".fpp" or "-cpp" in case.flags
