"""Lays a case out in a folder, and sorts its flags by the tool that they are for."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case, Language

_SOURCE = re.compile(r".*\.(c|i|ii|cc|cp|cpp|cxx|c\+\+|s|f|for|ftn|fpp|f90|f95|f03|f08)", re.I)
_UPPER_CASE = (".C", ".CPP", ".S", ".F", ".FOR", ".FTN", ".FPP", ".F90", ".F95", ".F03", ".F08")
_LANGUAGES = {
    ".i": "cpp-output",
    ".ii": "c++-cpp-output",
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++"), "c++"),
    **dict.fromkeys((".for", ".ftn", ".fpp"), "f77-cpp-input"),
}
_FOLDER_OPTIONS = ("-I", "-iquote", "-isystem", "-idirafter", "-L", "-B", "-fintrinsic-modules-path")
_FILE_OPTIONS = ("-include", "-imacros")


def is_linked(case: Case) -> bool:
    return case.action not in ("compile", "assemble", "preprocess")


def write_sources(case: Case, folder: Path) -> None:
    for name, content in (*case.extra_sources, (case.name, case.text)):
        text.write(folder / Path(name).name, content)


def as_argument(name: str) -> str:
    """A file name that no tool takes for an option."""
    name = Path(name).name
    return f"./{name}" if name.startswith(("-", "@")) else name


def name_inputs(case: Case, names: Iterable[str] | None = None) -> list[str]:
    """The words that give these files, or all sources, to a driver.  It does not know `.CC` or `.For`."""
    words = []
    for name in list_sources(case) if names is None else map(as_argument, names):
        suffix = Path(name).suffix
        language = None if suffix.islower() or suffix in _UPPER_CASE else _LANGUAGES.get(suffix.lower())
        words += ["-x", language, name, "-x", "none"] if language else [name]
    return words


def list_sources(case: Case) -> list[str]:
    """The files to compile, in order: a Fortran module comes before the file that uses it."""
    if not is_linked(case) and case.language is not Language.FORTRAN:
        return [as_argument(case.name)]
    before: list[str] = []
    after: list[str] = []
    for name, content in case.extra_sources:
        if _SOURCE.fullmatch(name):
            (before if _provides_module(content, case) else after).append(as_argument(name))
    return [*before, as_argument(case.name), *after]


def part_namesakes(command: Iterable[str], folder: Path) -> Iterator[str]:
    """The command, with a renamed copy of each source in `folder` that shares an earlier one's stem.

    `-save-temps` would write the objects of `t.f90` and `t.c` to one file.
    """
    stems: dict[str, Path] = {}
    for index, word in enumerate(command):
        path = folder / word
        is_source = _SOURCE.fullmatch(word) and path.parent == folder and os.path.isfile(path)
        if is_source and stems.setdefault(path.stem, path) != path:
            word = f"source-{index}{path.suffix}"
            shutil.copyfile(path, folder / word)
        yield word


def _provides_module(content: str, case: Case) -> bool:
    if case.language is not Language.FORTRAN:
        return False
    modules = re.findall(r"^\s*module\s+(\w+)\s*(?:!.*)?$", content, re.M | re.I)
    return any(re.search(rf"^\s*use\b[\s:]*{name}\b", case.text, re.M | re.I) for name in modules)


def localise_flags(case: Case, origin: str) -> list[str]:
    """The case's flags, for use in another folder.

    A relative path may be meant from `origin`, where the user typed it, or from the input's own folder.
    """
    bases = list(dict.fromkeys(filter(None, (origin, case.folder and os.path.join(origin, case.folder)))))
    flags = []
    words = (flag for flag in case.flags if flag != "-pipe")
    for word in words:
        option = next((o for o in (*_FOLDER_OPTIONS, *_FILE_OPTIONS) if word.startswith(o)), None)
        if option is None:
            flags.append(word)
            continue
        path = word[len(option) :].removeprefix("=") or next(words, "")
        places = dict.fromkeys(os.path.join(base, path) for base in bases)
        found = [place for place in places if os.path.exists(place)] or [path]
        for place in found[:1] if option in _FILE_OPTIONS else found:
            flags += [option + place] if len(option) == 2 else [option, place]
    if case.folder:
        # Fortran's `include` and `use` know only -I.
        option = "-I" if case.language is Language.FORTRAN else "-iquote"
        flags[:0] = [option, os.path.join(origin, case.folder)]
    return flags


def split_libraries(flags: Iterable[str]) -> tuple[list[str], list[str]]:
    """The flags that go before the sources, and the libraries that must follow them."""
    flags = list(flags)
    return [f for f in flags if not f.startswith("-l")], [f for f in flags if f.startswith("-l")]
