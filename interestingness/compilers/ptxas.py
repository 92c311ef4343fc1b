"""NVIDIA's PTX compiler, which stands in for the driver's JIT where there is no GPU."""

import contextlib
import importlib.util
import os
import re
import shutil
import signal
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from interestingness.core import process, text
from interestingness.core.errors import MissingTool, UserError
from interestingness.core.outcome import Ending, Outcome
from interestingness.core.process import Finished
from interestingness.core.questions import ask
from interestingness.ptx.syntax import is_for_debugging, split_image

USUAL_ARCHITECTURE = 90

_TARGET = re.compile(r"^\s*\.target\s+(?:\w+\s*,\s*)*?sm_(\d+)([af]?)\b", re.M)
_EXTERN = re.compile(r"^\s*\.extern\b", re.M)
_MESSAGE = re.compile(r"\b(error|fatal)\s*: (.*)")
_INTERNAL_ERROR = re.compile(r"\b(?:error|fatal)\s*: .*(?:internal (?:compiler )?error|\(C\d{4}\))", re.I)
_TOO_NEW = re.compile(r"Unsupported \.version [\d.]+; current version is '[\d.]+'")

_sound_libraries: set[tuple[str, str, int, str]] = set()
"""Library modules that compiled: every candidate of a reduction links the same ones."""


@dataclass(frozen=True)
class Ptxas:
    path: str
    version: str

    def compile(
        self, image: str, level: int, folder: Path, timeout: float, architecture: str | None = None
    ) -> Outcome:
        """Compile each module, as the driver does before it links them, and give the first failure."""
        modules = split_image(image) or [image]
        architecture = architecture or self.choose_architecture(image)
        spent = 0.0
        for module in modules:
            key = self.path, architecture, level, module
            if key in _sound_libraries:
                continue
            separate = ["-c"] if "\0" in image or _EXTERN.search(module) else []
            text.write(folder / "module.ptx", module)
            command = [
                self.path,
                f"-O{0 if is_for_debugging(module) else level}",
                "-arch",
                architecture,
                *separate,
                "module.ptx",
                "-o",
                "module.cubin",
            ]
            finished = process.run(command, folder, timeout - spent)
            spent += finished.seconds
            if not finished.succeeded:
                ending, detail = self._explain(finished)
                return Outcome(ending, detail=detail, jit_seconds=spent)
            if len(modules) > 1:
                if len(_sound_libraries) > 1000:
                    _sound_libraries.clear()
                _sound_libraries.add(key)
        return Outcome(Ending.EXIT, jit_seconds=spent)

    def choose_architecture(self, image: str) -> str:
        """The oldest that this release has and that is no older than sm_90 or any module's `.target`."""
        number, variant = max(((int(n), v) for n, v in _TARGET.findall(image)), default=(0, ""))
        known = _list_architectures(self.path)
        if number > known[-1]:
            raise UserError(f"ptxas {self.version} is too old for .target sm_{number}; install a newer one")
        if variant:
            return f"sm_{number}{variant}"
        return f"sm_{next((n for n in known if n >= max(number, USUAL_ARCHITECTURE)), known[-1])}"

    def _explain(self, finished: Finished) -> tuple[Ending, str]:
        log = text.decode(finished.errors + finished.output)
        if finished.timed_out:
            return Ending.JIT_HANG, ""
        if finished.status < 0:
            return Ending.JIT_CRASH, signal.Signals(-finished.status).name
        if too_new := _TOO_NEW.search(log):
            raise UserError(
                f"ptxas {self.version} is too old for this PTX ({too_new[0]}); install a newer one"
            )
        if internal := _INTERNAL_ERROR.search(log):
            return Ending.JIT_CRASH, diagnose(log[internal.start() :])
        return Ending.JIT_ERROR, log


def find_ptxas() -> Ptxas:
    """The one in NVIDIA's wheel, or else the one on PATH."""
    spec = importlib.util.find_spec("nvidia")
    for root in (spec and spec.submodule_search_locations) or ():
        for path in (
            *sorted(Path(root).glob("cu[0-9]*/bin/ptxas"), reverse=True),
            Path(root, "cuda_nvcc/bin/ptxas"),
        ):
            if os.access(path, os.X_OK):
                return open_ptxas(path)
    if found := shutil.which("ptxas"):
        return open_ptxas(found)
    raise MissingTool("NVIDIA's ptxas was not found; install it with: pip install nvidia-cuda-nvcc")


def find_nvdisasm() -> str | None:
    """The one beside our ptxas, as NVIDIA's wheel puts it, or else the one on PATH."""
    with contextlib.suppress(UserError):
        if beside := shutil.which("nvdisasm", path=Path(find_ptxas().path).parent):
            return beside
    return shutil.which("nvdisasm")


def open_ptxas(path: str | Path) -> Ptxas:
    path = os.path.abspath(path)
    version = re.search(r"\bV(\d+(?:\.\d+)+)", text.decode(ask(path, "--version").output))
    if version is None:
        raise UserError(f"{path} is not NVIDIA's ptxas: `--version` names no release")
    return Ptxas(path, version[1])


@lru_cache(maxsize=64)
def diagnose(log: str) -> str:
    """The first error in a log of ptxas or the driver's JIT, free of line numbers and paths."""
    found = _MESSAGE.search(log)
    if found:
        # An unknown symbol is the cause of the other errors on its line, which are printed before it.
        place = log[log.rfind("\n", 0, found.start()) + 1 : found.start()]
        found = re.search(rf"{re.escape(place)}(error)\s*: (Unknown symbol .*)", log) or found
    message = found[2] if found else log.strip().partition("\n")[0]
    message = re.sub(r" in (?:file )?'[^']*(?:\.ptx|\.cubin|<input>)'|,? (?:at )?line \d+", "", message)
    return re.sub(r"(%[a-z_]+|\$L\w*?)\d+\b", r"\1N", message).strip()


@cache
def _list_architectures(path: str) -> list[int]:
    return sorted({int(number) for number in re.findall(rb"'sm_(\d+)'", ask(path, "--help").output)})
