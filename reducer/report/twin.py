"""The nearest passing twin: the reduced PTX with one small edit after which the bug is gone."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from interestingness.judging import verdict
from interestingness.judging.comparison import agree
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame
from interestingness.judging.lab import Lab
from interestingness.judging.running import ends_alike
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from interestingness.ptx import effects
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import TYPE_SIZES, Instruction, Name, Number
from reducer.report import names
from reducer.report.expectation import choose_levels, levels_differ
from reducer.report.trial import Bench, loosen
from reducer.result import Reproducer

_MOST_EDITS = 96
_COMMUTATIVE = ("add", "addc", "and", "max", "min", "mul", "mul24", "or", "xor")
_SIBLINGS = {"add": "sub", "addc": "subc", "min": "max", "abs": "neg", "and": "or", "shl": "shr"}
_SIBLINGS |= {second: first for first, second in _SIBLINGS.items()}
_MODIFIERS = ("sat", "ftz", "uni", "volatile")


@dataclass(frozen=True)
class Twin:
    diff: str
    keeps_result: bool
    """Whether it gives, at both levels, just what the reduced PTX should give."""


def find_twin(ptx: Reproducer, lab: Lab, bench: Bench) -> Twin | None:
    """An edit that keeps the right result is nearer than any that changes it."""
    crashes = stage_of(ptx.bug) is Stage.JIT and ptx.bug.blame is Blame.JIT
    if not (levels_differ(ptx.bug) or crashes) or "\0" in ptx.case.text:
        return None
    # Each twin that still crashes or hangs costs a worker or a time-out, so those go a few at a time.
    is_cheap = bool(ptx.bug.actual and ptx.bug.actual.succeeded)
    texts = islice(list_twins(ptx.case.text, ptx.bug.operations), _MOST_EDITS)
    while bench.is_open and (batch := list(islice(texts, 32 if is_cheap else 4))):
        if found := list(filter(None, bench.map(lambda text: _try(text, ptx, lab), batch))):
            return max(found, key=lambda twin: twin.keeps_result)
    return None


def list_twins(text: str, operations: tuple[str, ...]) -> Iterator[str]:
    """The smallest kinds of edit first, and within a kind the operations that go wrong."""
    arithmetic = [pair for pair in parse(text).instructions() if pair[1].opcode in effects.ARITHMETIC]
    suspects = [pair for pair in arithmetic if pair[1].mnemonic in operations]
    for pairs in (suspects, [pair for pair in reversed(arithmetic) if pair not in suspects]):
        for vary in (
            _forbid_fusing,
            _swap_operands,
            _change_suffix,
            _change_constant,
            _change_opcode,
            _copy_operand,
        ):
            for statement, instruction in pairs:
                for changed in vary(instruction):
                    yield f"{text[: statement.start]}{changed}{text[statement.end :]}"


def _forbid_fusing(instruction: Instruction) -> Iterator[Instruction]:
    suffixes = instruction.suffixes
    if instruction.opcode in ("add", "sub", "mul") and suffixes in (("f32",), ("f64",)):
        yield replace(instruction, suffixes=("rn", *suffixes))


def _swap_operands(instruction: Instruction) -> Iterator[Instruction]:
    if instruction.opcode in _COMMUTATIVE and len(instruction.operands) == 3:
        result, first, second = instruction.operands
        if first != second:
            yield replace(instruction, operands=(result, second, first))


def _change_suffix(instruction: Instruction) -> Iterator[Instruction]:
    suffixes = instruction.suffixes
    for at, suffix in enumerate(suffixes):
        other = {"s": "u", "u": "s"}.get(suffix[:1], "?") + suffix[1:]
        if suffix in _MODIFIERS:
            yield replace(instruction, suffixes=(*suffixes[:at], *suffixes[at + 1 :]))
        elif other in TYPE_SIZES and instruction.opcode not in ("mov", "neg", "abs"):
            yield replace(instruction, suffixes=(*suffixes[:at], other, *suffixes[at + 1 :]))


def _change_constant(instruction: Instruction) -> Iterator[Instruction]:
    operands = instruction.operands
    for at, operand in enumerate(operands):
        if (
            isinstance(operand, Number)
            and isinstance(operand.value, int)
            and operand.text[1:2] not in tuple("fFdD")
        ):
            value = operand.value - 1 if operand.value > 0 else operand.value + 1
            number = Number(hex(value) if "x" in operand.text else str(value), value)
            yield replace(instruction, operands=(*operands[:at], number, *operands[at + 1 :]))


def _change_opcode(instruction: Instruction) -> Iterator[Instruction]:
    if instruction.opcode in _SIBLINGS:
        yield replace(instruction, opcode=_SIBLINGS[instruction.opcode])


def _copy_operand(instruction: Instruction) -> Iterator[Instruction]:
    size = next((TYPE_SIZES[each] for each in reversed(instruction.suffixes) if each in TYPE_SIZES), 1)
    if size > 1 and instruction.opcode != "mov":
        for source in dict.fromkeys(effects.sources(instruction)):
            if isinstance(source, Name):
                yield Instruction(
                    "mov", (f"b{8 * size}",), (instruction.operands[0], source), instruction.guard
                )


def _try(text: str, ptx: Reproducer, lab: Lab) -> Twin | None:
    bug = ptx.bug
    good, bad = choose_levels(bug)
    with Evidence(ptx.case.with_text(text), lab, loosen(bug.limits, lab.timeout)) as evidence:
        if stage_of(bug) is Stage.JIT:
            return Twin(_diff(ptx.case.text, text), False) if evidence.compile(bad).succeeded else None
        assert bug.expected and good is not None
        # An edit may well make a wild address or an endless loop, which the GPU must not see.
        known = {finding.kind for finding in bug.findings}
        if any(finding.kind not in known for finding in evidence.interpretation.faults):
            return None
        if bug.interpretable and evidence.interpretation.outcome is None:
            return None
        outcome = evidence.run(good)
        if not ends_alike(outcome, bug.expected) or verdict.shows(evidence, bug) is not False:
            return None
        return Twin(_diff(ptx.case.text, text), agree(ptx.case, outcome, bug.expected, bug.compares_output))


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(
        before.split("\n"), after.split("\n"), names.PTX, "twin.ptx", n=1, lineterm=""
    )
    return "\n".join(lines)
