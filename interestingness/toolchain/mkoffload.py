"""Builds an offloading program: the stock way the first time, then with a third of the processes.

A stock link goes through collect2, the LTO plug-in, lto-wrapper, mkoffload and two more drivers, and
compiles the PTX as a C string.  We learn from it how the offload compiler was run, and from then on run
that directly and embed the PTX with the assembler.  Whatever looks unfamiliar stays on the stock way.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from interestingness import process, scratch, text
from interestingness.ptx.syntax import split_image
from interestingness.toolchain import hostlink
from interestingness.toolchain.base import OUTPUT
from interestingness.toolchain.build import Build, Status
from interestingness.toolchain.driver import (
    QUESTION_TIMEOUT,
    Job,
    Step,
    Words,
    locate,
    plan,
    read_steps,
)
from interestingness.toolchain.linking import read_image, run_steps

_KNOWN_LAYOUT = "GOMP_offload_register_ver (0x10001, __OFFLOAD_TABLE__, 5"
"""How mkoffload registers the tables that `_write_tables` knows how to write: GCC 6 to 12."""

_REGISTRATION = """
extern const char __reduce_nvptx_tables[], __OFFLOAD_TABLE__[];
extern void GOMP_offload_register_ver (unsigned, const void *, int, const void *);
extern void GOMP_offload_unregister_ver (unsigned, const void *, int, const void *);
__attribute__ ((constructor)) static void enter (void)
{ GOMP_offload_register_ver (0x10001, __OFFLOAD_TABLE__, 5, __reduce_nvptx_tables); }
__attribute__ ((destructor)) static void leave (void)
{ GOMP_offload_unregister_ver (0x10001, __OFFLOAD_TABLE__, 5, __reduce_nvptx_tables); }
"""
_MAPPING = re.compile(r'^//:(VAR|FUNC)_MAP ("[^"\n]*")(?:, (.*))?\n', re.M)
_USES_LIBGOMP = re.compile(rb"\0GO(?:MP|ACC)_\w+\0")
_OFFLOAD_SECTION = b".gnu.offload_lto_.opts"


@dataclass(frozen=True)
class _Shortcut:
    host: tuple[Step, ...]
    objects: Words
    generate: Step
    """The offload compiler, without its input files."""
    finish: tuple[Step, ...]
    """The nvptx assembler and linker."""
    link: Step


_shortcuts: dict[Words, _Shortcut | None] = {}


def build(job: Job, command: Sequence[str], driver: Words, accelerator: Words) -> Build:
    key = tuple(command)
    shortcut = _shortcuts.get(key)
    if shortcut and (built := _take_shortcut(job, shortcut, driver)):
        return built
    for stale in job.folder.glob("*nvptx-none*"):
        stale.unlink()
    try:
        job.run(job.keep_temporaries(command))
    finally:
        # A crash of the offload compiler teaches as much as a success, and a reduction may see no other.
        if key not in _shortcuts and (arguments := _find(job, "gcc_args")):
            _shortcuts[key] = _learn(job, key, arguments, driver, accelerator)
    image = _find(job, "mkoffload")
    tables = _find(job, "c")
    if tables and _KNOWN_LAYOUT not in job.read(tables):
        _shortcuts[key] = None
    return _as_loaded(read_image(job, image) if image else Build(Status.BUILT), job)


def _as_loaded(built: Build, job: Job) -> Build:
    """mkoffload takes its own lines out, and line numbers are those of what the driver gets."""
    return replace(built, image=_drop_mappings(built.image), executable=job.folder / OUTPUT)


def _drop_mappings(image: str) -> str:
    return "\0".join(_MAPPING.sub("", each) if "//:" in each else each for each in image.split("\0"))


def _find(job: Job, suffix: str) -> str | None:
    return next((path.name for path in job.folder.glob(f"*.xnvptx-none.{suffix}")), None)


def _learn(job: Job, command: Words, arguments: str, driver: Words, accelerator: Words) -> _Shortcut | None:
    host = plan(command)
    table = locate(driver, "-print-file-name=crtoffloadtable.o")
    printed = text.decode(
        process.run([*accelerator, "-###", f"@{arguments}"], job.folder, QUESTION_TIMEOUT).errors
    )
    device = read_steps(printed)
    is_familiar = re.search(r"^gcc version 1[012]\.", printed, re.M) and len(device) == 3
    if not (is_familiar and table and host and host[-1].links) or any(w.startswith("-flto") for w in command):
        return None
    generate, assemble, link = device
    *compiling, host_link = host
    objects = tuple(step.output for step in compiling if step.output in host_link.words)
    return _Shortcut(
        tuple(compiling),
        objects,
        replace(generate, words=tuple(word for word in generate.words if not word.startswith("@"))),
        (assemble, replace(link, words=tuple(_expand_response_files(job, link.words)))),
        replace(host_link, words=(*host_link.words, str(table))),
    )


def _expand_response_files(job: Job, words: Words) -> Iterator[str]:
    """The linker's holds the libraries that the user or the language asked for, beside the object."""
    for word in words:
        yield from shlex.split(job.read(word[1:])) if word.startswith("@") else [word]


