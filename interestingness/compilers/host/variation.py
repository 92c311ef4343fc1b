"""Experiments on the host: each makes another of the choices that the language leaves to a target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from interestingness.compilers.build import Failed
from interestingness.compilers.compiler import Compiler
from interestingness.compilers.gcc.driver import Job
from interestingness.compilers.host import native
from interestingness.core import scratch, text
from interestingness.core.case import Case, Language, Model
from interestingness.core.outcome import Ending, Outcome
from interestingness.source import tokens
from interestingness.source.grammars import parse_bytes

_TARGET_MACROS = tuple(
    f"__{name}__"
    for name in "x86_64 i386 aarch64 powerpc64 linux GLIBC SSE SSE2 nvptx BIGGEST_ALIGNMENT".split()  # noqa: SIM905
)
_MORE_THREADS = {"OMP_NUM_THREADS": "3", "OMP_NUM_TEAMS": "2"}
_EFFECTS = ("call_expression", "update_expression", "assignment_expression")


@dataclass(frozen=True)
class Host:
    """Builds without sanitizers, which have their own layout and their own C library functions."""

    toolchain: Compiler
    timeout: float

    def run(
        self, case: Case, options: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> Outcome | None:
        """None if it cannot be built, or hangs."""
        with scratch.folder() as folder:
            job = Job(folder, self.timeout)
            try:
                native.build(case, self.toolchain, job, ["-w", "-ffp-contract=off", *options])
            except Failed:
                return None
            outcome = native.run(case, self.toolchain, job, environment)
        return None if outcome.ending is Ending.HANG else outcome

    def list_choices(self, case: Case, is_usual: Callable[[Outcome], bool], may_fuse: bool) -> Iterator[str]:
        """The choices that change the result from that of a plain build at -O0."""

        def changes(
            *options: str, variant: Case = case, environment: Mapping[str, str] | None = None
        ) -> bool:
            outcome = self.run(variant, ["-O0", *options], environment)
            return outcome is not None and not is_usual(outcome)

        if changes("-fpie", "-pie", environment={"PADDING": "." * 1000}):
            yield "its result on the host changes with the addresses of its objects, or from run to run"
        fusing = ("-O2", "-mfma", "-ffp-contract=fast")
        if may_fuse and _has_fma() and changes(*fusing) and not changes(*fusing, "-ffp-contract=off"):
            yield "its result on the host changes when a multiplication and an addition are fused"
        if case.model is Model.OPENMP and changes(environment=_MORE_THREADS):
            yield "its result on the host changes with the number of threads"
        if self.toolchain.reads_with_host:
            return
        if changes("-mlong-double-64"):
            yield "its result depends on long double, which has fewer bits on nvptx than on the host"
        if case.language is not Language.FORTRAN and (macro := tokens.find_name(case.text, _TARGET_MACROS)):
            yield f"it tests {macro}, which differs between nvptx and the host"
        if case.language is Language.C:
            ordered = case.with_text(_order_arguments(case.text))
            if ordered != case and changes(variant=ordered):
                yield "its result depends on the order in which a call's arguments are evaluated"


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
