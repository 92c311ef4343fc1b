"""Inputs for the tests of the PTX passes, and models of the JIT's bugs."""

import functools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.device.execution import run_kernel
from interestingness.interpreter.findings import CannotJudge, Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx import effects
from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.launch import find_launch
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Instruction, Label
from reducer.engine.edit import Change, Subject, apply
from reducer.passes.ptx import SCHEDULE
from tests.conftest import EXAMPLES
from tests.harness import shrink

SAMPLES = Path(__file__).parent / "samples"
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
REGISTERS = ".reg .b32 %a, %b, %c, %d; .reg .b64 %out; .reg .pred %p;"


def sample(name):
    return (SAMPLES / name).read_text()


@functools.cache
def generated(seed, statements=35):
    script = EXAMPLES.parent / "scripts" / "gen_ptx.py"
    text = subprocess.check_output([sys.executable, script, str(seed), str(statements)], text=True)
    return (EXAMPLES / "ptx" / "carry.ptx").read_text().splitlines(keepends=True)[0] + text


def kernel(body, launch="k<<<1, 1>>>(u32[4] = 7)", before=""):
    """`body` is statements parted by `;` or new lines.  `%out` holds the first argument."""
    return (
        f"// launch: {launch}\n{HEADER}{before}\n.entry k(.param .u64 out)\n{{\n{REGISTERS}\n"
        f"ld.param.u64 %out, [out];\n{body}\n}}\n"
    )


def case_of(text):
    return Case("k.ptx", text, Language.PTX)


def results(source, text, **fields):
    """The text after each edit that a pass lists."""
    return [apply(text, edit) for edit in source(Subject(case_of(text), **fields))]


def spelt(text):
    return [str(instruction) for _, instruction in parse(text).instructions()]


def opcodes(text):
    return [instruction.opcode for _, instruction in parse(text).instructions()]


def interpret(text):
    """The buffers, or None if the run is not well defined."""
    machine = Interpreter()
    try:
        outcome = run_kernel(machine, text, find_launch(text), 0)
    except (CannotJudge, UserError):
        return None
    is_defined = all(finding.severity is not Severity.UNDEFINED for finding in machine.findings)
    return outcome.buffers if outcome.succeeded and is_defined else None


@dataclass(frozen=True)
class Peephole:
    """Spoils the result of a chain of dependent instructions in one block, unless it could be folded."""

    chain: tuple[str, ...]
    """The start of each mnemonic."""
    mask: int = 3
    bits: int = 0
    """Only a result with these bits under the mask is spoilt."""
    needs: str = ""
    """An opcode that must stand in the same function."""
    lane: int | None = None

    def miscompile(self, text):
        changes = []
        for function in parse(text).definitions.values():
            if not self.needs or any(each.opcode == self.needs for _, each in function.instructions()):
                changes += [Change(end, end, self._spoil(name)) for end, name in self._find(function)]
        return apply(text, changes)

    def wrong_bytes(self, text):
        broken = self.miscompile(text)
        right = interpret(text) if broken != text and not unset_reads(parse(text)) else None
        wrong = right and interpret(broken)
        positions = [at for at, argument in enumerate(find_launch(text).arguments) if argument.is_buffer]
        return [
            (position, offset)
            for position, one, other in zip(positions, right or (), wrong or (), strict=False)
            for offset in range(len(one))
            if one[offset] != other[offset]
        ]

    def describe(self, case):
        return Subject(case, wrong_bytes=functools.partial(self.wrong_bytes, case.text))

    def reduce(self, text, schedule=SCHEDULE):
        assert self.wrong_bytes(text), "the model must show in the input"
        best, count = shrink(
            case_of(text), schedule, lambda c: bool(self.wrong_bytes(c.text)), 4, self.describe
        )
        return best.text, count

    def _find(self, function):
        matched, constants = {}, set()
        for _, end, node in function.body:
            if isinstance(node, Label):
                matched, constants = {}, set()
            if not isinstance(node, Instruction):
                continue
            read, written = effects.reads(node), effects.writes(node)
            lengths = {0}.union(*(matched.get(name, ()) for name in read))
            if node.opcode != "mov":
                lengths = {
                    n + 1 for n in lengths if n < len(self.chain) and node.mnemonic.startswith(self.chain[n])
                }
            is_constant = node.opcode in effects.ARITHMETIC and constants.issuperset(read)
            constants = constants | set(written) if is_constant else constants - set(written)
            matched.update(dict.fromkeys(written, set() if is_constant else lengths))
            if len(self.chain) in lengths and node.opcode != "mov" and not is_constant and not node.guard:
                yield end, written[0]

    def _spoil(self, name):
        lane = (
            "" if self.lane is None else f"mov.u32 %tt, %laneid; setp.eq.and.u32 %qq, %tt, {self.lane}, %qq;"
        )
        return (
            f"{{ .reg .pred %qq; .reg .b32 %tt; and.b32 %tt, {name}, {self.mask}; "
            f"setp.eq.u32 %qq, %tt, {self.bits}; {lane} @%qq xor.b32 {name}, {name}, 0x50; }}"
        )
