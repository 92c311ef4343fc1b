"""`run.sh`: a part for the source and a part for the PTX, each of which shows the bug with stock tools."""

import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from interestingness.compilers.ptxas import USUAL_ARCHITECTURE, find_ptxas
from interestingness.compilers.sources import is_linked
from interestingness.core import process
from interestingness.core.case import Language, Model
from interestingness.core.errors import MissingTool, UserError
from interestingness.core.outcome import Ending, Outcome
from interestingness.dejagnu.suite import has_main_program
from interestingness.inputs.library import find_tclsh
from interestingness.interpreter.findings import Severity
from interestingness.judging.bug import Bug
from interestingness.judging.lab import Lab
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from reducer.report import expectation, names, recipe
from reducer.report.driver_program import has_driver_program
from reducer.report.scans import ScanCheck, plan_scan
from reducer.report.scrub import quote_for_shell, scrub_text
from reducer.report.templating import fill
from reducer.result import Reproducer, Result

_PATIENCE = 120
_PROGRAM = "a.out"
_DEEP_STACK = 16 << 10
"""Bytes for each thread.  libgomp takes this setting since GCC 15."""


@dataclass
class Part:
    """What the template needs to know.  Strings that it does not quote are shell text already."""

    name: str
    file: str
    files: list[str]
    good: int | None
    bad: int
    tries: int
    tools: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    """The variables of the tools without which it cannot start."""
    builds: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """What a person would type."""
    is_decisive: bool = True
    """Whether stock tools see all that the verdict rested on."""

    compiler_phrases: list[tuple[str, ...]] | None = None
    scan: ScanCheck | None = None
    test: str | None = None
    tested_file: str = ""

    on_gpu: bool = False
    program: str | None = None
    """What is run on the GPU, unless that is the C file's job."""
    offloads: bool = False
    deep_stack: bool = False
    compares_output: bool = True
    settings: list[str] = field(default_factory=list)
    image: str | None = None
    """The PTX that ptxas is given."""
    in_jit: bool = False
    jit_phrases: list[str] = field(default_factory=list)
    hang_seconds: int = 0
    expected: str = ""
    expected_output: str | None = None
    actual_output: str | None = None
    expected_pattern: str = "*"
    actual_pattern: str = "*"
    ptxas_pattern: str = "*"


def plan_parts(result: Result, lab: Lab) -> list[Part]:
    return [_plan(name, reproducer, lab) for name, reproducer in _list_reproducers(result)]


def write_script(result: Result, lab: Lab) -> str:
    parts = plan_parts(result, lab)
    bugs = [reproducer.bug for _, reproducer in _list_reproducers(result)]
    outcomes = [outcome for bug in bugs for outcome in (bug.expected, bug.actual) if outcome]
    compiler_hangs = any(part.compiler_phrases == [] for part in parts)
    longest = max(max(bug.limits.run, bug.limits.jit, bug.limits.build, _PATIENCE) for bug in bugs)
    return fill(
        "run.sh",
        summary=result.main.bug.summary,
        parts=parts,
        tools={variable: recipe.shorten(path) for part in parts for variable, path in part.tools.items()},
        patience=math.ceil(longest),
        build_seconds=math.ceil(result.main.bug.limits.build if compiler_hangs else longest),
        hangs_in_children=compiler_hangs,
        exits_as_if_killed=any(outcome.status == 137 for outcome in outcomes),
        memory_kilobytes=process.MEMORY_LIMIT >> 10,
        architecture=choose_architecture(result.ptx.case.text if result.ptx else "", lab),
    )


def choose_architecture(ptx: str, lab: Lab) -> str:
    if lab.gpu:
        return lab.gpu.architecture
    try:
        return find_ptxas().choose_architecture(ptx)
    except UserError:
        return f"sm_{USUAL_ARCHITECTURE}"


def _list_reproducers(result: Result) -> Iterator[tuple[str, Reproducer]]:
    for name, reproducer in (("source", result.source), ("ptx", result.ptx)):
        if reproducer:
            yield name, reproducer


def _plan(name: str, reproducer: Reproducer, lab: Lab) -> Part:
    case, bug = reproducer.case, reproducer.bug
    files = [case.name, *(extra for extra, _ in case.extra_sources)]
    part = Part(name, case.name, files, *expectation.choose_levels(bug), expectation.count_tries(bug))
    if stage_of(bug) is Stage.USER_TEST:
        part.test, part.tested_file = f'{lab.test} "$1"', lab.input_name or case.name
        part.commands.append(f"{scrub_text(str(lab.test))} {quote_for_shell(case.name)}")
    elif stage_of(bug) is Stage.SCANNING:
        commands, part.scan = plan_scan(reproducer, lab.compiler)
        part.tools["TCLSH"] = find_tclsh() or "tclsh"
        _add_build(part, commands)
    elif expectation.is_in_jit(bug) or stage_of(bug) is Stage.RUNNING:
        _add_expectations(part, bug)
        (_plan_ptx if case.language is Language.PTX else _plan_source)(part, reproducer, lab)
    else:
        part.compiler_phrases = expectation.list_compiler_phrases(bug.signature)
        _add_build(part, recipe.list_commands(case, lab.compiler, _PROGRAM))
    return part


