"""Plain C through an offloading GCC: the whole file goes inside `declare target`.

The host's front end reads the source, so its ABI and its headers apply.  What fails only for that reason
is not the user's bug.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from interestingness.compilers.build import (
    BREAKS_THE_OFFLOADING_RULES,
    NEEDS_ANOTHER_COMPILER,
    Build,
    Failed,
    Status,
)
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc.base import NO_VERIFY, OUTPUT
from interestingness.compilers.gcc.driver import REQUIREMENTS_VARIABLE, Job, Step, is_device_flag, knows
from interestingness.compilers.gcc.linking import run_steps
from interestingness.compilers.sources import is_linked, list_sources, split_libraries
from interestingness.core import text
from interestingness.core.case import Case
from interestingness.source import tokens

_HEAD = '#pragma omp declare target\n# 1 "{}"\n'
_TAIL = "\n\n#pragma omp end declare target\n"
_STOP_EARLY = ("-flto", "-fno-fat-lto-objects")
"""The host's compiler then stops once it has written what the offload compiler reads, so what its
own back end or assembler would refuse does not matter."""
_EXPANDED = "expanded.txt"
_SCRIPT = '{ printf %s "$1"; cat "$2"; printf %s "$3"; } >"$4"'

_PREDEFINED = re.compile(r"__(?:nvptx(?:_\w+)?|PTX_SM|PTX_ISA_VERSION_\w+)__")
_PTX_INSTRUCTION = re.compile(r"\.(?:[busf](?:8|16|32|64)|pred|sync|cta|gl|sys)\b|\b(?:trap|exit|brkpt) *;")
_VARIADIC = ("va_start", "va_arg", "__builtin_va_start", "__builtin_c23_va_start", "__builtin_va_arg")
_HOSTS_TYPES = ("_Float16", "_Decimal32", "_Decimal64", "_Decimal128")
"""The offload compiler crashes on these in many ways, where it refuses the host's other types."""
_FLOATS = "the host's floating-point types"
_ARTEFACTS = {
    _FLOATS: re.compile(r"unsupported \(mode|unsupported mode"),
    "the host's way of returning structures": re.compile(r"tree-nrv\.c"),
    "what `declare target` forbids": BREAKS_THE_OFFLOADING_RULES,
    "the host's C library headers": re.compile(
        r"unresolved symbol (?:__(?:assert_fail|errno_location|ctype_\w+_loc|isoc\d+_\w+|\w+_chk|sigsetjmp)"
        r"|_setjmp|std(?:in|out|err))$"
    ),
}


def find_need(case: Case) -> str | None:
    """What the source uses that only a stand-alone compiler has."""
    sources = (case.text, *dict(case.extra_sources).values())
    return next((need for source in sources for need in _list_needs(source)), None)


def _list_needs(source: str) -> Iterator[str]:
    # Most sources need not be parsed.
    if not any(part in source for part in ("nvptx", "__PTX", "kernel", "shared", "asm")):
        return
    words = tokens.list_tokens(source)
    for index, word in enumerate(words):
        if _PREDEFINED.fullmatch(word):
            yield "nvptx's predefined macros"
        elif word.startswith("__builtin_nvptx_"):
            yield "nvptx's built-in functions"
        elif word.strip("_") in ("kernel", "shared") and words[index - 3 : index] == (
            "__attribute__",
            "(",
            "(",
        ):
            yield "nvptx's attributes"
        elif word.strip("_") == "asm":
            template = itertools.takewhile(lambda each: each not in (":", ")", ";"), words[index:])
            if any(each.startswith('"') and _PTX_INSTRUCTION.search(each) for each in template):
                yield "inline PTX"


def list_commands(case: Case, flags: list[str], host: Words, device: Words, output: str) -> list[list[str]]:
    wrappers = _name_wrappers(case)
    wrapping = [["sh", "-c", _SCRIPT, "sh", _head(name), name, _TAIL, to] for name, to in wrappers.items()]
    generate = ["env", f"{REQUIREMENTS_VARIABLE}={os.devnull}", *_generate(case, flags, device, output)]
    return [*wrapping, _compile(case, flags, host, device), generate]


