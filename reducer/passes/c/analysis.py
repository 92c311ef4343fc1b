"""Parses the text once for all the C passes."""

import functools

from interestingness.source.c.program import Program
from reducer.engine.edit import Subject

_analyse = functools.lru_cache(maxsize=2)(Program)


def analyse(subject: Subject) -> Program:
    return _analyse(subject.text, subject.case.language, subject.runs)
