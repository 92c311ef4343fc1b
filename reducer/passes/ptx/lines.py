"""Deletes lines of a module that cannot be parsed, as invalid PTX may be."""

import re
from collections.abc import Iterator

from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.program import load

_LINE = re.compile(r"[^\n]+\n?|\n")
_FRAME = re.compile(r"\s*(?:[{}]\s*$|\.(?:version|target|address_size)\b|// launch:)")


def delete_lines(subject: Subject) -> Iterator[Edit]:
    """First so that the header and the braces stay, then any."""
    program = load(subject.text)
    parsed = {unit.number for unit in program.units}
    for number, span in enumerate(program.spans):
        if number not in parsed:
            lines = list(_LINE.finditer(subject.text, *span))
            for chosen in ([line for line in lines if not _FRAME.match(line[0])], lines):
                for chunk in chunks(chosen, whole=False):
                    yield tuple(Change(*line.span()) for line in chunk)
