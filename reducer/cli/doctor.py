"""`doctor`: what was found, what is missing, and the command that installs it."""

import argparse
import json
import shutil
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial

from interestingness.compilers import samples
from interestingness.compilers.build import Status
from interestingness.compilers.choice import find_compiler
from interestingness.compilers.host.guards import run_on_host
from interestingness.compilers.ptxas import find_nvdisasm, find_ptxas
from interestingness.core import scratch, text
from interestingness.core.case import Case, Language, Model
from interestingness.core.confinement import confined, kernel
from interestingness.core.errors import MachineFailure, MissingTool, UserError
from interestingness.core.limits import Limits
from interestingness.core.questions import QUESTION_TIMEOUT, ask
from interestingness.device.forwarding import NotForwarded
from interestingness.device.pool import start_gpu
from interestingness.device.remote import Gpu
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.machine import Interpreter
from interestingness.judging.evidence import Evidence
from interestingness.judging.lab import Lab
from reducer.options import Options

_OFFLOADING = {
    "offloading C": Language.C,
    "offloading C++": Language.CXX,
    "offloading Fortran": Language.FORTRAN,
}
_KERNEL = Case(
    "sample.ptx",
    """// launch: k<<<1, 1>>>(u32[] = {1})
.version 6.0
.target sm_50
.address_size 64
.entry k (.param .u64 p) { .reg .u64 %p; ld.param.u64 %p, [p]; st.u32 [%p], 0; }
""",
    Language.PTX,
)
_CUDA_TOOLKIT = "it comes with NVIDIA's CUDA toolkit"
_PROGRAMS = {
    "cvise": ("polishes C and C++", "sudo apt-get install cvise"),
    "nvptx-none-run": ("runs plain C in the final check and in run.sh", "sudo apt-get install nvptx-tools"),
    "tclsh": ("reads the .exp files of GCC's suites, and scans in run.sh", "sudo apt-get install tcl"),
    "valgrind": ("finds reads of unset memory in a result", "sudo apt-get install valgrind"),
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
    is_ready = "plain C" in have and bool({"GPU", "ptxas"} & have)
    if getattr(arguments, "json", False):
        print(json.dumps({"ready": is_ready, "parts": list(map(asdict, parts))}, indent=2))
    else:
        for part in parts:
            print(f"{'found' if part.found else 'missing':8} {part.name:19} {part.detail}")
        print()
        if not is_ready:
            print("Not ready: a reduction needs plain C, and either a GPU or ptxas.")
        else:
            print("Ready." if "GPU" in have else "Ready for the failures that need no GPU.")
    return 0 if is_ready else 2


def examine(options: Options) -> list[Part]:
    """Each part is proved by using it."""
    troubles: list[str] = []
    with start_gpu(1, options.device, troubles.append) as wait_for_gpu:
        card = _examine("GPU", lambda: _probe_gpu(wait_for_gpu(), troubles))
        gpu = wait_for_gpu() if card.found else None
        offloading = {
            name: [samples.make_offloading(language, model) for model in (Model.OPENACC, Model.OPENMP)]
            for name, language in _OFFLOADING.items()
        }
        compilers = [
            _examine(name, partial(_probe_compiler, cases, options, gpu))
            for name, cases in {"plain C": [samples.PLAIN], **offloading}.items()
        ]
    return [
        *compilers,
        _examine("host guards", partial(_probe_guards, options)),
        _examine("confinement", _probe_confinement),
        card,
        _examine("ptxas", partial(_probe_ptxas, options)),
        *(_examine(name, partial(_probe_program, name)) for name in _PROGRAMS),
    ]


def _examine(name: str, probe: Callable[[], str]) -> Part:
    try:
        return Part(name, True, probe())
    except (UserError, MachineFailure) as error:
        return Part(name, False, " ".join(str(error).split()))


def _probe_compiler(cases: list[Case], options: Options, gpu: Gpu | None) -> str:
    toolchain = find_compiler(cases[0], options.cc)
    for case in cases:
        with Evidence(case, Lab(toolchain, gpu), Limits(build=options.timeout)) as evidence:
            _require_run(evidence)
    how = ", wrapped in `declare target`" if toolchain.is_wrapped(cases[0]) else ""
    where = "GPU" if gpu else "interpreter"
    return f"{toolchain.driver[0]} (GCC {toolchain.version}{how}); its kernel ran on the {where}"


def _require_run(evidence: Evidence) -> None:
    name, build = evidence.lab.compiler.driver[0], evidence.build
    if build.status is not Status.BUILT or not build.image:
        raise UserError(f"{name} cannot build a small program: {build.signature or 'no PTX'}")
    try:
        with evidence.lab.gpu.open(Limits()) if evidence.lab.gpu else nullcontext(Interpreter()) as machine:
            outcome = evidence.run_on(machine, 0)
    except (NotForwarded, CannotJudge) as error:
        raise UserError(f"a small program from {name} cannot be run: {error}") from error
    if not (outcome.succeeded and outcome.launches):
        problem = "fails" if outcome.launches else "launches no kernel"
        raise UserError(f"a small program from {name} {problem}: {outcome.describe_end()}")


def _probe_guards(options: Options) -> str:
    with scratch.folder() as folder:
        host = run_on_host(samples.PLAIN, find_compiler(samples.PLAIN, options.cc), folder, options.timeout)
    if not (host.outcome and host.outcome.succeeded):
        raise MissingTool("no program can be built and run on the host; sudo apt-get install gcc libc6-dev")
    return ", ".join(check.removeprefix("a run on the host ") for check in host.checks)


def _probe_confinement() -> str:
    if obstacle := kernel.find_obstacle():
        raise MissingTool(f"programs that can touch files or processes are refused: {obstacle}")
    with scratch.folder() as folder, scratch.folder() as outside:
        with confined.start(["sh", "-c", 'echo >"$0"', outside / "file"], folder, {}) as running:
            running.wait(QUESTION_TIMEOUT)
        if any(outside.iterdir()):
            raise MachineFailure("a confined program wrote outside its folder; please report that")
    return "Landlock and seccomp kept a write inside its folder"


def _probe_gpu(gpu: Gpu | None, troubles: list[str]) -> str:
    if gpu is None:
        advice = "a JIT divergence needs an NVIDIA GPU and its driver (Debian: nvidia-driver)"
        raise MissingTool(troubles[0] if troubles else advice)
    with Evidence(_KERNEL, Lab(gpu=gpu)) as evidence:
        if evidence.run(4).buffers != (bytes(4),):
            raise MachineFailure(f"{gpu.name} cannot run a small kernel: {evidence.run(4)}")
    return f"{gpu.name} ({gpu.architecture}), driver {gpu.driver}, CUDA {gpu.cuda}"


def _probe_ptxas(options: Options) -> str:
    ptxas = find_ptxas()
    with scratch.folder() as folder:
        outcome = ptxas.compile(_KERNEL.text, 4, folder, options.timeout)
    if not outcome.succeeded:
        raise MissingTool(f"{ptxas.path} cannot compile a small kernel: {outcome}")
    return f"{ptxas.path} ({ptxas.version})"


def _probe_program(name: str) -> str:
    purpose, remedy = _PROGRAMS[name]
    path = find_nvdisasm() if name == "nvdisasm" else shutil.which(name)
    if path is None:
        raise MissingTool(f"{purpose}; {remedy}")
    if not (finished := ask(path, "--version")).succeeded:
        raise MissingTool(f"{path} does not start: {text.decode(finished.errors)[-200:]}")
    return path
