"""Branches whose condition is unset or unspecified, and whether the way taken can matter.

Valid C may come out as `if (unset && false)`, with the tests in either order.  So where the two ways meet
again with nothing but arithmetic between, both are taken, and the registers that they disagree on inherit the
doubt.  Any other such branch matters.
"""

from collections.abc import Callable

from interestingness.interpreter.blocks import prepare, supply
from interestingness.interpreter.operation import apply, formula, select
from interestingness.interpreter.routine import ENDS_BLOCK
from interestingness.interpreter.threads import CodeBlock, Strand
from interestingness.interpreter.values import Registers, Value, unset_register

_MOST_BLOCKS = 16


def take_doubtful_branch(
    strand: Strand,
    predicate: Value,
    if_true: CodeBlock,
    if_false: CodeBlock,
    decide: Callable[[Strand, Value], CodeBlock],
) -> CodeBlock:
    block, at, registers = strand.block, strand.at, strand.registers
    meeting = _find_meeting(block, if_true, if_false)
    if not meeting:
        return decide(strand, predicate)
    strand.registers = _take_both(strand, registers, predicate, if_true, if_false, meeting)
    strand.block, strand.at = block, at
    return meeting


def _only_computes(block: CodeBlock) -> bool:
    if not block.steps:
        prepare(block)
    last = block.source.items[-1][1]
    if last.opcode in ENDS_BLOCK and last.opcode != "bra":
        return False
    return all(
        translation.is_pure and instruction.opcode not in ("div", "rem")
        for translation, (_, instruction, _) in zip(block.translations, block.source.items, strict=True)
        if instruction.opcode != "bra"
    )


def _rank(block: CodeBlock) -> int:
    return block.source.find_rank()


def _find_meeting(start: CodeBlock, *ways: CodeBlock) -> CodeBlock | None:
    pending = set(ways)
    for _ in range(_MOST_BLOCKS):
        block = min(pending, key=_rank)
        pending.remove(block)
        if not pending:
            return block
        following = set(block.successors)
        if not (following and _only_computes(block)) or _rank(block) <= _rank(start):
            return None
        if any(_rank(each) <= _rank(block) for each in following):
            return None
        pending |= following
    return None


def _take_both(
    strand: Strand,
    registers: Registers,
    predicate: Value,
    if_true: CodeBlock,
    if_false: CodeBlock,
    meeting: CodeBlock,
) -> Registers:
    true, false = (_take(strand, registers.copy(), way, meeting) for way in (if_true, if_false))
    widths = strand.code.routine.widths
    for key in true.keys() | false.keys():
        if key in widths and true.get(key) is not false.get(key):
            both = [side[key] if key in side else unset_register(key, widths[key]) for side in (true, false)]
            true[key] = apply(select(widths[key]), strand.lanes, *both, predicate)
    return true


def _take(strand: Strand, registers: Registers, block: CodeBlock, meeting: CodeBlock) -> Registers:
    """The registers with which a way that starts at a block reaches the meeting."""
    while block is not meeting:
        strand.block, strand.registers = block, registers
        strand.warp.grid.journal.work += 20 + block.cost
        branches = block.source.items[-1][1].opcode == "bra"
        for strand.at, step in block.plain[:-1]:
            while True:
                try:
                    step(registers, strand)
                    break
                except KeyError as error:
                    supply(strand, error)
        guard = block.translations[-1].guard
        target, *others = block.successors
        if branches and guard and others:
            if guard[0] not in registers:
                supply(strand, KeyError(guard[0]))
            taken = apply(formula(f"a^{int(guard[1])}", ("pred",), 1), strand.lanes, registers[guard[0]])
            if type(taken) is not int:
                return _take_both(strand, registers, taken, target, others[0], meeting)
            target = target if taken else others[0]
        block = target
    return registers
