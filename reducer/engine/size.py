"""The one ordering of "smaller".  Every accepted edit lowers it, so a reduction ends."""

import os
import re
from pathlib import Path

from interestingness.compilers.sources import localise_flags
from interestingness.core.case import Case, Language
from interestingness.dejagnu.suite import look_around
from interestingness.ptx.parser import blank_comments

_TOKEN = re.compile(
    r'"(?>(?:\\.|[^"\\\n])*)"|\w+|<<=|>>=|\.\.\.|->|::|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S'
)
_FORTRAN_COMMENT = re.compile(r"!(?!\$).*")
_LINE_DIRECTIVE = re.compile(r"\.(?:loc|file)\b.*")
_INSTRUCTION = re.compile(
    r"(?:^|[;{}:])\s*+(?:@\s*+!?\s*+\S++\s++)?[a-z][\w.:]*(?<!:)(?:[\s%\[{(][^;]*+)?(?=;)"
)

Key = tuple[int, int, int, int, str]


def unit(language: Language) -> str:
    return "instructions" if language is Language.PTX else "tokens"


def size(case: Case) -> int:
    """Instructions of PTX, or tokens of source."""
    if case.language is Language.PTX:
        return len(_INSTRUCTION.findall(_LINE_DIRECTIVE.sub("", blank_comments(case.text))))
    is_fortran = case.language is Language.FORTRAN
    return len(
        _TOKEN.findall(_FORTRAN_COMMENT.sub("", case.text) if is_fortran else blank_comments(case.text))
    )


def size_with_includes(case: Case) -> int:
    """The size of an input: its further sources and its own headers count, as a result must hold them."""
    if case.language is Language.PTX:
        return size(case)
    folder = Path(case.folder)
    sources = [(folder / name, text) for name, text in ((case.name, case.text), *case.extra_sources)]
    flags = localise_flags(case, os.getcwd())
    return size(case.with_text(look_around(sources, folder, flags).text))


def sort_key(case: Case) -> Key:
    """Size, then flags, then visible characters, then length, then the alphabet."""
    text = " ".join((case.text, *case.flags))
    words = text.split()
    return size(case), len(case.flags), sum(map(len, words)), len(text), text
