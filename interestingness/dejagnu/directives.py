"""Reads a test's `dg-` comments into a `Case`, and writes a `Case` back as a test.

Invariant: loading `with_header(case)` from the case's folder, and stripping it, gives `case` again;
where the suite would add an -O level, the header spells out -O0.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from interestingness import text as texts
from interestingness.case import Case, Language
from interestingness.dejagnu import suite, tcl
from interestingness.dejagnu.targets import Answer, Target
from interestingness.errors import UserError

_OPENING = re.compile(r"\{[ \t]++(dg-[-a-z]++)(?=[ \t])")
_EMPTY_COMMENT = {
    Language.FORTRAN: re.compile(r"^[cC*]\s*+$|!++\s*+$|/\*\s*+\*/"),
    Language.C: re.compile(r"/\*\s*+\*/|//\s*+$"),
}
_ACTIONS = {"preprocess": "compile", **{name: name for name in ("compile", "assemble", "link", "run")}}
_DEFAULT_LEVELS = ("-O2", "-O0", "-O1", "-O3", "-Os")
_ADDED_OPTIONS = {"c99_runtime": ("-std=c99",), "ptx_alias": ("-malias", "-mptx=6.3")}
_EXPECTS_ERRORS = {"dg-error", "dg-excess-errors", "dg-xfail-if"}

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
    **{
        f"dg-require-{name}": 0
        for name in ("alias", "dll", "fork", "ifunc", "profiling", "visibility", "weak")
    },
}
"""The directives that matter here, and how many words each needs.  A selector may follow those."""


@dataclass(frozen=True)
class _Directive:
    name: str
    words: tuple[str, ...]

    def applies(self, target: Target) -> Answer:
        selector = self.words[_ARGUMENTS[self.name] :]
        return target.selects(selector[0]) if selector else True


def apply_directives(case: Case, path: Path) -> Case:
    """Fill in what the `dg-` comments and the suite say.  `case.flags` are the user's, and come last."""
    if case.language is Language.PTX:
        return case
    try:
        return _apply(case, Path(os.path.abspath(path)))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _apply(case: Case, path: Path) -> Case:
    directives = _read(case.text)
    # Selectors depend on the flags and flags on selectors, so go by the sure flags first.
    text = suite.look_around([(path, case.text)], path.parent).text
    sure = [*_options([d for d in directives if len(d.words) == 1], path), *case.flags]
    target = _target(replace(case, flags=(*suite.supplied_flags(text, sure, path.parent), *sure)))
    chosen = [d for d in directives if d.name not in ("dg-do", "dg-skip-if") and d.applies(target)]

    def arguments(name: str) -> list[tuple[str, ...]]:
        return [directive.words for directive in chosen if directive.name == name]

    names = [name for words in arguments("dg-additional-sources") for name in tcl.words(words[0])]
    extras = _read_sources(names, path)
    around = suite.look_around([(path, case.text), *extras], path.parent)
    asked = [*_options(chosen, path), *case.flags]
    supplied = suite.supplied_flags(around.text, asked, path.parent)
    supplied += [flag for flag in around.include_flags if flag not in asked]
    # A test that is skipped without a level comes from a suite that gives one.
    gets_level = suite.varies_levels(path.parent) or (
        _skip(directives, target, asked) and not _skip(directives, target, [*_DEFAULT_LEVELS, *asked])
    )
    if (gets_level or not arguments("dg-options")) and not _has_level(asked):
        allowed = (level for level in _DEFAULT_LEVELS if not _skip(directives, target, [level, *asked]))
        supplied.insert(0, next(allowed, _DEFAULT_LEVELS[0]))
    patterns = [words[0] for words in arguments("dg-output")]
    if patterns:
        tcl.translate("".join(patterns))
    variables = {words[0]: words[1] for words in arguments("dg-set-target-env-var")}
    if any("\0" in word for word in (*asked, *variables, *variables.values())):
        raise UserError("a dg- comment puts a NUL in a flag or in the environment")
    if any(not name or "=" in name for name in variables):
        raise UserError("dg-set-target-env-var needs a variable's name, then its value")
    scans = tuple(scan for words in arguments("dg-final") for scan in _scans(words[0], target))
    action = _action(directives, target) or suite.default_action(
        around.text, case.language, path.parent, scans
    )
    return replace(
        case,
        flags=suite.apply_refusals([*supplied, *asked]),
        action=action,
        extra_sources=tuple((source.name, text) for source, text in extras),
        environment=tuple(variables.items()),
        output_pattern="".join(patterns) if patterns else None,
        should_fail=bool(arguments("dg-shouldfail")),
        scans=scans,
    )


