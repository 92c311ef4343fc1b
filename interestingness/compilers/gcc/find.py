"""Chooses the GCC for a case: the user's, a stand-alone one on PATH, or the distribution's."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from interestingness.compilers.build import NEEDS_ANOTHER_COMPILER
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc import wrapping
from interestingness.compilers.gcc.base import Toolchain
from interestingness.compilers.gcc.hostonly import HostOnly
from interestingness.compilers.gcc.offload import Offload
from interestingness.compilers.gcc.standalone import (
    NEWLIB_HEADERS,
    Standalone,
    complete_build_tree,
    lacks_libraries,
)
from interestingness.compilers.sources import is_linked
from interestingness.core import text
from interestingness.core.case import Case, Language, Model
from interestingness.core.errors import MissingTool, UserError
from interestingness.core.questions import ask, locate

DRIVERS = {Language.C: "gcc", Language.CXX: "g++", Language.FORTRAN: "gfortran"}
_LANGUAGE_NAMES = {Language.C: "C", Language.CXX: "C++", Language.FORTRAN: "Fortran"}
_OFFLOAD_PACKAGE = "gcc-offload-nvptx"
_DRIVER_NAME = re.compile(r"(.*?)(xgcc|xg\+\+|gcc|g\+\+|gfortran|c\+\+|cc)(-[\d.]+)?")


@dataclass(frozen=True)
class _Facts:
    target: str
    version: str
    offloads: bool


def find_toolchain(case: Case, cc: str | None = None) -> Toolchain:
    """Raises `UserError`, saying what to install or pass, where nothing can build the case."""
    toolchain = _open_named(cc, case) if cc else next(_search(case), None)
    if toolchain is None:
        packages = " ".join(dict.fromkeys(("gcc", DRIVERS[case.language], _OFFLOAD_PACKAGE)))
        raise MissingTool(
            f"no GCC that builds {_LANGUAGE_NAMES[case.language]} for nvptx was found; "
            f"install one (sudo apt-get install {packages}), or name yours with --cc"
        )
    if objection := _find_objection(toolchain, case):
        raise MissingTool(objection)
    return toolchain


def installed_toolchains(case: Case) -> list[Toolchain]:
    """Each different GCC on PATH that can build the case, the default first."""
    found: dict[tuple[type, str], Toolchain] = {}
    for toolchain in _search(case):
        if not _find_objection(toolchain, case):
            found.setdefault((type(toolchain), toolchain.version), toolchain)
    return list(found.values())


def _find_objection(toolchain: Toolchain, case: Case) -> str | None:
    if isinstance(toolchain, HostOnly) and is_linked(case) and not case.scans:
        return (
            f"{toolchain.name} cannot build for nvptx: it has no offload compiler, "
            "so it serves only for tests that are compiled and not linked"
        )
    if isinstance(toolchain, Standalone) and is_linked(case) and case.model is not Model.PLAIN:
        return (
            f"{toolchain.name} is a stand-alone compiler, but an offloading program needs a host GCC as --cc"
        )
    if toolchain.is_wrapped(case):
        if case.language is not Language.C:
            return (
                f"{case.name} is {_LANGUAGE_NAMES[case.language]} without offloading; "
                f"add `-- -fopenacc` or `-- -fopenmp`, or {NEEDS_ANOTHER_COMPILER}"
            )
        if need := wrapping.find_need(case):
            return f"{case.name} uses {need}, which the offload compiler lacks; {NEEDS_ANOTHER_COMPILER}"
    return None


def _search(case: Case) -> Iterator[Toolchain]:
    name = DRIVERS[case.language]
    if case.model is Model.PLAIN and (path := shutil.which(f"nvptx-none-{name}")):
        yield _open((os.path.abspath(path),), case)
    yield from _search_offloading(case)


def _search_offloading(case: Case) -> Iterator[Offload]:
    for path in _list_host_drivers(DRIVERS[case.language]):
        facts = _ask_facts((path,))
        if facts and facts.offloads and isinstance(toolchain := _open((path,), case), Offload):
            yield toolchain


def _list_host_drivers(name: str) -> Iterator[str]:
    """`gcc`, then each `gcc-N`, the newest first.  A `gcc` that is also a `gcc-N` goes by that name."""
    numbered = {f"{name}-{major}": None for major in range(30, 6, -1)}
    paths = [os.path.abspath(path) for path in map(shutil.which, numbered) if path]
    if default := shutil.which(name):
        same = [path for path in paths if os.path.samefile(path, default)]
        paths.insert(0, same[0] if same else os.path.abspath(default))
    yield from dict.fromkeys(paths)


def _open_named(cc: str, case: Case) -> Toolchain:
    try:
        program, *options = [cc] if shutil.which(cc) else shlex.split(cc) or [cc]
    except ValueError as error:
        raise UserError(f"cannot read --cc {cc!r}: {error}") from error
    path = shutil.which(os.path.expanduser(program))
    if path is None:
        raise MissingTool(f"--cc: {program} is not a program, here or on PATH")
    driver = _choose_language(os.path.abspath(path), case.language)
    return _open(complete_build_tree((driver, *_make_absolute(options))), case)


def _make_absolute(options: list[str]) -> Iterator[str]:
    """Builds run in other folders."""
    for previous, word in zip(["", *options], options, strict=False):
        option = word[:2] if word[:2] in ("-B", "-I", "-L") else ""
        path = os.path.expanduser(word.removeprefix(option))
        if path and (option or previous in ("-B", "-I", "-L", "-isystem", "-idirafter")):
            word = option + os.path.join(os.getcwd(), path)
        yield word


def _choose_language(path: str, language: Language) -> str:
    """The driver beside `path` that links this language's library; `path` itself if there is none."""
    folder, name = os.path.split(path)
    if parts := _DRIVER_NAME.fullmatch(name):
        for wanted in (f"x{DRIVERS[language]}", DRIVERS[language]):
            if sibling := shutil.which(os.path.join(folder, parts[1] + wanted + (parts[3] or ""))):
                return sibling
    return path


