"""Builds an offloading program: the stock way the first time, then with a third of the processes.

A stock link goes through collect2, the LTO plug-in, lto-wrapper, mkoffload and two more drivers, and
compiles the PTX as a C string.  We learn from it how the offload compiler was run, and from then on run
that directly and embed the PTX with the assembler.  Whatever looks unfamiliar stays on the stock way.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from interestingness.compilers.build import Build, Status
from interestingness.compilers.compiler import Words
from interestingness.compilers.gcc import hostlink, tables
from interestingness.compilers.gcc.base import OUTPUT
from interestingness.compilers.gcc.driver import REQUIREMENTS, Job, Step, plan, read_steps
from interestingness.compilers.gcc.linking import read_image, run_steps
from interestingness.core import process, text
from interestingness.core.questions import QUESTION_TIMEOUT, locate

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
"""By command."""
_templates: dict[tuple[Words, bytes], tables.Template] = {}
"""By driver and by what the program's `omp requires` asks for, which the tables repeat."""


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
    image, source = _find(job, "mkoffload"), _find(job, "c")
    if not (image and source):
        return _as_loaded(Build(Status.BUILT), job)
    built = read_image(job, image)
    requirements = _read_requirements(job, _find(job, "mkoffload.omp_requires"))
    if template := tables.learn(job.read(source), built.image, driver):
        _templates[driver, requirements] = template
    return _as_loaded(built, job)


def _as_loaded(built: Build, job: Job) -> Build:
    return replace(built, image=tables.drop_mappings(built.image), executable=job.folder / OUTPUT)


def _read_requirements(job: Job, name: str | None) -> bytes:
    """GCC 12 and earlier write no such file."""
    return (job.folder / name).read_bytes() if name and (job.folder / name).exists() else b""


def _find(job: Job, suffix: str) -> str | None:
    return next((path.name for path in job.folder.glob(f"*.xnvptx-none.{suffix}")), None)


def _learn(job: Job, command: Words, arguments: str, driver: Words, accelerator: Words) -> _Shortcut | None:
    host = plan(command)
    table = locate(driver, "-print-file-name=crtoffloadtable.o")
    printed = text.decode(
        process.run([*accelerator, "-###", f"@{arguments}"], job.folder, QUESTION_TIMEOUT).errors
    )
    device = read_steps(printed)
    is_familiar = len(device) == 3 and table and host and host[-1].links
    if not is_familiar or any(word.startswith("-flto") for word in command):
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
        template = _templates.get((driver, _read_requirements(job, REQUIREMENTS)))
        if not (template and tables.can_describe(built.image)):
            return None
        tables.write(template, built.image, job.folder / "image.s")
        job.run(Step((shortcut.host[-1].words[0], "image.s", "-o", "image.o")))
        # Before the libraries, which are searched once.
        place = link.index(shortcut.objects[-1]) + 1
        link = (*link[:place], "image.o", *link[place:])
    hostlink.link(job, replace(shortcut.link, words=link))
    return _as_loaded(built, job)
