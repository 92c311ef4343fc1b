"""Finds generated programs on which this GPU's JIT levels differ."""

import itertools
from functools import partial
from pathlib import Path

import gen_ptx
import gen_source

from interestingness.core import scratch
from interestingness.core.case import Case
from interestingness.device.pool import open_gpu
from interestingness.device.remote import Gpu
from interestingness.inputs.loading import load
from interestingness.judging.evidence import Evidence
from reducer.engine.workers import Workers
from reducer.options import Options
from reducer.pipeline.reduction import equip

_JOBS = 16
_MOST_SEEDS = 5000
_FLAGS = {"c": "-O2", "acc": "-O2 -fopenacc", "omp": "-O2 -fopenmp", "f90": "-O1 -fopenacc -fwrapv"}


def write_case(style: str, seed: int, scale: int, folder: Path) -> Path:
    """`style` is c, acc, omp, f90 or ptx.  At scale 1, C has about 500 lines and PTX about 1,500."""
    if style == "ptx":
        words = ", ".join(map(hex, gen_ptx.input_words()))
        header = f"// launch: k<<<1, 32>>>(u32[] = {{{words}}}, u32[512] = 0, u32 = 32)\n"
        path, body = folder / f"fresh-{seed}.ptx", gen_ptx.kernel(seed, 700 * scale)
    else:
        header = ("! {{ {} }}\n" if style == "f90" else "/* {{ {} }} */\n").format(
            f'dg-options "{_FLAGS[style]}"'
        )
        path = folder / f"fresh-{style}-{seed}.{'f90' if style == 'f90' else 'c'}"
        body = gen_source.program(seed, style, 8 * scale)
    path.write_text(header + body)
    return path


def find_divergent(style: str, count: int, seed: int, scale: int, folder: Path) -> list[Path]:
    found: list[Path] = []
    with scratch.session(), open_gpu(_JOBS) as gpu, Workers(_JOBS) as pool:
        assert gpu, "fresh cases need a GPU"
        seeds = iter(range(seed, seed + _MOST_SEEDS))
        while len(found) < count and (batch := list(itertools.islice(seeds, _JOBS))):
            paths = [write_case(style, each, scale, folder) for each in batch]
            answers = [pool.submit(partial(_diverges, load(path), gpu)) for path in paths]
            for path, answer in zip(paths, answers, strict=True):
                if answer.result() and len(found) < count:
                    found.append(path)
                else:
                    path.unlink()
    return found


def _diverges(case: Case, gpu: Gpu) -> bool:
    with Evidence(case, equip(case, Options(), gpu)) as evidence:
        return evidence.is_runnable and evidence.run(0) != evidence.run(4)