def why_unsupported(case: Case, original: str) -> str | None:
    """Why DejaGnu would not run `case`, whose text was `original`, on nvptx; None if it would."""
    directives, target = _read(original), _target(case)
    actions = [directive.applies(target) for directive in directives if directive.name == "dg-do"]
    if actions and all(answer is False for answer in actions):
        return "its dg-do is for other targets"
    for keyword in _list_requirements(directives, target):
        if target.has(keyword) is False:
            return f"it requires {keyword}"
    return "its dg-skip-if applies" if _skip(directives, target, case.flags) else None


def excuse_failed_build(case: Case) -> str | None:
    """What the test's own comments say that explains why it does not build."""
    target = _target(case)
    if unknown := [each for each in _list_requirements(_read(case.text), target) if not target.has(each)]:
        return f"it requires {', '.join(unknown)}"
    expected = {name for line in case.text.split("\n") for name, _, _ in _spans(line)} & _EXPECTS_ERRORS
    return f"it has a {min(expected)}" if expected else None


def _list_requirements(directives: Sequence[_Directive], target: Target) -> list[str]:
    return [
        directive.words[0] if _ARGUMENTS[directive.name] else directive.name.split("-")[-1]
        for directive in directives
        if directive.name.startswith("dg-require-")
        and (not _ARGUMENTS[directive.name] or directive.applies(target))
    ]


