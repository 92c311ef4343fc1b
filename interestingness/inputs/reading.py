"""Reads a test as DejaGnu would: its `dg-` comments, and what its suite adds."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.core import text as texts
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.dejagnu import bodies, scans, suite, tcl
from interestingness.dejagnu.directives import Directive, find_directives
from interestingness.inputs import library, probes, selectors
from interestingness.inputs.probes import Harness
from interestingness.inputs.targets import Answer, Target, flags_match

_ACTIONS = {"preprocess": "compile", **{name: name for name in ("compile", "assemble", "link", "run")}}
_DEFAULT_LEVELS = ("-O2", "-O0", "-O1", "-O3", "-Os")
_EXPECTS_ERRORS = {"dg-error": 2, "dg-message": 2, "dg-excess-errors": 1, "dg-xfail-if": 1}
"""With the place of each one's selector.  A `dg-message` counts where it expects a `sorry`."""
_EXPECTS_FAILURE = ("dg-xfail-if", "dg-xfail-run-if", "dg-ice")
_REQUIRE = "dg-require-"
_ARGUMENTS = {
    "dg-do": 1,
    "dg-options": 1,
    "dg-additional-options": 1,
    "dg-add-options": 1,
    "dg-additional-sources": 1,
    "dg-set-target-env-var": 2,
    "dg-output": 1,
    "dg-shouldfail": 1,
    "dg-final": 1,
    "dg-skip-if": 2,
    "dg-require-effective-target": 1,
    **dict.fromkeys(_EXPECTS_FAILURE, 1),
}
"""The directives that are honoured, with every `dg-require-*`, and how many words each needs."""
_HOUSEKEEPING = re.compile(r"dg-line|dg-keep-saved-temps|cleanup-[-a-z]+")
"""These neither check nor change anything."""
_LANGUAGES = {
    **dict.fromkeys(("c", "cpp-output"), Language.C),
    **dict.fromkeys(("c++", "c++-cpp-output"), Language.CXX),
    **dict.fromkeys(("f77", "f77-cpp-input", "f95", "f95-cpp-input"), Language.FORTRAN),
}


@dataclass(frozen=True)
class Reading:
    case: Case
    notes: tuple[str, ...] = ()
    """What the test asks for and does not get, a sentence each."""
    exemption: str | None = None
    """Why DejaGnu would report no failure of it on nvptx."""
    excuse: str | None = None
    """What its comments say that would explain why it does not build."""
    known_faults: tuple[str, ...] = ()
    """Patterns that the assembler file should lack, in scans that are expected to fail."""

    def list_all_notes(self) -> tuple[str, ...]:
        """For a test that is tested in spite of its exemption."""
        if self.exemption is None:
            return self.notes
        return (*self.notes, f"DejaGnu would report no failure: {self.exemption}.")


def read_test(case: Case, path: Path, harness: Harness) -> Reading:
    """Fill in what the `dg-` comments and the suite say.  `case.flags` are the user's, and come last."""
    try:
        return _Test(case, Path(os.path.abspath(path)), harness).read()
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def find_named_language(flags: Sequence[str]) -> Language | None:
    """The one that the last `-x` gives."""
    names = [""]
    for flag, following in zip(flags, (*flags[1:], ""), strict=False):
        if flag.startswith("-x"):
            names.append(flag.removeprefix("-x") or following)
    return _LANGUAGES.get(names[-1])


