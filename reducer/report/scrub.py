"""Takes the user's home path, user name and host name out of paths and host fields, and nothing else.

A name counts only inside a path, or where the text says that it is a host or a login.  In a program,
only strings and comments are looked at, so a variable that is called like the user stays.
"""

import contextlib
import getpass
import os
import pwd
import re
import shlex
import socket
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from interestingness.core.case import Case, Language
from reducer.report.includes import has_local_includes, without_include_flags

_PATH = re.compile(r"""(?:(?<![\w./~)\]])(?:-[A-Za-z]+|\.{1,2}|~[\w.-]*)?)/[^\s"'`:;,()<>|\\]+""")
_SYSTEM_PATH = re.compile(r"(?:-[A-Za-z]+)?(?:/usr)?/(?:s?bin|lib\w*|include|share)/")
_BUILDERS_FIELD = re.compile(r"--with-(?:pkgversion|bugurl)=(?:'[^'\n]*'|\S*)|(?<=^gcc version ).*", re.M)
_C_PROSE = re.compile(
    r"^[ \t]*\#[ \t]*include[ \t]*<[^>\n]*>|"
    r""""(?>(?:\\.|[^"\\\n])*)"|'(?:\\.|[^'\\\n])'|//[^\n]*|/\*.*?\*/""",
    re.S | re.M,
)
_FORTRAN_PROSE = re.compile(r""""[^"\n]*"|'[^'\n]*'|!(?!\$).*""")
_FIXED_FORM_PROSE = re.compile(rf"^[cC*](?!\$).*|{_FORTRAN_PROSE.pattern}", re.M)
_BYTES = re.compile(r"\b\d{1,3}(?:(?:\s*+,\s*+|\s++\.b8\s++)\d{1,3}\b){3,}")


def scrub_case(case: Case, preprocess: Callable[[Case], str] | None = None) -> Case:
    """The case without private names.  `preprocess` frees it of the user's own headers and their paths."""
    if preprocess and has_local_includes(case) and not case.extra_sources:
        expanded = without_include_flags(case.with_text(preprocess(case)))
        # Fortran's own `include` outlives the preprocessor.
        if case.language is not Language.FORTRAN or not re.search(
            r"^\s*include\b", expanded.text, re.I | re.M
        ):
            case = expanded
    return replace(
        case,
        text=scrub_program(case.text, case.name, case.language),
        extra_sources=tuple(
            (name, scrub_program(text, name, case.language)) for name, text in case.extra_sources
        ),
        environment=tuple((name, scrub_text(value)) for name, value in case.environment),
        flags=tuple(scrub_text(flag) if flag.startswith("-D") else flag for flag in case.flags),
    )


def scrub_program(text: str, name: str, language: Language) -> str:
    if language is Language.FORTRAN:
        is_fixed = Path(name).suffix.lower() in (".f", ".for", ".ftn", ".fpp", ".f77")
        prose = _FIXED_FORM_PROSE if is_fixed else _FORTRAN_PROSE
    else:
        prose = _C_PROSE
    text = prose.sub(lambda found: _scrub_prose(found[0]), text)
    return _BYTES.sub(lambda found: _scrub_bytes(found[0]), text) if language is Language.PTX else text


def scrub_text(text: str) -> str:
    """For what tools print: `gcc -v`, messages, commands."""
    text = _home().sub("~", text)
    text = _PATH.sub(lambda found: _rename_path(found[0], lambda _, role: role), text)
    text = _BUILDERS_FIELD.sub(lambda found: _rename(found[0], lambda _, role: role), text)
    user, host = _any_of(_users()), _any_of(_hosts())
    text = re.sub(rf"(?<![\w.-]){user}(?=@\w)", "user", text)
    text = re.sub(rf"(?<=\w@){host}(?![\w-])|(?<![\w.-]){host}(?=:/(?!/))", "host", text)
    return re.sub(rf"(?i:\b(host(?:name)?\b[ \t]*[:=]?[ \t]*)){host}(?![\w-])", r"\1host", text)


def quote_for_shell(word: str) -> str:
    """Quote a word so that private parts of its paths are looked up when the script runs."""
    lookups = {"home": '"$HOME"', "user": '"$(id -un)"', "host": '"$(uname -n)"'}
    here = {"user": _users()[:1], "host": _hosts()[:1]}

    def mark(name: str, role: str) -> str:
        return f"\0{role}\0" if name in here[role] else role

    marked = _home().sub("\0home\0", word)
    pieces = _PATH.sub(lambda found: _rename_path(found[0], mark), marked).split("\0")
    quoted = [lookups[piece] if at % 2 else piece and shlex.quote(piece) for at, piece in enumerate(pieces)]
    return "".join(quoted) or "''"


def holds_home_path(text: str) -> bool:
    return bool(re.search(rf"{_home().pattern}/[\w.]", text))


def _scrub_prose(text: str) -> str:
    """The marks of a comment are no path."""
    if text.startswith("/*"):
        return f"/*{scrub_text(text[2:-2])}*/"
    return "//" + scrub_text(text[2:]) if text.startswith("//") else scrub_text(text)


def _scrub_bytes(numbers: str) -> str:
    """PTX spells strings as lists of bytes.  Their length must stay, so private names are overwritten."""
    values = [int(number) for number in re.findall(r"\b\d+", numbers)]
    text = "".join(map(chr, values))
    hidden = _home().sub(lambda found: "/" + "x" * (len(found[0]) - 1), text)
    hidden = _PATH.sub(lambda found: _rename_path(found[0], lambda name, _: "x" * len(name)), hidden)
    if hidden == text:
        return numbers
    replacements = iter(hidden)
    return re.sub(r"\b\d+", lambda _: str(ord(next(replacements))), numbers)


def _rename_path(path: str, rename: Callable[[str, str], str]) -> str:
    """A user who is called `gcc` has no part in /usr/lib/gcc."""
    return path if _SYSTEM_PATH.match(path) else _rename(path, rename)


def _rename(text: str, rename: Callable[[str, str], str]) -> str:
    names = rf"(?<![^\W_])(?:(?P<host>{_any_of(_hosts())})|(?P<user>{_any_of(_users())}))(?![^\W_])"
    return re.sub(names, lambda found: rename(found[0], str(found.lastgroup)), text)


def _any_of(names: list[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True))) or '(?!)'})"


def _home() -> re.Pattern[str]:
    home = os.path.expanduser("~")
    homes = [path.rstrip("/") for path in (home, os.path.realpath(home)) if path.strip("/~")]
    return re.compile(rf"(?:(?<![\w./)\]])|(?<=//)|(?<=-[A-Z])|(?<=system)){_any_of(homes)}(?![\w-]|\.\w)")


def _users() -> list[str]:
    names = []
    # A container may run under a number that has no name.
    with contextlib.suppress(KeyError, OSError):
        names.append(getpass.getuser())
        names.append(pwd.getpwuid(os.getuid()).pw_name)
    return names


def _hosts() -> list[str]:
    name = socket.gethostname()
    return [each for each in (name, name.partition(".")[0]) if each and each != "localhost"]
