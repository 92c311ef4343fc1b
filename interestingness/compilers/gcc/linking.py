"""Links PTX modules, remembering which library modules each set of undefined symbols draws in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from interestingness.compilers.build import Build, Failed, Status
from interestingness.compilers.gcc.driver import Job, Step
from interestingness.ptx.syntax import join_image, split_image

_MARKER = re.compile(r"\n// BEGIN GLOBAL (?:FUNCTION|VAR) (DEF|DECL): (\S+)")
_FROM_THE_DRIVER = {"vprintf", "malloc", "free", "__assertfail"}
_REMEMBERED = 64


@dataclass(frozen=True)
class _Libraries:
    before: tuple[str, ...]
    after: tuple[str, ...]
    symbols: frozenset[str]
    """All that these modules define or declare."""
    supplied: frozenset[str]
    """Those of `symbols` that the program defined.  With others, the linker would choose other modules."""


_known: dict[tuple[Step, tuple[str, ...]], _Libraries] = {}


def run_steps(job: Job, steps: Sequence[Step]) -> Build:
    """Run an nvptx driver's steps, the last of which assembles or links."""
    *compiling, last = steps
    job.run(*compiling)
    if last.links:
        return _link(job, last, [job.read(step.output) for step in compiling if step.output in last.words])
    job.run(last)
    return read_image(job, last.output)


def read_image(job: Job, name: str, own: Sequence[str] | None = None) -> Build:
    """The image in a file.  `own` holds the case's modules; by default, the objects that -save-temps left."""
    image = job.read(name)
    if own is None:
        own = [job.read(path.name) for path in job.folder.glob("*.o")]
    modules = split_image(image)
    places = tuple(n for n, module in enumerate(modules) if module in own)
    if "\0" not in image:
        return Build(Status.BUILT, image=image, own=(0,))
    # Not every release of nvptx-none-ld fails on a symbol that it cannot resolve.
    defined = {name for kind, name in _MARKER.findall(image) if kind == "DEF"} | _FROM_THE_DRIVER
    for place in places:
        for _, name in _MARKER.findall(modules[place]):
            if name not in defined:
                raise Failed(Status.LINK_FAILED, f"unresolved symbol {name}")
    return Build(Status.BUILT, image=image, own=places)


def _link(job: Job, step: Step, own: list[str]) -> Build:
    markers = [marker for module in own for marker in _MARKER.findall(module)]
    defined = {name for kind, name in markers if kind == "DEF"}
    key = step, tuple(name for _, name in markers if name not in defined)
    libraries = _known.get(key)
    # collect2 writes a module of its own that lists the constructors.
    has_constructors = any(name.startswith("_GLOBAL__") for name in defined)
    if libraries and not has_constructors and libraries.symbols & defined == libraries.supplied:
        first = len(libraries.before)
        image = join_image([*libraries.before, *own, *libraries.after])
        return Build(Status.BUILT, image=image, own=tuple(range(first, first + len(own))))
    job.run(step)
    build = read_image(job, step.output, own)
    if len(build.own) == len(own) > 0 and not has_constructors:
        modules = split_image(build.image)
        before, after = tuple(modules[: build.own[0]]), tuple(modules[build.own[-1] + 1 :])
        symbols = frozenset(name for module in before + after for _, name in _MARKER.findall(module))
        if len(_known) >= _REMEMBERED:
            _known.clear()
        _known[key] = _Libraries(before, after, symbols, symbols & defined)
    return build
