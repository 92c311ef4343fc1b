"""The compiler command lines in a DejaGnu .log, freed of what only that run's build tree needs."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from interestingness.dejagnu import suite

_WITH_A_VALUE = {
    "-o",
    "-x",
    "-B",
    "-L",
    "-I",
    "-isystem",
    "-dumpbase",
    "-dumpdir",
    "-dumpbase-ext",
    "-wrapper",
}
_WITH_A_VALUE |= {"-D", "-U", "-include", "-idirafter", "--param", "--sysroot", "-Xlinker", "-Xassembler"}
_JOINED = re.compile(r"(-isystem|-idirafter|-[IBLxDU])(.+)")
_HARNESS = re.compile(
    r"""-[cSE] | -nostdinc\+\+ | -mmainkernel | -shared-libgcc | --sysroot=.* | -Wl,-(?:wrap|rpath).*
    | -f(?:no-)?diagnostics-.* | -fmessage-length=.* | -fintrinsic-modules-path=.* | -foffload=nvptx-none
    | (?:-foffload(?:-options)?=)?-l(?:m|gfortran|quadmath|stdc\+\+) | -w""",
    re.VERBOSE,
)
_GCC = re.compile(r"(?:[\w.]+-)*x?(?:gcc|g\+\+|gfortran)(?:-[\d.]+)?")
_LIBRARY_TREES = {"libstdc++-v3", "newlib", "targ-include"}


@dataclass(frozen=True)
class Command:
    compiler: str | None
    """The driver with its -B folders, as `--cc` takes it; None unless it has the name of a GCC."""
    source: str
    """As the log spells it."""
    flags: tuple[str, ...]
    as_cxx: bool
    """Whether `-x c++` or the driver's name overrides the suffix."""


def parse(line: str, test: str, folder: Path) -> Command | None:
    """The command, if it compiles the file that `test` names.  It was run in `folder`."""
    name = os.path.basename(test)
    if name not in line:
        return None
    try:
        compiler, *words = shlex.split(line)
    except ValueError:
        return None
    pairs = list(_pair(words))
    files = [word for word, _ in pairs if not word.startswith("-") and os.path.basename(word) == name]
    if not files:
        return None
    as_cxx = ("-x", "c++") in pairs or "++" in os.path.basename(compiler)
    flags = tuple(_own_flags(pairs, folder, (folder / files[0]).parent))
    return Command(_name_compiler(compiler, pairs, folder), files[0], flags, as_cxx)


def _name_compiler(program: str, pairs: Sequence[tuple[str, str | None]], folder: Path) -> str | None:
    if not _GCC.fullmatch(os.path.basename(program)):
        return None
    words = [os.path.abspath(folder / program) if "/" in program else program]
    for flag, value in pairs:
        if value and flag in ("-B", "-isystem"):
            words += [flag, os.path.join(os.path.abspath(folder), value)]
    return shlex.join(words)


def own_flags(words: Sequence[str]) -> tuple[str, ...]:
    """The flags among `words` that belong to the test."""
    return tuple(_own_flags(list(_pair(words)), Path(), Path()))


def _pair(words: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    rest = iter(words)
    for word in rest:
        if word in _WITH_A_VALUE:
            yield word, next(rest, "")
        elif joined := _JOINED.fullmatch(word):
            yield joined[1], joined[2]
        else:
            yield word, None


def _own_flags(pairs: Sequence[tuple[str, str | None]], folder: Path, home: Path) -> Iterator[str]:
    def locate(value: str) -> Path:
        return Path(os.path.abspath(folder / value))

    build_trees = [locate(value) for flag, value in pairs if flag == "-B" and value]
    # The suite's own folders come back if the test turns out to need them.
    shared = suite.shared_folders(locate(str(home)))
    for flag, value in pairs:
        if value is None:
            if flag.startswith("-") and not _HARNESS.fullmatch(flag):
                yield flag
        elif flag in ("-I", "-isystem", "-idirafter", "-L"):
            place = locate(value)
            built = any(map(place.is_relative_to, build_trees)) or _LIBRARY_TREES & set(place.parts)
            if os.path.isdir(place) and not built and place not in shared:
                yield f"{flag}{place}"
        elif flag in ("-D", "-U"):
            yield flag + value
        elif flag == "--param":
            yield f"{flag}={value}"
        elif flag in ("-include", "-Xlinker", "-Xassembler"):
            yield from (flag, value)
