"""Fills the templates.  Each filter puts users' text into one language, where it stays text."""

import textwrap
from collections.abc import Iterable
from functools import cache

import jinja2

from interestingness.core import text
from reducer.report.scrub import quote_for_shell, scrub_text

WIDTH = 78
_C_ESCAPES = {ord("\n"): r"\n", ord("\t"): r"\t", ord('"'): r"\"", ord("\\"): r"\\", ord("?"): r"\?"}


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


def one_line(words: str) -> str:
    return " ".join(scrub_text(words).split())


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c_comment=_c_comment,
        c_list=_c_list,
        c_string=_c_string,
        one_line=one_line,
        sh=quote_for_shell,
        fold=_fold,
    )
    return environment


def _fold(words: str, first: str = "", rest: str | None = None) -> str:
    return textwrap.fill(
        " ".join(words.split()),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _c_comment(words: str) -> str:
    return one_line(words).replace("*/", "* /").replace("/*", "/ *")


def _c_string(words: str) -> str:
    spelt = (
        _C_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(words)
    )
    return f'"{"".join(spelt)}"'


def _c_list(values: Iterable[int]) -> str:
    spelt = ", ".join(str(value) if value < 10 else hex(value) for value in values)
    return f"{{ {spelt} }}" if len(spelt) < 50 else f"{{\n{_fold(spelt, '  ')}\n}}"
