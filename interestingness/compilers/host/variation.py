"""Tells whether a program's result depends on what may rightly differ between targets or runs.

Where it can, it tries the other choice on the host and compares; a mere mention is no dependence.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tree_sitter import Node

from interestingness.compilers.build import Failed
from interestingness.compilers.compiler import Compiler
from interestingness.compilers.gcc.base import OUTPUT
from interestingness.compilers.gcc.driver import Job
from interestingness.compilers.host import native
from interestingness.core import text
from interestingness.core.case import Case, Language, Model
from interestingness.core.outcome import Ending, Outcome
from interestingness.source.comments import strip_comments
from interestingness.source.grammars import parse_bytes

_FLOATING = re.compile(r"\b(?:float|double|real|complex)\b|\b\d+\.\d", re.I)
_EXTENDED = re.compile(
    r"\blong\s+double\b|\b\d+\.\d*(?:e[-+]?\d+)?l\b|\breal\s*(?:\*|\((?:kind\s*=)?)\s*1[06]\b", re.I
)
_HOST_MACRO = re.compile(
    r"\b__(?:x86_64|i386|aarch64|powerpc64|linux|GLIBC|SSE2?|nvptx|BIGGEST_ALIGNMENT)__\b"
)
_INEXACT = re.compile(
    rb"\0(c?(?:a?(?:sin|cos|tan)h?|atan2|sincos|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|cbrt|hypot|erfc?|[lt]gamma"
    rb"|[jy][01n])f?|cabsf?|csqrtf?)[\0@]"
)
_UNREPEATABLE = re.compile(
    rb"\0(rand|random|[dl]rand48|time|clock|clock_gettime|gettimeofday|getpid|omp_get_wtime_?"
    rb"|_gfortran_(?:a?random_r\d+|system_clock_\d|cpu_time_\d))[\0@]"
)
_COMBINED = re.compile(r"\breduction\s*\(\s*[-+*]\s*:([^)]*)|\b(?:omp|acc)\s+atomic\b.*\n\W*(\w+)", re.I)
"""The variables of sums and products that threads share."""
_FAST_MATH = ("-Ofast", "-ffast-math", "-funsafe-math-optimizations", "-fassociative-math")
_EFFECTS = ("call_expression", "update_expression", "assignment_expression")


def varies(case: Case, toolchain: Compiler, folder: Path, timeout: float) -> str | None:
    """Why the device may rightly give another result than the host; None if we know of no reason."""
    if not toolchain.host_driver:
        return None
    folder = folder / "variants"
    folder.mkdir(exist_ok=True)
    return next(_list_reasons(case, toolchain, folder, timeout), None)


def _list_reasons(case: Case, toolchain: Compiler, folder: Path, timeout: float) -> Iterator[str]:
    def attempt(
        options: Sequence[str], variant: Case = case, environment: Mapping[str, str] | None = None
    ) -> Outcome | None:
        job = Job(folder, timeout)
        try:
            native.build(variant, toolchain, job, ["-w", level, "-ffp-contract=off", *options])
        except Failed:
            return None
        outcome = native.run(variant, toolchain, job, environment)
        return None if outcome.ending is Ending.HANG else outcome

    def changes(
        options: Sequence[str], variant: Case = case, environment: Mapping[str, str] | None = None
    ) -> bool:
        return attempt(options, variant, environment) not in (None, usual)

    is_fortran = case.language is Language.FORTRAN
    code = re.sub(r"!(?!\$).*", "", case.text) if is_fortran else strip_comments(case.text)
    floats = _FLOATING.search(code)
    if not toolchain.reads_with_host and (macro := _HOST_MACRO.search(code)):
        yield f"it tests {macro[0]}, which differs between nvptx and the host"
    if floats and (flag := next((flag for flag in case.flags if flag in _FAST_MATH), None)):
        yield f"{flag} lets each target round differently"
    if _combines_floats(code):
        yield "it may combine floating-point values in parallel, in an order that is not fixed"

    level = native.find_optimisation(case)
    usual = attempt([])
    if _EXTENDED.search(code) and (is_fortran or not usual or attempt(["-mlong-double-64"]) != usual):
        yield "it uses long double, which has fewer bits on nvptx than on the host"
    if usual is None:
        return
    program = (folder / OUTPUT).read_bytes()
    if call := _INEXACT.search(program):
        yield f"it calls {text.decode(call[1])}, whose last bits differ between C libraries"
    if call := _UNREPEATABLE.search(program):
        yield f"it calls {text.decode(call[1])}, whose result differs between runs or C libraries"
    if changes(["-fpie", "-pie"], environment={"PADDING": "." * 1000}):
        yield "its result on the host changes with the addresses of its objects, or from run to run"
    if floats and _may_contract(case) and (not _has_fma() or changes(["-O2", "-mfma", "-ffp-contract=fast"])):
        yield "a multiplication and an addition may be fused, and it is not built with -ffp-contract=off"
    if case.model is Model.OPENMP and changes([], environment={"OMP_NUM_THREADS": "3", "OMP_NUM_TEAMS": "2"}):
        yield "its result on the host changes with the number of threads"
    if level != "-O0" and changes(["-fno-strict-aliasing"]):
        yield "its result on the host changes with -fno-strict-aliasing, so it may break the aliasing rules"
    if case.language is Language.C and not toolchain.reads_with_host:
        ordered = case.with_text(_order_arguments(case.text))
        if ordered != case and changes([], ordered):
            yield "its result depends on the order in which a call's arguments are evaluated"


def _combines_floats(code: str) -> bool:
    names = [
        name for found in _COMBINED.findall(code) for name in re.findall(r"[a-zA-Z_]\w*", " ".join(found))
    ]
    declaration = r"\b(?:float|double|real|complex)\b[^;\n]*\b{}\b"
    return any(re.search(declaration.format(name), code, re.I) for name in set(names))


def _may_contract(case: Case) -> bool:
    chosen = [flag for flag in case.flags if flag.startswith("-ffp-contract=")]
    return chosen[-1:] != ["-ffp-contract=off"]


def _has_fma() -> bool:
    return " fma " in Path("/proc/cpuinfo").read_text()


def _order_arguments(source: str) -> str:
    """The same C, with arguments evaluated from left to right, as on nvptx but not on x86."""
    data = text.encode(source)

    def has_effect(node: Node) -> bool:
        return node.type in _EFFECTS or any(map(has_effect, node.children))

    def rewrite(node: Node) -> bytes:
        if not has_effect(node):
            return data[node.start_byte : node.end_byte]
        if node.type == "call_expression":
            function, listed = node.children[0], node.children[-1]
            arguments = [child for child in listed.named_children if child.type != "comment"]
            if len(arguments) > 1 and any(map(has_effect, arguments)):
                values = [rewrite(argument) for argument in arguments]
                moved = [n for n, argument in enumerate(arguments) if not argument.type.endswith("literal")]
                names = [b"argument%d_%d" % (node.start_byte, n) for n in range(len(values))]
                setting = b"".join(b"__auto_type %s = (0, %s); " % (names[n], values[n]) for n in moved)
                passed = b", ".join(names[n] if n in moved else value for n, value in enumerate(values))
                return b"({ %s%s (%s); })" % (setting, rewrite(function), passed)
        pieces, place = [], node.start_byte
        for child in node.children:
            pieces += [data[place : child.start_byte], rewrite(child)]
            place = child.end_byte
        return b"".join([*pieces, data[place : node.end_byte]])

    root = parse_bytes(data, Language.C)
    try:
        return text.decode(rewrite(root))
    except RecursionError:
        return source
