"""Links PTX modules, remembering which library modules each set of undefined symbols draws in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from interestingness.ptx.syntax import join_image, split_image
from interestingness.toolchain.build import Build, Status
from interestingness.toolchain.driver import Job, Step

_MARKER = re.compile(r"\n// BEGIN GLOBAL (?:FUNCTION|VAR) (DEF|DECL): (\S+)")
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
    """The image in a file.  Without `own`, a library module is told by having no source in the folder."""
    image = job.read(name)
    if own is None:
        own = [job.read(path.name) for path in job.folder.glob("*.o")]
    places = tuple(n for n, module in enumerate(split_image(image)) if module in own)
    return Build(Status.BUILT, image=image, own=places if "\0" in image else (0,))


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
            del _known[next(iter(_known))]
        _known[key] = _Libraries(before, after, symbols, symbols & defined)
    return build
