"""Asks a GCC driver what it would run, once, and runs that for each candidate without it."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc.diagnostics import explain
from interestingness.compilers.sources import part_namesakes
from interestingness.core import process, text
from interestingness.core.questions import ask, locate

REQUIREMENTS_VARIABLE, REQUIREMENTS = "GCC_OFFLOAD_OMP_REQUIRES_FILE", "requirements.bin"
"""Since GCC 13, the offload compiler must be told where to note a program's `omp requires`."""
_SETTING = re.compile(r"(COLLECT_\w+|OFFLOAD_\w+|COMPILER_PATH|LIBRARY_PATH)=(.*)")


@dataclass(frozen=True)
class Step:
    words: Words
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def program(self) -> str:
        return Path(self.words[0]).name

    @property
    def output(self) -> str:
        return self.words[self.words.index("-o") + 1]

    @property
    def links(self) -> bool:
        return self.program == "collect2" or self.program.endswith("ld")


@dataclass
class Job:
    """The steps of one build: they share a folder, a log and a time limit."""

    folder: Path
    timeout: float
    log: str = ""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def run(self, *steps: Step) -> None:
        """Raises `Failed` at the first step that fails."""
        for step in steps:
            left = self.timeout - self.seconds
            environment = {REQUIREMENTS_VARIABLE: REQUIREMENTS, **dict(step.environment)}
            finished = process.run(step.words, self.folder, left, environment=environment)
            self.log += text.decode(finished.errors)
            if not finished.succeeded:
                raise explain(finished, step.program)

    def read(self, name: str) -> str:
        return text.decode((self.folder / name).read_bytes())

    def plan(self, command: Sequence[str]) -> tuple[Step, ...]:
        """The programs behind a driver's command, or the command itself where they cannot be replayed."""
        return plan(tuple(command)) or (self.keep_temporaries(command),)

    def keep_temporaries(self, command: Sequence[str]) -> Step:
        return Step((*part_namesakes(command, self.folder), "-save-temps"))


def knows(driver: Words, flag: str) -> bool:
    """Whether the driver takes this flag.  It needs no compiler proper behind it to say so."""
    return ask(*driver, flag, "-###", "-S", "-xc", "-").succeeded


def is_device_flag(flag: str, host: Words, device: Words) -> bool:
    """Whether only the nvptx back end knows this flag.  A host's driver passes any `-march=` on unseen."""
    if not flag.startswith("-m") or not knows(device, flag):
        return False
    return not ask(*host, flag, "-fsyntax-only", "-xc", os.devnull).succeeded


@cache
def find_runtime_folder(driver: Words) -> str | None:
    """Where a compiler that is not the system's keeps libgomp and its other shared libraries."""
    library = locate(driver, "-print-file-name=libgomp.so")
    is_own = library and not str(library).startswith(("/usr/lib", "/lib"))
    return str(library.parent) if library and is_own else None


@lru_cache(maxsize=256)
def plan(command: Words) -> tuple[Step, ...]:
    """What the driver would run, with temporary files in the current folder; nothing if it objects."""
    finished = ask(*command, "-###")
    printed = text.decode(finished.errors)
    steps = read_steps(printed)
    # Response files and pipes exist only while the driver runs.
    replayable = not any(word == "|" or word.startswith("@") for step in steps for word in step.words)
    objects = not finished.succeeded or re.search(r"^\S+: (fatal )?error: ", printed, re.M)
    return steps if replayable and not objects and "-fcompare-debug" not in printed else ()


def read_steps(printed: str) -> tuple[Step, ...]:
    """Parse the output of `-###`."""
    steps, environment = [], {}
    for line in printed.split("\n"):
        if setting := _SETTING.fullmatch(line):
            environment[setting[1]] = setting[2]
        elif line.startswith(" "):
            # The driver escapes a dollar sign within quotes, which shlex would keep escaped.
            words = shlex.split(re.sub(r"\\(.)", lambda m: "$" if m[1] == "$" else m[0], line))
            steps.append(Step(tuple(words), tuple(environment.items())))
    return tuple(steps)
