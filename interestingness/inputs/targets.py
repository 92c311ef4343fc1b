"""What the target can do: the keywords of selectors, `dg-require-*` and `dg-add-options`.

The answer comes from our own premises, else from the suite's library and its probes, else from `assumed`.
"""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case, Language, Model
from interestingness.dejagnu import tcl
from interestingness.inputs import assumed, library, probes
from interestingness.inputs.library import Library, Question
from interestingness.inputs.probes import Harness

Answer = bool | None
"""None where nothing here can tell."""

_TOOLS = {Language.C: "gcc", Language.CXX: "g++", Language.FORTRAN: "gfortran"}
_PROBE_LANGUAGES = {".c": Language.C, ".cc": Language.CXX, ".f90": Language.FORTRAN}
_PROBE_ACTIONS = {"assembly": "compile", "object": "assemble", "executable": "link"}
_NEWER_FLAG = "-Wno-complain-wrong-lang"
"""The library gives it to every probe, and older compilers complain of it beside any other message."""

_answers: dict[object, str | None] = {}
"""By library and question, and by the test's flags only where the answer rests on them."""


@dataclass
class Target:
    """nvptx-none for a plain test; for an offloading test, this host with an nvptx accelerator."""

    model: Model
    language: Language
    flags: tuple[str, ...]
    action: str
    folder: Path
    harness: Harness
    unknown: list[str] = field(default_factory=list)
    """All that was asked and could not be answered."""

    @property
    def triplet(self) -> str:
        return "nvptx-unknown-none" if self.model is Model.PLAIN else f"{platform.machine()}-pc-linux-gnu"

    @cached_property
    def library(self) -> Library | None:
        if found := library.find_library(self.folder):
            return found
        toolchain = self.harness.find_compiler(self.make_probe("probe.c", "", "compile"))
        return library.find_library_of_compiler(toolchain.driver[0]) if toolchain else None

    def has(self, keyword: str) -> Answer:
        levels = [flag for flag in self.flags if flag.startswith("-O")]
        given = {**self._list_premises(), "__OPTIMIZE__": levels[-1:] != ["-O0"]}
        if keyword in given:
            return given[keyword]
        return self._decide(keyword, keyword, "is-effective-target", keyword)

    def meets(self, directive: str, words: Sequence[str]) -> Answer:
        """For a `dg-require-NAME` other than `dg-require-effective-target`."""
        return self._decide(
            directive, directive.removeprefix("dg-require-"), "is-supported", directive, *words
        )

    def list_options(self, feature: str) -> list[str]:
        """What `dg-add-options` adds."""
        options = self._ask(f"add_options_for_{feature}", "")
        if options is None:
            self.unknown.append(f"dg-add-options {feature}")
        return tcl.words(options or "")

    def _list_premises(self) -> dict[str, bool]:
        """What we choose ourselves: the language, and one nvptx accelerator with memory of its own."""
        offloads = self.model is not Model.PLAIN
        with_nvptx = """offload_nvptx offload_target_any offload_target_nvptx offload_device
            offload_device_nvptx offload_device_nonshared_as openacc_nvidia_accel_present"""
        with_another = """offload_target_amdgcn offload_device_gcn offload_device_shared_as
            openacc_host_selected openacc_radeon_accel_present openacc_radeon_accel_selected"""
        return {
            "c": self.language is Language.C,
            "c++": self.language is Language.CXX,
            "native": offloads,
            "openacc_nvidia_accel_selected": self.model is Model.OPENACC,
            **dict.fromkeys(with_nvptx.split(), offloads),
            **dict.fromkeys(with_another.split(), False),
        }

    def _decide(self, name: str, keyword: str, *question: str) -> Answer:
        said = self._ask(*question)
        answer = self._assume(keyword) if said is None else said.lower() not in ("", "0", "false")
        if answer is None:
            self.unknown.append(name)
        return answer

    def _assume(self, keyword: str) -> Answer:
        if keyword in assumed.EVERYWHERE:
            return True
        if keyword in assumed.NOWHERE:
            return False
        if keyword in assumed.ONLY_WITH_A_HOST:
            return self.model is not Model.PLAIN
        if self.model is Model.PLAIN and assumed.NOT_ON_NVPTX.fullmatch(keyword):
            return False
        if keyword in assumed.PROGRAMS:
            compiled = self.compile(self.make_probe("probe.c", assumed.PROGRAMS[keyword], "link"))
            return not compiled.messages if compiled else None
        return None

    def _ask(self, *words: str) -> str | None:
        if self.library is None:
            return None
        premises = tuple(self._list_premises().items())
        question = Question(words, self.triplet, _TOOLS[self.language], self.action, premises)
        key = self.library, question, self.model, self.harness
        for known in (key, (key, self.flags)):
            if known in _answers:
                return _answers[known]
        server = _Server(self)
        answer = library.ask(self.library, question, server.serve)
        _answers[(key, self.flags) if server.gave_flags else key] = answer
        return answer

    def make_probe(self, name: str, source: str, action: str, flags: Sequence[str] = ()) -> Case:
        offloading = () if self.model is Model.PLAIN else (f"-f{self.model}",)
        language = _PROBE_LANGUAGES[Path(name).suffix]
        return Case(name, source, language, (*self.harness.board, *offloading, *flags), action=action)

    def compile(self, probe: Case) -> probes.Compiled | None:
        """None where even an empty program draws messages, as with a board's flag that the compiler lacks."""
        compiled = probes.compile_probe(probe, self.harness)
        if compiled and compiled.messages:
            empty = self.make_probe("probe.c", "int main (void) { return 0; }\n", probe.action)
            control = probes.compile_probe(empty, self.harness)
            return compiled if control and not control.messages else None
        return compiled


