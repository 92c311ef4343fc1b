"""Writes `_Pragma ("...")` as `#pragma`, which is shorter."""

from collections.abc import Iterator

from interestingness.core.case import Case
from interestingness.source.directives import syntax
from reducer.engine.edit import Change
from reducer.passes.chunks import chunks
from reducer.passes.directives.edits import guarded


@guarded
def spell_as_lines(case: Case) -> Iterator[list[Change]]:
    operators = [each for each in syntax.parse(case) if case.text.startswith("_Pragma", each.start)]
    for run in chunks(operators):
        yield [_as_line(case.text, directive) for directive in run]


def _as_line(text: str, directive: syntax.Directive) -> Change:
    words = text[directive.words[0].start : text.rindex('"', 0, directive.end)].rstrip()
    line = f"#pragma {directive.family} " + words.replace('\\"', '"')
    if text[: directive.start].rpartition("\n")[2].strip():
        line = "\n" + line
    if text[directive.end :].partition("\n")[0].strip():
        line += "\n"
    return Change(directive.start, directive.end, line)
