"""Deletes modules of a linked image."""

from collections.abc import Iterator

from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.program import load


def delete_modules(subject: Subject) -> Iterator[Edit]:
    text, spans = subject.text, load(subject.text).spans
    if "\0" in text:
        for start, end in spans:
            yield Change(0, start), Change(end, len(text))
        for chunk in chunks(spans, whole=False) if len(spans) > 2 else ():
            yield (Change(chunk[0][0], min(chunk[-1][1] + 1, len(text))),)