def _spans(line: str) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each directive in a line."""
    position = 0
    while opening := _OPENING.search(line, position):
        position = tcl.closing_brace(line, opening.start()) or line.rfind("}") + 1
        if position <= opening.start():
            return
        yield opening[1], opening.start(), position


def _read(text: str) -> list[_Directive]:
    directives = []
    for number, line in enumerate(text.split("\n"), 1):
        for name, start, end in _spans(line) if "dg-" in line else ():
            if name in _ARGUMENTS:
                try:
                    words = tuple(tcl.words(line[start + 1 : end - 1])[1:])
                except UserError as error:
                    raise UserError(f"line {number}: {name}: {error}") from error
                if len(words) < _ARGUMENTS[name]:
                    raise UserError(f"line {number}: {name} has too few arguments")
                directives.append(_Directive(name, words))
    return directives


def _has_level(flags: Sequence[str]) -> bool:
    return any(flag.startswith("-O") for flag in flags)


def _target(case: Case) -> Target:
    levels = [flag for flag in case.flags if flag.startswith("-O")]
    model = replace(case, flags=suite.apply_refusals(case.flags)).model
    return Target(model, case.language, optimizes=levels[-1:] != ["-O0"])


def _options(directives: Sequence[_Directive], path: Path) -> list[str]:
    flags: list[str] = []
    for directive in directives:
        if directive.name == "dg-options":
            flags = tcl.words(directive.words[0])
        elif directive.name == "dg-additional-options":
            flags += tcl.words(directive.words[0])
        elif directive.name == "dg-add-options":
            flags += _ADDED_OPTIONS.get(directive.words[0], ())
    return [flag.replace("$srcdir/$subdir", str(path.parent)) for flag in flags]


def _action(directives: Sequence[_Directive], target: Target) -> str | None:
    """The last `dg-do` for this target; failing that the last of all, as the user did name this test."""
    given = [directive for directive in directives if directive.name == "dg-do"]
    for directive in given:
        if directive.words[0] not in _ACTIONS:
            raise UserError(f"dg-do {directive.words[0]!r} is none of {', '.join(_ACTIONS)}")
    chosen = [directive for directive in given if directive.applies(target)] or given
    return _ACTIONS[chosen[-1].words[0]] if chosen else None


def _skip(directives: Sequence[_Directive], target: Target, flags: Sequence[str]) -> bool:
    flags = [*flags, "-DACC_DEVICE_TYPE_nvidia=1", "-DACC_MEM_SHARED=0"]

    def any_given(groups: str) -> bool:
        return any(
            group.split() and all(any(fnmatchcase(flag, glob) for flag in flags) for glob in group.split())
            for group in tcl.words(groups)
        )

    for directive in directives:
        if directive.name == "dg-skip-if" and target.selects(directive.words[1]):
            included, excluded = (*directive.words[2:4], *("*", "")[len(directive.words) - 2 :])
            if any_given(included) and not any_given(excluded):
                return True
    return False


def _read_sources(names: Sequence[str], path: Path) -> list[tuple[Path, str]]:
    sources = [Path(os.path.normpath(path.parent / name)) for name in dict.fromkeys(names)]
    if len({source.name for source in (path, *sources)}) <= len(sources):
        raise UserError("two of its source files have the same name")
    for source in sources:
        if not os.path.isfile(source) or not os.access(source, os.R_OK):
            raise UserError(f"cannot read {source}, which dg-additional-sources names")
    return [(source, texts.read(source)) for source in sources]


def _scans(script: str, target: Target) -> Iterator[tuple[str, ...]]:
    """The scan in a `dg-final`, without its selector, if it applies and is expected to pass."""
    if not script.lstrip().startswith("scan-"):
        return
    words = tcl.words(script)
    if len(words) > 2 and re.match(r"\s*+(?:target|xfail)\s", words[-1]):
        selector = words.pop()
        if not target.selects(selector) or target.expects_failure(selector) is not False:
            return
    yield tuple(words)


def strip_directives(case: Case) -> Case:
    """Drop the `dg-` comments; the fields hold what they said."""
    if case.language is Language.PTX or "dg-" not in case.text:
        return case
    empty_comment = _EMPTY_COMMENT.get(case.language, _EMPTY_COMMENT[Language.C])
    lines: list[str] = []
    for line in case.text.split("\n"):
        spans = list(_spans(line))
        for _, start, end in reversed(spans):
            line = line[:start] + line[end:]
        if spans:
            line = empty_comment.sub(" ", line).rstrip()
        ends_a_macro = lines and lines[-1].rstrip().endswith("\\")
        if line or not spans or ends_a_macro:
            lines.append(line)
    return case.with_text("\n".join(lines))


def with_header(case: Case, expected_output: bytes | None = None) -> str:
    """The text as a DejaGnu test.  Given `expected_output`, the test checks for just that."""
    if case.language is Language.PTX:
        return case.text
    text = strip_directives(case).text
    everything = "\n".join((text, *(source for _, source in case.extra_sources)))
    unwanted = suite.supplied_flags(everything, case.flags, Path(case.folder))
    refusals = [suite.REFUSALS[flag] for flag in unwanted]
    level = ["-O0"] * (suite.varies_levels(Path(case.folder)) and not _has_level(case.flags))
    lines = [f"dg-do {case.action}", f"dg-options {tcl.quote(tcl.join((*level, *case.flags, *refusals)))}"]
    if case.extra_sources:
        names = tuple(name for name, _ in case.extra_sources)
        lines.append(f"dg-additional-sources {tcl.quote(tcl.join(names))}")
    lines += [f"dg-set-target-env-var {tcl.join((n,))} {tcl.quote(value)}" for n, value in case.environment]
    if case.should_fail:
        lines.append('dg-shouldfail ""')
    pattern = case.output_pattern if expected_output is None else _pattern_of(expected_output)
    if pattern is not None:
        lines.append(f"dg-output {tcl.quote(pattern)}")
    lines += [f"dg-final {{ {describe_scan(scan)} }}" for scan in case.scans]
    # A `!` in the first column is a comment in fixed form too.
    style = {Language.C: "/* {{ {} }} */\n", Language.CXX: "// {{ {} }}\n", Language.FORTRAN: "! {{ {} }}\n"}
    return "".join(map(style[case.language].format, lines)) + text


def describe_scan(scan: tuple[str, ...]) -> str:
    """A scan as it is written in a test."""
    return " ".join(
        tcl.join((word,)) if index == 0 or word.isdecimal() else tcl.quote(word)
        for index, word in enumerate(scan)
    )


def _pattern_of(output: bytes) -> str:
    """DejaGnu reads a program through a terminal, which may turn each newline into two characters."""
    lines = texts.decode(output).rstrip("\r\n").split("\n")
    return "^" + r"\r*\n".join(tcl.escape(line.rstrip("\r")) for line in lines) + r"\s*$"