def _ask_facts(driver: Words) -> _Facts | None:
    printed = text.decode(ask(*driver, "-v").errors)
    target = re.search(r"^Target: (\S+)", printed, re.M)
    version = re.search(r"^gcc version (\d[\d.]*)", printed, re.M)
    offloads = re.search(r"^OFFLOAD_TARGET_NAMES=.*nvptx-none", printed, re.M)
    return _Facts(target[1], version[1], bool(offloads)) if target and version else None


def _open(driver: Words, case: Case) -> Toolchain:
    facts = _ask_facts(driver)
    if facts is None:
        raise UserError(f"{shlex.join(driver)} is not a GCC: `-v` names no target and version")
    common = driver, case.language, facts.version
    if facts.target.startswith("nvptx"):
        if "-accel-" in Path(driver[0]).name:
            raise UserError(f"{driver[0]} is an offload compiler's back end; give its host GCC as --cc")
        host = next(_list_host_drivers(DRIVERS[case.language]), None)
        return _equip(Standalone(*common, (host,) if host else (), os.getcwd()), case)
    accelerator = _find_accelerator(driver, facts) if facts.offloads else None
    if accelerator:
        return Offload(*common, driver, os.getcwd(), (accelerator,))
    return HostOnly(*common, driver, os.getcwd())


def _find_accelerator(driver: Words, facts: _Facts) -> str | None:
    """Where mkoffload looks: beside the driver, in the -B folders, and on PATH."""
    folders = [os.path.dirname(driver[0]), os.path.dirname(os.path.realpath(driver[0]))]
    folders += [word.removeprefix("-B") for word in driver[1:]]
    path = os.pathsep.join([*filter(os.path.isdir, folders), *os.get_exec_path()])
    stem = f"{facts.target}-accel-nvptx-none-gcc"
    for name in (f"{stem}-{facts.version.split('.')[0]}", f"{stem}-{facts.version}", stem):
        found = shutil.which(name, path=path)
        if found and (
            name != stem or replace(facts, target="nvptx-none", offloads=False) == _ask_facts((found,))
        ):
            return os.path.abspath(found)
    return None


def _equip(toolchain: Standalone, case: Case) -> Standalone:
    """After `make all-gcc` a compiler has no libraries or headers; lend it the distribution's."""
    if not lacks_libraries(toolchain.driver):
        return toolchain
    if NEWLIB_HEADERS.is_dir():
        toolchain = replace(toolchain, headers=("-idirafter", str(NEWLIB_HEADERS)))
    lenders = _search_offloading(replace(case, language=Language.C))
    for lender in sorted(lenders, key=lambda lender: abs(lender.major - toolchain.major)):
        if library := locate(lender.accelerator, "-print-file-name=libc.a"):
            return replace(toolchain, libraries=str(library.parent))
    if is_linked(case):
        raise MissingTool(
            f"{toolchain.name} has no libgcc, newlib or crt0.o to link with; build them (make), "
            f"or install some to borrow (sudo apt-get install {_OFFLOAD_PACKAGE})"
        )
    return toolchain