def build(case: Case, flags: list[str], host: Words, device: Words, job: Job) -> Build:
    """The sources are in the job's folder already."""
    _wrap(case, job)
    try:
        job.run(*job.plan(_compile(case, flags, host, device)))
        return run_steps(job, job.plan(_generate(case, flags, device, OUTPUT)))
    except Failed as failure:
        for cause, pattern in _ARTEFACTS.items():
            if pattern.search(failure.signature):
                raise _blame_wrapping(cause) from failure
        if "internal compiler error" in failure.signature:
            for source in _expand(case, [*host, *front_end_flags(flags, host, device)], job):
                _refuse_variadic(source)
                if tokens.find_name(source, _HOSTS_TYPES):
                    raise _blame_wrapping(_FLOATS) from failure
        raise


def dump(case: Case, flags: list[str], host: Words, device: Words, job: Job) -> None:
    """Leave the early passes' dumps from the host's compiler, and all later ones from nvptx's."""
    case = replace(case, action="compile")
    _wrap(case, job)
    name = Path(case.name).name
    naming = ["-dumpdir", "./", "-dumpbase", name]
    job.run(*job.plan([*_compile(case, flags, host, device), *naming]))
    for assembly in list(job.folder.glob("*.s")):
        assembly.unlink()
    job.run(*job.plan([*_generate(case, flags, device, f"./{Path(name).stem}.s"), "-S", *naming]))


def _wrap(case: Case, job: Job) -> None:
    for name, wrapper in _name_wrappers(case).items():
        source = job.read(name)
        _refuse_variadic(source)
        text.write(job.folder / wrapper, _head(name) + source + _TAIL)


def _expand(case: Case, front_end: list[str], job: Job) -> Iterator[str]:
    """Each source, with what it really takes from its headers."""
    for wrapper in _name_wrappers(case).values():
        source = job.read(wrapper)
        if "include" in source:
            with contextlib.suppress(Failed):
                job.run(Step((*front_end, "-E", "-P", wrapper, "-o", _EXPANDED)))
                source = job.read(_EXPANDED)
        yield source


def _refuse_variadic(source: str) -> None:
    if tokens.find_call(source, _VARIADIC):
        raise _blame_wrapping("the host's way of passing variable arguments")


def front_end_flags(flags: list[str], host: Words, device: Words) -> list[str]:
    return ["-w", *(flag for flag in split_libraries(flags)[0] if not is_device_flag(flag, host, device))]


def _compile(case: Case, flags: list[str], host: Words, device: Words) -> list[str]:
    offloading = ("-fopenmp", "-U_OPENMP", "-foffload=nvptx-none", "-fno-pie", *_STOP_EARLY)
    return [*host, *front_end_flags(flags, host, device), *offloading, "-c", *_name_wrappers(case).values()]


def _generate(case: Case, flags: list[str], device: Words, output: str) -> list[str]:
    flags, libraries = split_libraries(flags)
    flags = [f for f in flags if not f.startswith("-flto") and (not f.startswith("-m") or knows(device, f))]
    objects = [str(Path(wrapper).with_suffix(".o")) for wrapper in _name_wrappers(case).values()]
    ending = ["-mmainkernel", *libraries, "-lm"] if is_linked(case) else ["-c"]
    return [
        *device,
        "-w",
        *flags,
        "-m64",
        "-foffload-abi=lp64",
        NO_VERIFY,
        "-xlto",
        *objects,
        *ending,
        "-o",
        output,
    ]


def _name_wrappers(case: Case) -> dict[str, str]:
    paths = {name: Path(name) for name in list_sources(case)}
    return {name: f"wrapped-{path.stem}{path.suffix.lower()}" for name, path in paths.items()}


def _head(name: str) -> str:
    return _HEAD.format(re.sub(r'["\\]', r"\\\g<0>", name).replace("\n", r"\n"))


def _blame_wrapping(cause: str) -> Failed:
    return Failed(
        Status.REJECTED,
        f"the offload compiler cannot build plain C that relies on {cause}; {NEEDS_ANOTHER_COMPILER}",
    )
