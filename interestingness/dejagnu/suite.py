"""What the .exp files of GCC's suites give a test without its asking."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from interestingness.core import text as texts
from interestingness.core.case import Language
from interestingness.source.comments import strip_comments

_INCLUDE = re.compile(r"""^[ \t]*+(?:#[ \t]*+)?include[ \t]*+(["'<])([^"'>\n\0]{1,200})["'>]""", re.M | re.I)
_MAX_INCLUDED_BYTES = 4 << 20
_LIBGOMP_PART = re.compile(r"libgomp\.(?:(?:oacc-)?(?:c|c\+\+|c-c\+\+-common|fortran)|graphite)$")
_TORTURE = re.compile(r"libgomp\.(?:oacc-.+|fortran)|gcc\.c-torture|gfortran\.dg|torture")

_DIRECTIVE = (
    r"""^[ \t]*+#[ \t]*+pragma[ \t]++{0}\b|\b_Pragma\s*+\(\s*+"\s*+{0}\b|\[\[\s*+(?:using\s++)?{0}\s*+:"""
    r"|^(?:[ \t]*+!|[c*])\${0}\b"
)
_LIBRARY = r"""^[ \t]*+(?:#?[ \t]*+include[ \t]*+["'<]|use\b[ \t,:]*+(?:intrinsic[ \t:]*+)?)(?:{0})\b"""
_USES = (
    ("-fopenacc", re.compile(_DIRECTIVE.format("acc"), re.M | re.I)),
    ("-fopenmp", re.compile(_DIRECTIVE.format("omp"), re.M | re.I)),
    ("-fopenacc", re.compile(_LIBRARY.format(r"openacc|openacc_lib|acc_prof"), re.M | re.I)),
    ("-fopenmp", re.compile(_LIBRARY.format(r"omp\.h|omp_lib|omp_lib_kinds"), re.M | re.I)),
)
_MACROS = {"ACC_DEVICE_TYPE_nvidia": "1", "ACC_MEM_SHARED": "0"}
MACRO_FLAGS = tuple(f"-D{name}={value}" for name, value in _MACROS.items())
_FLAG_VARIABLES = {Language.C: "CFLAGS", Language.CXX: "CXXFLAGS", Language.FORTRAN: "FFLAGS"}

REFUSALS = {
    "-fopenacc": "-fno-openacc",
    "-fopenmp": "-fno-openmp",
    **{f"-D{name}={value}": f"-U{name}" for name, value in _MACROS.items()},
}
"""For each flag that may be supplied, the flag by which a test or a user says no to it."""

_FORTRAN_COMMENT = re.compile(r"![^$\n].*")
_C_MAIN = re.compile(r"\bmain\s*+\(")
_FORTRAN_PROGRAM = re.compile(r"^[ \t]*+program[ \t]++\w", re.M | re.I)
_FORTRAN_UNITS = r"(?:subroutine|function|module|submodule|block[ \t]*data|procedure)"
_FORTRAN_END = re.compile(
    rf"(?:^|;)[ \t\d]*+end[ \t]*+(?:(?:{_FORTRAN_UNITS}|program)\b|!|;|\r?$)", re.M | re.I
)
_FORTRAN_START = re.compile(
    r"^(?![c*][ \t])[ \t]*+(?!end|module[ \t]++procedure)"
    rf"(?:[\w*]++[ \t]*+(?:\([^!\n]{{0,80}}?\)[ \t]*+)?){{0,4}}?(?!procedure){_FORTRAN_UNITS}\b(?![ \t]*+=)",
    re.M | re.I,
)


@dataclass(frozen=True)
class Surroundings:
    text: str
    """The test's text, and that of the files near it that it includes."""
    include_flags: tuple[str, ...]
    included: tuple[tuple[str, str], ...]
    """The path and text of each of those files."""


def look_around(sources: Iterable[tuple[Path, str]], folder: Path, flags: Sequence[str] = ()) -> Surroundings:
    """Follow the includes of a test in `folder`, given as paths and texts."""
    pending = list(sources)
    tops = {path for path, _ in pending}
    seen, found, needed = set(tops), [], {}
    shared = [*(Path(flag[2:]) for flag in flags if flag.startswith("-I/")), *shared_folders(folder)]
    while pending:
        path, text = pending.pop()
        found.append((path, text))
        for opening, name in _INCLUDE.findall(text):
            beside = [] if opening == "<" else [path.parent]
            place = next((place for place in (*beside, *shared) if os.path.isfile(place / name)), None)
            if place is None:
                continue
            # Further sources are built beside the test, away from their own neighbours.
            if place not in beside or (path in tops and place != folder):
                needed[f"-I{place}"] = True
            included = Path(os.path.normpath(place / name))
            if included not in seen and os.access(included, os.R_OK):
                seen.add(included)
                if included.stat().st_size <= _MAX_INCLUDED_BYTES:
                    pending.append((included, texts.read(included)))
    others = tuple((str(path), text) for path, text in found if path not in tops)
    return Surroundings("\n".join(text for _, text in found), tuple(needed), others)


def shared_folders(folder: Path) -> list[Path]:
    """The include folders that every test in `folder` gets."""
    if part := _find_libgomp_part(folder):
        suite = part.parent
        return [suite / "libgomp.oacc-c-c++-common", suite.parent.parent / "include", suite.parent]
    return []


def _find_libgomp_part(folder: Path) -> Path | None:
    """The folder of libgomp's suite, such as libgomp.c, whose .exp file runs the tests in `folder`."""
    return next((place for place in (folder, *folder.parents) if _LIBGOMP_PART.match(place.name)), None)


def varies_levels(folder: Path) -> bool:
    """Whether the suite runs each test at several -O levels, which `dg-options` does not replace."""
    return any(_TORTURE.fullmatch(place.name) for place in (folder, *folder.parents))


def supplied_flags(text: str, language: Language, flags: Sequence[str], folder: Path) -> list[str]:
    """The offloading model and libgomp's macros, where `text` needs them and `flags` are silent."""
    text, supplied = _without_comments(text, language), []
    if part := _find_libgomp_part(folder):
        supplied.append("-fopenacc" if part.name.startswith("libgomp.oacc") else "-fopenmp")
    elif not {"-fopenacc", "-fopenmp", "-fopenmp-simd"} & set(flags):
        supplied += [flag for flag, use in _USES if use.search(text)][:1]
    for name, value in _MACROS.items():
        if name in text and not any(flag.partition("=")[0] == f"-D{name}" for flag in flags):
            supplied.append(f"-D{name}={value}")
    return [flag for flag in supplied if flag not in flags]


def _without_comments(text: str, language: Language) -> str:
    return _FORTRAN_COMMENT.sub("", text) if language is Language.FORTRAN else strip_comments(text)


def apply_refusals(flags: Iterable[str]) -> tuple[str, ...]:
    """Drop each refusal together with the earlier flags that it cancels."""
    kept: list[str] = []
    for flag in flags:
        if flag not in REFUSALS.values():
            kept.append(flag)
        elif flag.startswith("-U"):
            kept = [other for other in kept if other.partition("=")[0] != f"-D{flag[2:]}"]
        else:
            kept = [other for other in kept if REFUSALS.get(other) != flag]
    return tuple(kept)


def has_level(flags: Sequence[str]) -> bool:
    return any(flag.startswith("-O") for flag in flags)


@cache
def find_default_flags(folder: Path, language: Language) -> tuple[str, ...] | None:
    """Those of a test without `dg-options`, where the .exp file beside it spells them out."""
    if _find_libgomp_part(folder):
        return None
    setting = re.compile(rf'^\s*set DEFAULT_{_FLAG_VARIABLES[language]} +"([^"$\[\\]*)"', re.M)
    scripts = filter(os.path.isfile, sorted(folder.glob("*.exp")) if "testsuite" in folder.parts else ())
    found = next(filter(None, (setting.search(texts.read(script)) for script in scripts)), None)
    return tuple(found[1].split()) if found else None


def runs_every_test(folder: Path) -> bool:
    return bool(_find_libgomp_part(folder)) or folder.parts[-2:] == ("gcc.c-torture", "execute")


def default_action(text: str, language: Language, folder: Path) -> str:
    if folder.parts[-2:] == ("gcc.c-torture", "compile"):
        return "assemble"
    return "run" if _find_libgomp_part(folder) or has_main_program(text, language) else "compile"


def has_main_program(text: str, language: Language) -> bool:
    if language is not Language.FORTRAN:
        return bool(_C_MAIN.search(strip_comments(text)))
    # A main program needs no `program` statement; then there is an `end` that closes nothing else.
    unopened = len(_FORTRAN_END.findall(text)) > len(_FORTRAN_START.findall(text))
    return unopened or bool(_FORTRAN_PROGRAM.search(text))
