"""`doctor`: what was found, what is missing, and the command that installs it."""

import argparse
import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

from interestingness import scratch
from interestingness.case import Case, Language
from interestingness.device.pool import open_gpu
from interestingness.errors import MachineFailure, MissingTool, UserError
from interestingness.toolchain.build import Status
from interestingness.toolchain.find import find_toolchain
from interestingness.toolchain.host import run_on_host
from interestingness.toolchain.ptxas import find_nvdisasm, find_ptxas
from reducer.options import Options

_PLAIN = Case("probe.c", "int main (void) { return 0; }\n", Language.C)
_REGION = "int main (void) {\nint x = 1;\n#pragma acc parallel copy (x)\nx = 0;\nreturn x; }\n"
_FORTRAN = "integer :: x\n!$acc parallel copyout (x)\nx = 0\n!$acc end parallel\nend\n"
_OFFLOADING = {
    "offloading C": Case("probe.c", _REGION, Language.C, ("-fopenacc",)),
    "offloading C++": Case("probe.cc", _REGION, Language.CXX, ("-fopenacc",)),
    "offloading Fortran": Case("probe.f90", _FORTRAN, Language.FORTRAN, ("-fopenacc",)),
}
_CUDA_TOOLKIT = "it comes with NVIDIA's CUDA toolkit"
_PROGRAMS = {
    "cvise": ("polishes C and C++", "sudo apt-get install cvise"),
    "nvptx-none-run": ("runs plain C in the final check and in run.sh", "sudo apt-get install nvptx-tools"),
    "compute-sanitizer": ("checks kernels that the interpreter cannot judge", _CUDA_TOOLKIT),
    "nvdisasm": ("shows the SASS in a report", _CUDA_TOOLKIT),
}


@dataclass(frozen=True)
class Part:
    name: str
    found: bool
    detail: str
    """What was found; or what is wrong, and how to mend it."""


def run(arguments: argparse.Namespace, options: Options) -> int:
    parts = examine(options)
    have = {part.name for part in parts if part.found}
    is_ready = {"plain C", "cvise"} <= have and bool({"GPU", "ptxas"} & have)
    if getattr(arguments, "json", False):
        print(json.dumps({"ready": is_ready, "parts": list(map(asdict, parts))}, indent=2))
    else:
        for part in parts:
            print(f"{'found' if part.found else 'missing':8} {part.name:19} {part.detail}")
        print()
        if not is_ready:
            print("Not ready: a reduction needs plain C, cvise, and either a GPU or ptxas.")
        else:
            print("Ready." if "GPU" in have else "Ready for the failures that need no GPU.")
    return 0 if is_ready else 2


def examine(options: Options) -> list[Part]:
    probes: dict[str, Callable[[], str]] = {
        "plain C": partial(_probe_compiler, _PLAIN, options),
        **{name: partial(_probe_compiler, case, options) for name, case in _OFFLOADING.items()},
        "host guards": partial(_probe_guards, options),
        "GPU": partial(_probe_gpu, options),
        "ptxas": _probe_ptxas,
        **{name: partial(_probe_program, name) for name in _PROGRAMS},
    }
    parts = []
    for name, probe in probes.items():
        try:
            parts.append(Part(name, True, probe()))
        except (UserError, MachineFailure) as error:
            parts.append(Part(name, False, " ".join(str(error).split())))
    return parts


def _probe_compiler(case: Case, options: Options) -> str:
    toolchain = find_toolchain(case, options.cc)
    with scratch.folder() as folder:
        build = toolchain.build(case, folder, options.timeout)
    if build.status is not Status.BUILT or not build.image:
        raise UserError(f"{toolchain.driver[0]} cannot build a small program: {build.signature or 'no PTX'}")
    how = ", wrapped in `declare target`" if toolchain.is_wrapped(case) else ""
    return f"{toolchain.driver[0]} (GCC {toolchain.version}{how})"


def _probe_guards(options: Options) -> str:
    with scratch.folder() as folder:
        host = run_on_host(_PLAIN, find_toolchain(_PLAIN, options.cc), folder, options.timeout)
    if not (host.outcome and host.outcome.succeeded):
        raise MissingTool("no program can be built and run on the host; sudo apt-get install gcc libc6-dev")
    return ", ".join(check.removeprefix("a run on the host ") for check in host.checks)


def _probe_gpu(options: Options) -> str:
    with open_gpu(1, options.device) as gpu:
        if gpu is None:
            raise MissingTool("a JIT divergence needs an NVIDIA GPU and its driver (Debian: nvidia-driver)")
        return f"{gpu.name} ({gpu.architecture}), driver {gpu.driver}, CUDA {gpu.cuda}"


def _probe_ptxas() -> str:
    ptxas = find_ptxas()
    return f"{ptxas.path} ({ptxas.version})"


def _probe_program(name: str) -> str:
    purpose, remedy = _PROGRAMS[name]
    path = find_nvdisasm() if name == "nvdisasm" else shutil.which(name)
    if path is None:
        raise MissingTool(f"{purpose}; {remedy}")
    return path
