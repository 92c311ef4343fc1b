"""NVIDIA's compute-sanitizer, for programs that the interpreter cannot judge."""

import re
import shutil
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from interestingness.compilers.build import Build
from interestingness.core import process, scratch, text
from interestingness.core.confinement import confined
from interestingness.device import execution
from interestingness.device.driver import find_driver
from interestingness.device.host_program import offloading_environment
from interestingness.device.remote import Gpu
from interestingness.ptx.launch import find_launch

_PROGRAM = "compute-sanitizer"
_TOOLS = {
    "memcheck": (r"= Invalid __\w+__ (?:read|write|atomic)", "an access out of bounds or misaligned"),
    "racecheck": (r"= (?:Error|ERROR): Race reported", "a race in shared memory"),
    "synccheck": (r"= Barrier error detected", "a divergent barrier"),
}


def describe(gpu: Gpu | None) -> tuple[str, ...]:
    """The check that `sanitize` makes on this host, if any."""
    return (f"{_PROGRAM}: {', '.join(_TOOLS)}",) if gpu and gpu.is_real and shutil.which(_PROGRAM) else ()


def sanitize(
    gpu: Gpu | None, build: Build, level: int, environment: Iterable[tuple[str, str]], timeout: float
) -> frozenset[str]:
    """What the tools find in a run at `level`."""
    if not (gpu and describe(gpu)):
        return frozenset()
    variables = offloading_environment(environment, level)
    if build.executable:
        confined.require_confinement(build.executable)
        program: list[str | Path] = [build.executable]
    else:
        program = [sys.executable, "-P", "-m", __name__, str(level)]
        variables |= process.python_environment()

    def finds(tool: str) -> bool:
        command = [shutil.which(_PROGRAM) or _PROGRAM, "--tool", tool, *program]
        with scratch.folder() as folder, gpu.borrow_card() as card:
            text.write(folder / "image", build.image)
            with confined.start(command, folder, variables | card, uses_gpu=True, memory=None) as running:
                finished = running.wait(timeout)
        return bool(re.search(_TOOLS[tool][0], text.decode(finished.output + finished.errors)))

    with ThreadPoolExecutor(len(_TOOLS)) as threads:
        found = list(threads.map(finds, _TOOLS))
    return frozenset(
        meaning for (_, meaning), is_found in zip(_TOOLS.values(), found, strict=True) if is_found
    )


def _run_once(level: int) -> None:
    """Run the file `image` in this very process, where the sanitizer can watch."""
    driver, image = find_driver()(), text.read(Path("image"))
    driver.attach(0)
    with driver.session(deep_stack=False) as machine:
        if launch := find_launch(image):
            execution.run_kernel(machine, image, launch, level)
        else:
            execution.run_main(machine, image, level)


if __name__ == "__main__":
    _run_once(int(sys.argv[1]))
