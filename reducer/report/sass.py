"""The machine code of the reduced kernel at a right and a wrong level."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from interestingness.compilers import releases
from interestingness.compilers.ptxas import Ptxas, find_nvdisasm, find_ptxas, open_ptxas
from interestingness.core import process, scratch, text
from interestingness.judging.comparison import agree
from interestingness.judging.lab import Lab
from reducer.report.expectation import choose_levels, levels_differ
from reducer.report.script import choose_architecture
from reducer.report.versions import can_run_cubins, run_cubin
from reducer.result import Reproducer

_INSTRUCTION = re.compile(r"^\s*/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;|^(\.L\w+:)", re.M)
_IDLE = re.compile(r"NOP|MOV (R\d+), \1")


@dataclass(frozen=True)
class Listing:
    level: int
    version: str
    instructions: list[str]
    matches_jit: bool | None
    """Whether this code, run on the GPU, gives what the driver's JIT gave at that level."""


def list_sass(ptx: Reproducer, lab: Lab) -> list[Listing]:
    """The driver keeps its own code to itself, so this is from a ptxas: if possible, one with the bug."""
    if not levels_differ(ptx.bug):
        return []
    paths = [find_ptxas().path, *filter(None, [shutil.which("ptxas")])]
    nvdisasm = find_nvdisasm()
    if nvdisasm is None:
        return []
    drivers_release = f"{lab.gpu.cuda}." if lab.gpu else ""
    found = {ptxas.version: ptxas for ptxas in map(open_ptxas, paths)}.values()
    fallback: list[Listing] = []
    for ptxas in sorted(found, key=lambda ptxas: not ptxas.version.startswith(drivers_release)):
        listings = list(_list_levels(ptx, lab, ptxas, nvdisasm))
        if listings and all(listing.matches_jit is not False for listing in listings):
            return listings
        fallback = fallback or listings
    return fallback


def _list_levels(ptx: Reproducer, lab: Lab, ptxas: Ptxas, nvdisasm: str) -> Iterator[Listing]:
    bug = ptx.bug
    code, architecture = releases.fit_version(ptx.case.text, ptxas), choose_architecture(ptx.case.text, lab)
    for level, seen in zip(choose_levels(bug), (bug.expected, bug.actual), strict=True):
        cubin = level is not None and releases.assemble(ptxas, code, level, architecture, lab.timeout)
        if level is not None and cubin and (instructions := _disassemble(nvdisasm, cubin, lab.timeout)):
            matches = None
            if seen and can_run_cubins(ptx, lab):
                matches = agree(ptx.case, run_cubin(cubin, ptx, lab), seen, bug.compares_output)
            yield Listing(level, ptxas.version, instructions, matches)


def read_instructions(listing: str) -> list[str]:
    """Without addresses, padding, idle moves and labels, and the loop that follows the last exit."""
    lines = [" ".join((code or label).split()) for code, label in _INSTRUCTION.findall(listing)]
    lines = [line for line in lines if not _IDLE.fullmatch(line)]
    while lines and (lines[-1].endswith(":") or (lines[-2:-1] and lines[-1] == f"BRA `({lines[-2][:-1]})")):
        lines.pop()
    code = "\n".join(lines)
    return [line for line in lines if not line.endswith(":") or f"({line[:-1]})" in code]


def _disassemble(nvdisasm: str, cubin: bytes, timeout: float) -> list[str]:
    with scratch.folder() as folder:
        (folder / "kernel.cubin").write_bytes(cubin)
        finished = process.run([nvdisasm, "-c", "kernel.cubin"], folder, timeout)
    return read_instructions(text.decode(finished.output))