def _plan_source(part: Part, reproducer: Reproducer, lab: Lab) -> None:
    case = reproducer.case
    part.offloads = case.model is not Model.PLAIN
    part.settings = [f"{quote_for_shell(name)}={quote_for_shell(value)}" for name, value in case.environment]
    if part.offloads and reproducer.bug.limits.deep_stack:
        part.settings.insert(0, f"GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE={_DEEP_STACK}")
    commands = recipe.list_commands(case, lab.compiler, _PROGRAM)
    if stage_of(reproducer.bug) is Stage.JIT and part.offloads:
        commands[-1].append("-save-temps")
    _add_build(part, commands)
    if not part.in_jit or (lab.gpu and is_linked(case) and has_main_program(case.text, case.language)):
        _add_run(part, f"./{_PROGRAM}" if part.offloads else _PROGRAM)
    if stage_of(reproducer.bug) is Stage.JIT:
        image = "./*nvptx-none.mkoffload" if part.offloads and is_linked(case) else _PROGRAM
        _add_ptxas(part, image)
        # The driver's JIT gave the verdict, and ptxas may be of another release.
        part.is_decisive = part.on_gpu or not lab.gpu
        if not part.on_gpu:
            ptxas = f"ptxas -O{part.bad} -arch {choose_architecture('', lab)} -c module.ptx"
            part.commands.append(rf"split -t '\0' -l 1 {image} module-")
            part.commands.append(
                rf"for m in module-??; do tr -d '\0' <$m >module.ptx; {ptxas} || break; done"
            )


def _plan_ptx(part: Part, reproducer: Reproducer, lab: Lab) -> None:
    if not has_driver_program(reproducer):
        _add_run(part, names.PTX)
    elif lab.gpu or not part.in_jit:
        part.on_gpu = True
        part.files.append(names.DRIVER_PROGRAM)
        host = [
            *filter(shutil.which, ("cc", "gcc")),
            *(lab.toolchain.host_driver if lab.toolchain else ()),
            "cc",
        ]
        part.tools["HOST_CC"] = host[0]
        part.needs.append("HOST_CC")
        part.builds = [f'build "$HOST_CC" -xc {names.DRIVER_PROGRAM} -ldl -o reproduce']
        part.commands.append(f"cc {names.DRIVER_PROGRAM} -ldl -o reproduce && ./reproduce")
    if stage_of(reproducer.bug) is Stage.JIT:
        _add_ptxas(part, names.PTX)
        if not part.on_gpu:
            ptx = reproducer.case.text
            options = f"-O{part.bad} -arch {choose_architecture(ptx, lab)}" + " -c" * (".extern" in ptx)
            part.commands.append(f"ptxas {options} {names.PTX}")


def _add_build(part: Part, commands: list[list[str]]) -> None:
    compilers = recipe.name_compilers(commands)
    part.tools |= compilers
    part.needs += compilers
    part.builds = [recipe.spell_for_script(command, compilers) for command in commands]
    part.commands += map(recipe.spell_for_reader, commands)


def _add_run(part: Part, program: str) -> None:
    part.on_gpu, part.program = True, program
    if not part.offloads:
        part.tools["NVPTX_RUN"] = "nvptx-none-run"
    for level in (part.good, part.bad):
        if level is not None:
            settings = [*part.settings, f"GOMP_NVPTX_JIT=-O{level}"]
            runner = " ".join(settings) if part.offloads else f"nvptx-none-run -O{level}"
            part.commands.append(f"{runner} {program}")


def _add_ptxas(part: Part, image: str) -> None:
    part.image = image
    try:
        part.tools["PTXAS"] = find_ptxas().path
    except MissingTool:
        part.tools["PTXAS"] = "ptxas"


def _add_expectations(part: Part, bug: Bug) -> None:
    expected, actual = bug.expected, bug.actual or Outcome(Ending.JIT_ERROR)
    part.in_jit = expectation.is_in_jit(bug)
    part.jit_phrases = expectation.list_jit_phrases(bug)
    part.deep_stack, part.compares_output = bug.limits.deep_stack, bug.compares_output
    part.actual_pattern = _match_ending(actual)
    part.ptxas_pattern = part.actual_pattern if actual.ending is Ending.JIT_HANG else _match_ptxas(actual)
    if actual.ending in (Ending.HANG, Ending.JIT_HANG):
        part.hang_seconds = math.ceil(bug.limits.run if actual.ending is Ending.HANG else bug.limits.jit) + 2
    if stage_of(bug) is Stage.RUNNING and not bug.passing:
        part.good = None
        # The interpreter sees undefined behaviour that a GPU may well get away with.
        part.is_decisive = all(finding.severity is Severity.HARMLESS for finding in bug.findings)
    if part.good is not None:
        part.expected_pattern = _match_ending(expected) if expected else "*"
    elif expected and expected.ending is Ending.EXIT and expected != actual and not part.in_jit:
        part.expected, part.expected_output = (
            f"exit {expected.status}",
            recipe.spell_for_printf(expected.output),
        )
    else:
        part.expected = "the JIT compiles the PTX" if part.in_jit else "the test passes"
        if actual.succeeded and bug.compares_output:
            part.actual_output = recipe.spell_for_printf(actual.output)


def _match_ending(outcome: Outcome) -> str:
    """A shell pattern for the words in which the script tells how a run ended."""
    if outcome.ending in (Ending.HANG, Ending.JIT_HANG) or outcome.status == 124:
        return "'no end'*"
    if outcome.ending is Ending.EXIT and outcome.status not in range(131, 140):
        return f"'exit {outcome.status}'"
    return "signal* | device*"


def _match_ptxas(outcome: Outcome) -> str:
    return "signal*" if outcome.detail.startswith("SIG") else "'exit '[1-9]*"