class _Test:
    def __init__(self, case: Case, path: Path, harness: Harness) -> None:
        self.case, self.path, self.harness = case, path, harness
        self.directives = find_directives(case.text)
        self.ignored: list[str] = []
        self.known_faults: list[str] = []
        for directive in self.directives:
            if directive.name in _ARGUMENTS:
                if len(directive.words) < _ARGUMENTS[directive.name]:
                    raise UserError(f"line {directive.line}: {directive.name} has too few arguments")
            elif not directive.name.startswith(_REQUIRE):
                self.ignored.append(directive.name)
        self.target = self._guess_target()

    def read(self) -> Reading:
        case, folder = replace(self.case, language=self.target.language), self.path.parent
        names = [name for words in self._choose("dg-additional-sources") for name in tcl.words(words[0])]
        extras = _read_sources(names, self.path)
        around = suite.look_around([(self.path, case.text), *extras], folder)
        flags = self.target.flags = self._list_flags(around)
        variables = {words[0]: words[1] for words in self._choose("dg-set-target-env-var")}
        if any("\0" in word for word in (*flags, *variables, *variables.values())):
            raise UserError("a dg- comment puts a NUL in a flag or in the environment")
        if any(not name or "=" in name for name in variables):
            raise UserError("dg-set-target-env-var needs a variable's name, then its value")
        case = replace(
            case,
            flags=flags,
            extra_sources=tuple((source.name, text) for source, text in extras),
            environment=tuple(variables.items()),
            output_pattern=self._read_output_pattern(),
            should_fail=self._holds("dg-shouldfail", flags),
            scans=tuple(scan for words in self._choose("dg-final") for scan in self._read_final(words[0])),
        )
        case = replace(case, action=self._find_action() or self._choose_default_action(case, around.text))
        requirements = list(self._check_requirements())
        exemption, excuse = self._find_exemption(requirements), self._find_excuse(requirements)
        return Reading(case, tuple(self._list_notes()), exemption, excuse, tuple(self.known_faults))

    def _guess_target(self) -> Target:
        """Selectors depend on the flags and flags on selectors, so go by the sure flags."""
        case, folder = self.case, self.path.parent
        sure: list[str] = []
        for directive in self._find("dg-options", "dg-additional-options"):
            if len(directive.words) == 1:
                sure = self._add_options(sure, directive)
        sure = [*self.harness.board, *sure, *case.flags]
        text = suite.look_around([(self.path, case.text)], folder).text
        flags = suite.apply_refusals((*suite.supplied_flags(text, case.language, sure, folder), *sure))
        language = find_named_language(flags) or case.language
        actions = [directive.words[0] for directive in self._find("dg-do")]
        action = actions[-1] if actions else suite.default_action(text, language, folder)
        # The user's choice of machine holds for the probes, as a board's does.
        board = (*self.harness.board, *(flag for flag in case.flags if flag.startswith("-m")))
        model = replace(case, flags=flags).model
        return Target(model, language, flags, action, folder, replace(self.harness, board=board))

    def _find(self, *names: str) -> list[Directive]:
        return [directive for directive in self.directives if directive.name in names]

    def _applies(self, directive: Directive) -> Answer:
        selector = directive.words[_ARGUMENTS[directive.name] :]
        return selectors.selects(selector[0], self.target) if selector else True

    def _choose(self, name: str) -> list[list[str]]:
        """The words of each such directive that applies."""
        return [directive.words for directive in self._find(name) if self._applies(directive)]

    def _holds(self, name: str, flags: Sequence[str]) -> bool:
        """For those of the form `NAME COMMENT [SELECTOR [WITH-FLAGS [WITHOUT-FLAGS]]]`."""
        flags = [*flags, *suite.MACRO_FLAGS]
        for directive in self._find(name):
            wanted, unwanted = (*directive.words[2:], "", "")[:2]
            if not flags_match(flags, tcl.words(wanted), tcl.words(unwanted)):
                continue
            if len(directive.words) < 2 or selectors.selects(directive.words[1], self.target):
                return True
        return False

    def _read_output_pattern(self) -> str | None:
        """The pieces make one pattern, so an `xfail` on any of them says that the whole does not match."""
        pieces = self._choose("dg-output")
        pattern = "".join(words[0] for words in pieces)
        tcl.translate(pattern)
        marks = [selector for words in pieces for selector in words[1:2]]
        if not pieces or any(selectors.expects_failure(selector, self.target) for selector in marks):
            return None
        return pattern

    def _add_options(self, flags: list[str], directive: Directive) -> list[str]:
        if directive.name == "dg-add-options":
            return [*flags, *(flag for name in directive.words for flag in self.target.list_options(name))]
        folder = str(self.path.parent)
        added = [flag.replace("$srcdir/$subdir", folder) for flag in tcl.words(directive.words[0])]
        return added if directive.name == "dg-options" else [*flags, *added]

    def _list_flags(self, around: suite.Surroundings) -> tuple[str, ...]:
        folder = self.path.parent
        has_options = bool(self._choose("dg-options"))
        defaults = None if has_options else suite.find_default_flags(folder, self.target.language)
        own = list(defaults or ())
        for directive in self._find("dg-options", "dg-additional-options", "dg-add-options"):
            if directive.name == "dg-add-options" or self._applies(directive):
                own = self._add_options(own, directive)
        asked = [*self.harness.board, *own, *self.case.flags]
        supplied = suite.supplied_flags(around.text, self.case.language, asked, folder)
        supplied += [flag for flag in around.include_flags if flag not in asked]

        def is_skipped(*levels: str) -> bool:
            return self._holds("dg-skip-if", [*levels, *asked])

        if not suite.has_level(asked):
            # A test that is skipped without a level comes from a suite that gives one.
            gets_level = suite.varies_levels(folder) or (is_skipped() and not is_skipped(*_DEFAULT_LEVELS))
            if gets_level or (not has_options and defaults is None):
                allowed = (level for level in _DEFAULT_LEVELS if not is_skipped(level))
                supplied.insert(0, next(allowed, _DEFAULT_LEVELS[0]))
        return suite.apply_refusals([*supplied, *asked])

    def _find_action(self) -> str | None:
        """The last `dg-do` for this target; failing that the last of all, as the user did name this test."""
        given = [directive.words for directive in self._find("dg-do")]
        for action, *_ in given:
            if action not in _ACTIONS:
                raise UserError(f"dg-do {action!r} is none of {', '.join(_ACTIONS)}")
        chosen = self._choose("dg-do") or given
        return _ACTIONS[chosen[-1][0]] if chosen else None

    def _choose_default_action(self, case: Case, text: str) -> str:
        folder = self.path.parent
        action = suite.default_action(text, case.language, folder)
        scans_a_link = any(re.match("scan-(?:offload|ltrans|wpa)-", scans.unwrap(s)[0]) for s in case.scans)
        if action != "run" or not case.scans or scans_a_link or suite.runs_every_test(folder):
            return action
        # A test that is there for its scans often has a main program that was never meant to link.
        is_in_suite = library.find_library(folder) is not None
        return "run" if not is_in_suite and probes.links_on_host(case, self.harness) else "compile"

    def _read_final(self, script: str) -> Iterator[tuple[str, ...]]:
        """The scans in a `dg-final`, without their selectors, that apply and are expected to pass."""
        name, *_ = script.split() or [""]
        if name == bodies.COMMAND:
            yield from self._read_bodies(tcl.words(script)[1:])
            return
        if name != scans.FOR_ONE_TARGET and not name.startswith("scan-"):
            self.ignored += filter(None, [name])
            return
        words = tcl.words(script)
        command = scans.unwrap(words)
        if len(command) < len(words) and not words[1].startswith("nvptx"):
            return
        has_selector = len(command) > 2 and re.match(r"\s*+(?:target|xfail)\s", words[-1])
        selector = words.pop() if has_selector else ""
        if not self._must_pass(selector):
            if words[0] == "scan-assembler-not" and selectors.expects_failure(selector, self.target):
                self.known_faults.append(words[1])
            return
        if not scans.is_known(words):
            self.ignored.append(command[0])
        yield tuple(words)

    def _read_bodies(self, words: Sequence[str]) -> Iterator[tuple[str, ...]]:
        if not 2 <= len(words) <= 5 or not words[0]:
            raise UserError(f"the form is `{bodies.COMMAND} PREFIX TERMINATOR [FLAGS [SELECTOR [PATTERN]]]`")
        prefix, terminator, flags, selector, kept_noise = (*words, "", "", "")[:5]
        given = f" {' '.join(self.target.flags)} "
        if not all(tcl.search(f" {flag} ", given) for flag in tcl.words(flags)) or not self._must_pass(
            selector
        ):
            return
        found = list(bodies.read(self.case.text, prefix, terminator, kept_noise))
        if not found:
            raise UserError(f"{bodies.COMMAND}: no line starts with {prefix!r}")
        yield from (body.words for body, own_selector in found if self._must_pass(own_selector))

    def _must_pass(self, selector: str) -> bool:
        if not selector.strip():
            return True
        applies = selectors.selects(selector, self.target)
        return bool(applies) and selectors.expects_failure(selector, self.target) is False

    def _check_requirements(self) -> Iterator[tuple[str, Answer]]:
        """Up to the first that is not met, since each may cost a probe."""
        for directive in self.directives:
            if directive.name == "dg-require-effective-target":
                name = directive.words[0]
                answer = self.target.has(name) if self._applies(directive) else True
            elif directive.name.startswith(_REQUIRE):
                name = directive.name.removeprefix(_REQUIRE)
                answer = self.target.meets(directive.name, directive.words)
            else:
                continue
            yield name, answer
            if answer is False:
                return

    def _find_exemption(self, requirements: Sequence[tuple[str, Answer]]) -> str | None:
        actions = self._find("dg-do")
        if actions and all(self._applies(directive) is False for directive in actions):
            return "its dg-do is for other targets"
        if unmet := [name for name, answer in requirements if answer is False]:
            return f"it requires {unmet[0]}"
        for name in ("dg-skip-if", *_EXPECTS_FAILURE):
            if self._holds(name, self.target.flags):
                return f"its {name} applies"
        marks = [selector for words in self._choose("dg-do")[-1:] for selector in words[1:2]]
        if any(selectors.expects_failure(selector, self.target) for selector in marks):
            return "its dg-do has an xfail"
        return None

    def _find_excuse(self, requirements: Sequence[tuple[str, Answer]]) -> str | None:
        if doubtful := [name for name, answer in requirements if not answer]:
            return f"it requires {', '.join(doubtful)}"
        expecting = filter(self._expects_errors, self._find(*_EXPECTS_ERRORS))
        return next((f"it has a {directive.name}" for directive in expecting), None)

    def _expects_errors(self, directive: Directive) -> bool:
        if directive.name == "dg-message" and "sorry" not in directive.arguments:
            return False
        try:
            selector = directive.words[_EXPECTS_ERRORS[directive.name] :]
            return not selector or selectors.selects(selector[0], self.target) is not False
        except UserError:
            # Diagnostics are not checked, so a slip in one does not stop the test.
            return True

    def _list_notes(self) -> Iterator[str]:
        if ignored := [name for name in dict.fromkeys(self.ignored) if not _HOUSEKEEPING.fullmatch(name)]:
            yield f"Not checked or applied: {', '.join(ignored)}."
        if unknown := dict.fromkeys(self.target.unknown):
            if self.target.library is None:
                cause = "the test lies outside GCC's suites"
            elif library.find_tclsh() is None:
                cause = "tclsh is not installed"
            else:
                cause = "neither the suite's .exp files nor a probe could tell"
            yield f"Unknown, since {cause}: {', '.join(unknown)}.  What depends on it is left out."


def _read_sources(names: Sequence[str], path: Path) -> list[tuple[Path, str]]:
    sources = [Path(os.path.normpath(path.parent / name)) for name in dict.fromkeys(names)]
    if len({source.name for source in (path, *sources)}) <= len(sources):
        raise UserError("two of its source files have the same name")
    for source in sources:
        if not os.path.isfile(source) or not os.access(source, os.R_OK):
            raise UserError(f"cannot read {source}, which dg-additional-sources names")
    return [(source, texts.read(source)) for source in sources]