def _take_shortcut(job: Job, shortcut: _Shortcut, driver: Words) -> Build | None:
    job.run(*shortcut.host)
    inputs = [name for name in shortcut.objects if _OFFLOAD_SECTION in (job.folder / name).read_bytes()]
    built = Build(Status.BUILT)
    link = shortcut.link.words
    if inputs:
        generate = replace(shortcut.generate, words=(*shortcut.generate.words, *inputs))
        built = run_steps(job, [generate, *shortcut.finish])
        if not any(_USES_LIBGOMP.search((job.folder / name).read_bytes()) for name in shortcut.objects):
            # With --as-needed the stock link has dropped libgomp before the tables come, and may fail.
            return None
        _write_tables(job.folder, built.image, _compile_registration(driver))
        job.run(Step((shortcut.host[-1].words[0], "image.s", "-o", "image.o")))
        # Before the libraries, which are searched once.
        place = link.index(shortcut.objects[-1]) + 1
        link = (*link[:place], "image.o", *link[place:])
    hostlink.link(job, replace(shortcut.link, words=link))
    return _as_loaded(built, job)


@cache
def _compile_registration(driver: Words) -> str:
    """Assembly for the host, whichever it is, that hands our tables to libgomp."""
    with scratch.folder() as folder:
        job = Job(folder, QUESTION_TIMEOUT)
        text.write(folder / "register.c", _REGISTRATION)
        job.run(Step((*driver, "-xc", "-O", "-fPIC", "-S", "register.c")))
        return job.read("register.s")


def _write_tables(folder: Path, image: str, registration: str) -> None:
    """Write image.s: `struct nvptx_tdata` of libgomp's plug-in, and all that it points to."""
    modules = [text.encode(module) + b"\0" for module in split_image(_drop_mappings(image))]
    (folder / "image.bin").write_bytes(b"".join(modules))
    tables: dict[str, list[str]] = {"PTX": [], "VAR": [], "FUNC": []}
    strings = ['.Limage: .incbin "image.bin"']
    offset = 0
    for module in modules:
        tables["PTX"].append(f".quad .Limage + {offset}, {len(module)}")
        offset += len(module)
    mapped = "".join(module for module in split_image(image) if "//:" in module)
    for number, (kind, name, dimensions) in enumerate(_MAPPING.findall(mapped)):
        strings.append(f".Lname{number}: .string {name}")
        shape = f"\n.short {dimensions or '0, 0, 0'}, 0" if kind == "FUNC" else ""
        tables[kind].append(f".quad .Lname{number}{shape}")
    lines = [registration, ".data", ".balign 8", "__reduce_nvptx_tables:"]
    lines += [f".quad .L{kind}\n.long {len(rows)}, 0" for kind, rows in tables.items()]
    for kind, rows in tables.items():
        lines += [f".L{kind}:", *rows]
    text.write(folder / "image.s", "\n".join([*lines, *strings, ""]))