@dataclass
class _Server:
    """Serves a library's requests during one question."""

    target: Target
    gave_flags: bool = False
    last_probe: Case | None = None

    def serve(self, request: Sequence[str], folder: Path) -> str | None:
        kind, *words = request
        if kind == "compile" and len(words) == 4:
            return self._compile(folder, *words)
        if kind == "run" and self.last_probe:
            passes = probes.run_probe(self.last_probe, self.target.harness)
            return {True: "pass", False: "fail", None: None}[passes]
        self.gave_flags = True
        if kind == "flags-match" and len(words) == 2:
            return str(int(flags_match(self.target.flags, *map(tcl.words, words))))
        return tcl.join(self.target.flags) if kind == "flags" else None

    def _compile(self, folder: Path, source: str, output: str, kind: str, options: str) -> str | None:
        """The compiler's messages.  Its output is left in `folder`."""
        flags = [flag for flag in tcl.words(options) if flag != _NEWER_FLAG]
        path = folder / Path(source).name
        if kind == "none":
            # The driver alone is asked, as with -v.
            probe = self.target.make_probe("probe.c", "", "compile", flags)
        elif kind in _PROBE_ACTIONS and path.suffix in _PROBE_LANGUAGES and os.path.isfile(path):
            probe = self.target.make_probe(path.name, text.read(path), _PROBE_ACTIONS[kind], flags)
        else:
            return None
        self.last_probe = probe
        compiled = self.target.compile(probe)
        if compiled and Path(output).stem.strip("."):
            text.write(folder / Path(output).name, compiled.output)
        return compiled.messages if compiled else None


def flags_match(flags: Sequence[str], wanted: Sequence[str], unwanted: Sequence[str]) -> bool:
    """Whether `flags` hold all the globs of a group in `wanted`, and not all those of one in `unwanted`."""

    def holds(group: str) -> bool:
        globs = group.split()
        return bool(globs) and all(glob == "*" or any(fnmatchcase(f, glob) for f in flags) for glob in globs)

    return any(map(holds, wanted or ("*",))) and not any(map(holds, unwanted))
