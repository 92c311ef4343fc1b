"""Builds and runs the small programs by which a suite learns what the target can do."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from interestingness.compilers.choice import find_compiler
from interestingness.compilers.compiler import Compiler
from interestingness.compilers.host import native
from interestingness.compilers.sources import localise_flags, write_sources
from interestingness.core import process, scratch, text
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.core.questions import QUESTION_TIMEOUT
from interestingness.judging.evidence import Evidence
from interestingness.judging.lab import Lab

_OUTPUT = "probe.out"
_WRONG_LANGUAGE = re.compile(r".*command.line option .* is valid for .*\n")


@dataclass(frozen=True)
class Harness:
    """How a test is run, beyond what it says itself."""

    cc: str | None = None
    logged_cc: str | None = None
    """The compiler that a log names, which may be gone."""
    board: tuple[str, ...] = ()
    """The flags of the board or multilib.  They come before the test's own, and probes get them too."""
    language: Language | None = None
    """In the place of the one that the suffix implies."""

    def choose_compiler(self, case: Case) -> str | None:
        """The user's; else the log's, if it is still here and can build the case for nvptx."""
        if self.cc or not self.logged_cc:
            return self.cc
        try:
            find_compiler(case, self.logged_cc)
        except UserError:
            return None
        return self.logged_cc

    def find_compiler(self, case: Case) -> Compiler | None:
        try:
            return find_compiler(case, self.choose_compiler(case))
        except UserError:
            return None


@dataclass(frozen=True)
class Compiled:
    messages: str
    """Empty only where the compiler neither failed nor warned."""
    output: str


@lru_cache(maxsize=256)
def compile_probe(probe: Case, harness: Harness) -> Compiled | None:
    """None where no compiler here can tell."""
    toolchain = harness.find_compiler(probe)
    if toolchain is None:
        return None
    messages = ""
    with scratch.folder() as folder:
        write_sources(probe, folder)
        probe = replace(probe, flags=tuple(localise_flags(probe, toolchain.origin)))
        for command in toolchain.commands(probe, _OUTPUT):
            # To a probe, a warning means no; but wrapping draws warnings of its own.
            if not toolchain.is_wrapped(probe):
                command = [word for word in command if word != "-w"]
            finished = process.run(command, folder, QUESTION_TIMEOUT)
            if finished.timed_out:
                return None
            messages += _WRONG_LANGUAGE.sub("", text.decode(finished.errors))
            if not finished.succeeded:
                return Compiled(messages or "it failed", "")
        output = folder / _OUTPUT
        return Compiled(messages, text.read(output) if probe.action == "compile" and output.exists() else "")


@lru_cache(maxsize=256)
def run_probe(probe: Case, harness: Harness) -> bool | None:
    """On the interpreter, so that a test is read in the same way with and without a GPU."""
    with Evidence(replace(probe, action="run"), Lab(harness.find_compiler(probe))) as evidence:
        try:
            outcome = evidence.interpretation.outcome if evidence.is_runnable else None
        except UserError:
            return None
    return outcome.succeeded if outcome else None


def links_on_host(case: Case, harness: Harness) -> bool:
    toolchain = harness.find_compiler(replace(case, action="link"))
    return toolchain is not None and native.links(replace(case, action="link"), toolchain)
