"""Smaller settings for the same program: fewer flags, ignored directives, variables, scans and files."""

import re
from collections.abc import Iterator
from dataclasses import replace

from interestingness.compilers.sources import is_linked
from interestingness.core.case import Case, Language, Model
from interestingness.dejagnu.suite import has_main_program
from interestingness.source.directives.ignored import find_ignored
from interestingness.source.directives.syntax import Directive
from reducer.engine.edit import Change, apply

_DEFINING = re.compile(r"-fopenacc|-fopenmp|-x.*")
"""Without these it would be another kind of test, or in another language."""
_WITH_ARGUMENT = ("-I", "-D", "-U", "-L", "-l", "-B", "-x", "-include", "-isystem", "-idirafter", "--param")
_LINK_ANYWAY = "-Wl,--no-as-needed,--defsym=main=0"
"""The offload tables need libgomp even where the program does not call it."""


def list_simpler(case: Case) -> Iterator[Case]:
    """Each with one thing fewer, but the first, which lack all repeated flags and all that seldom matter."""
    groups = _group(case.flags)
    if len(distinct := list(dict.fromkeys(reversed(groups)))) < len(groups):
        yield replace(case, flags=tuple(flag for group in reversed(distinct) for flag in group))
    droppable = [group for group in groups if not _DEFINING.fullmatch(group[0])]
    unlikely = [group for group in droppable if group[0].startswith(("-W", "-w", "-g", "-D", "-I", "-fdiag"))]
    for dropped in ([unlikely] if len(unlikely) > 1 else []) + [[group] for group in droppable]:
        yield replace(case, flags=tuple(flag for group in groups if group not in dropped for flag in group))
    if ignored := find_ignored(case):
        yield case.with_text(apply(case.text, [_delete_lines(case.text, each) for each in ignored]))
    for variable in case.environment:
        yield replace(case, environment=tuple(each for each in case.environment if each != variable))
    if case.scans:
        yield replace(case, scans=())
    for name, text in case.extra_sources:
        without = replace(case, extra_sources=tuple(each for each in case.extra_sources if each[0] != name))
        yield without
        if name.endswith(case.suffix):
            # A Fortran module must come before its use; a C definition need not.
            yield without.with_text(text + case.text)
            if case.language is not Language.FORTRAN:
                yield without.with_text(case.text + text)


def list_shorter_actions(case: Case, needs_assembler: bool) -> Iterator[Case]:
    """The test with a `dg-do` that stops earlier, the earliest first."""
    if not is_linked(case):
        return
    if not case.extra_sources:
        yield without_run(case, "assemble" if needs_assembler else "compile")
    texts = (case.text, *(text for _, text in case.extra_sources))
    if _LINK_ANYWAY in case.flags or any(has_main_program(text, case.language) for text in texts):
        yield without_run(case, "link")
    elif case.model is not Model.PLAIN:
        # The offload compiler runs only when linking.
        yield replace(without_run(case, "link"), flags=(*case.flags, _LINK_ANYWAY))


def without_run(case: Case, action: str) -> Case:
    return replace(case, action=action, output_pattern=None, should_fail=False, environment=())


def _delete_lines(text: str, directive: Directive) -> Change:
    start = text.rfind("\n", 0, directive.start) + 1
    return Change(start, text.find("\n", directive.end) + 1 or len(text), "")


def _group(flags: tuple[str, ...]) -> list[tuple[str, ...]]:
    words = iter(flags)
    return [(word, next(words, "")) if word in _WITH_ARGUMENT else (word,) for word in words]
