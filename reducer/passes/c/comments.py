"""Delete comments."""

from collections.abc import Iterator

from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.render import erasure, joined
from reducer.passes.chunks import chunks


def delete_comments(subject: Subject) -> Iterator[Edit]:
    text = subject.text
    for run in chunks(analyse(subject).comments):
        yield joined(text, (erasure(text, comment.start, comment.end) for comment in run))
