"""The interpreter, with injected faults, in the place of a GPU and its JIT.

Set REDUCE_NVPTX_DRIVER=tests.doubles:BuggyJit, or use the `buggy_gpu` fixture.  A fault is a function from a
module and a level to changes in its text.  Like the real ones, these are peephole bugs that constants hide.
"""

import contextlib
import re
from typing import ClassVar

from interestingness.core.outcome import Ending, Stopped
from interestingness.device.driver import Card
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.machine import Interpreter
from interestingness.ptx import dataflow, effects
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import Label, Name, join_image, split_image
from reducer.engine.edit import Change, apply


def chains(module, *mnemonics):
    """Each run of these instructions in which one feeds the next, and whose first input is not a constant."""
    for function in module.definitions.values():
        origins, constants = {}, set()
        for statement, instruction in function.instructions():
            reads, writes = effects.reads(instruction), effects.writes(instruction)
            is_constant = (
                effects.is_pure(instruction) and instruction.opcode != "ld" and constants >= set(reads)
            )
            fed = [chain for name in reads for chain in origins.get(name, ())]
            if instruction.opcode != "mov":
                starts = [[]] * (not is_constant)
                fed = [
                    [*chain, (statement, instruction)]
                    for chain in fed + starts
                    if len(chain) < len(mnemonics) and instruction.mnemonic in mnemonics[len(chain)].split()
                ]
                yield from (chain for chain in fed if len(chain) == len(mnemonics))
            for name in writes:
                origins[name] = fed[:8]
                is_set = name not in constants and is_constant and not instruction.guard
                (constants.add if is_set else constants.discard)(name)


def widen_16_bit_negation(module, level):
    """-(-32768) and abs (-32768) in 16 bits, sign-extended, come out as 32768."""
    if level >= 1:
        for *_, (statement, cvt) in chains(module, "neg.s16 abs.s16", "cvt.s32.s16"):
            result = cvt.operands[0]
            wrong = f"setp.eq.s32 %bug, {result}, -32768; @%bug mov.u32 {result}, 32768;"
            yield Change(statement.end, statement.end, f" {{ .reg .pred %bug; {wrong} }}")


def drop_negation_between_min_and_max(module, level):
    if level >= 1:
        for _, (statement, neg), _ in chains(module, "min.u32", "neg.s32", "max.s32"):
            yield Change(statement.start, statement.end, str(neg).replace("neg.s32", "mov.u32"))


def wrap_saturation_after_borrow(module, level):
    if level >= 1:
        for _, (statement, sub) in chains(module, "subc.u32", "sub.sat.s32"):
            yield Change(statement.start, statement.end, str(sub).replace("sub.sat", "add"))


def skip_loops_that_read_unset_registers(module, level):
    """GCC PR104440: a loop runs only once if it reads, however harmlessly, a register before it is set."""
    unset = dataflow.unset_reads(module) if level >= 1 else ()
    for function in module.definitions.values():
        labels, reads = {}, []
        for statement in function.body:
            node = statement.node
            if isinstance(node, Label):
                labels[node.name] = statement.start
            elif hasattr(node, "opcode"):
                reads += [
                    statement.start for name in effects.reads(node) if f"{function.name}:{name}" in unset
                ]
                target = node.operands[0] if node.opcode == "bra" else None
                if isinstance(target, Name) and any(at > labels.get(target.name, at) for at in reads):
                    yield Change(statement.start, statement.end, "ret;" * (not node.guard))


class FaultyMachine:
    def __init__(self, driver):
        self.driver, self.interpreter = driver, Interpreter()

    def __getattr__(self, name):
        return getattr(self.interpreter, name)

    def load(self, image, level):
        self.level = level
        modules = [self.driver.miscompile(module, level) for module in split_image(image)]
        return self.interpreter.load(join_image(modules) if "\0" in image else modules[0], level)

    def launch(self, *arguments):
        try:
            return self.interpreter.launch(*arguments)
        except CannotJudge:
            raise Stopped(Ending.HANG) from None


class SoundJit:
    version, cuda = "0.0", "0.0"
    cards: ClassVar = [Card(0, "Interpreter", "sm_90")]
    faults = ()
    machine = FaultyMachine

    def attach(self, ordinal):
        return 64

    @contextlib.contextmanager
    def session(self, deep_stack):
        yield self.machine(self)

    def is_running_a_kernel(self):
        return False

    def is_spent(self):
        return False

    def miscompile(self, text, level):
        if re.search(r"\.file .*(newlib|libgomp|libgfortran)", text):
            return text
        return apply(text, {change for fault in self.faults for change in fault(parse(text), level)})


class BuggyJit(SoundJit):
    faults = (widen_16_bit_negation, drop_negation_between_min_and_max, wrap_saturation_after_borrow)


class UnsetLoopJit(SoundJit):
    faults = (skip_loops_that_read_unset_registers,)
