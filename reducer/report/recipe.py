"""Stock build commands as shell text, for the script and for the report."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from interestingness.compilers.compiler import Compiler
from interestingness.compilers.sources import localise_flags
from interestingness.core import text
from interestingness.core.case import Case
from reducer.report.includes import has_local_includes
from reducer.report.scrub import quote_for_shell

_PRINTF_ESCAPES = {ord("\n"): r"\n", ord("\t"): r"\t", ord("\\"): r"\\", ord("%"): "%%", ord("'"): r"\047"}


def list_commands(case: Case, toolchain: Compiler, output: str) -> list[list[str]]:
    if has_local_includes(case):
        case = replace(case, flags=tuple(localise_flags(case, toolchain.origin)))
    return toolchain.commands(case, output)


def name_compilers(commands: list[list[str]]) -> dict[str, str]:
    """The compilers that the commands run, by the variable that overrides each."""
    programs = dict.fromkeys(_split_settings(command)[1][0] for command in commands if command[0] != "sh")
    return dict(zip(("CC", "OFFLOAD_CC"), programs, strict=False))


def shorten(program: str) -> str:
    """A program's bare name, if PATH leads from that to the same file."""
    found = shutil.which(Path(program).name)
    return Path(program).name if found and os.path.realpath(found) == os.path.realpath(program) else program


def spell_for_reader(command: list[str]) -> str:
    def spell(settings: list[str], words: list[str]) -> str:
        return " ".join(map(quote_for_shell, [*settings, shorten(words[0]), *words[1:]]))

    return _spell(command, spell)


def spell_for_script(command: list[str], compilers: dict[str, str]) -> str:
    def spell(settings: list[str], words: list[str]) -> str:
        variable = next(name for name, program in compilers.items() if program == words[0])
        # A compiler in its build tree finds its parts beside itself, wherever that is.
        beside = {f"-B{os.path.dirname(words[0])}/": f'-B"${{{variable}%/*}}/"'}
        arguments = [beside.get(word) or quote_for_shell(word) for word in words[1:]]
        return " ".join(["build", *map(quote_for_shell, settings), f'"${variable}"', *arguments])

    return _spell(command, spell)


def spell_for_printf(data: bytes) -> str:
    """A format that prints just these bytes."""
    spelt = "".join(
        _PRINTF_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in data
    )
    return "'" + re.sub("^-", r"\\055", spelt) + "'"


def _split_settings(command: list[str]) -> tuple[list[str], list[str]]:
    """A leading `env NAME=VALUE`, and the rest."""
    length = 2 if command[0] == "env" else 0
    return command[:length], command[length:]


def _spell(command: list[str], spell: Callable[[list[str], list[str]], str]) -> str:
    """A step that is itself a shell script is shown as one, with its arguments in place."""
    if command[:2] != ["sh", "-c"]:
        return spell(*_split_settings(command))

    def insert(found: re.Match[str]) -> str:
        word = command[3 + int(found[2])]
        return f"printf {spell_for_printf(text.encode(word))}" if found[1] else quote_for_shell(word)

    return re.sub(r'(printf %s )?"\$(\d)"', insert, command[2])
