"""Makes basic blocks ready to run: a step for each instruction, or one Python function if they are hot."""

import re
from typing import Any

from interestingness.interpreter.control import translate_ending
from interestingness.interpreter.journal import refuse
from interestingness.interpreter.routine import ENDS_BLOCK
from interestingness.interpreter.special import is_special, read_special
from interestingness.interpreter.threads import Assignment, CodeBlock, Strand
from interestingness.interpreter.translate import translate
from interestingness.interpreter.values import unset_register

HOT = 400
"""Compiling an instruction costs about as much as this many runs of it save."""
_OPERAND = re.compile(r"\b[a-e]\b")


def prepare(block: CodeBlock) -> None:
    block.translations = [
        translate_ending(block, instruction, scope)
        if instruction.opcode in ENDS_BLOCK
        else translate(instruction, scope)
        for _, instruction, scope in block.source.items
    ]
    steps = [translation.step for translation in block.translations]
    if block.source.items[-1][1].opcode not in ENDS_BLOCK:
        following = block.following
        steps.append(lambda registers, strand: following)
    block.cost = len(steps) + 2
    block.steps = block.plain = list(enumerate(steps))


def supply(strand: Strand, missing: KeyError) -> None:
    """Give a value to a register or a symbol that is read for the first time."""
    (key,) = missing.args
    if type(key) is not str or key in strand.registers:
        raise missing
    routine, _, symbols = strand.code
    grid = strand.warp.grid
    if key in routine.widths:
        value = strand.registers[key] = unset_register(key, routine.widths[key])
        if routine.widths[key]:
            grid.journal.note_read(value.origin)
    elif is_special(key):
        strand.registers[key] = read_special(strand, key)
    elif key in routine.statics:
        address = grid.image.address(routine.module, routine.statics[key], routine.function.name)
        strand.registers[key] = symbols[key] = address
    elif key == "_":
        refuse("the sink _ is read")
    else:
        strand.registers[key] = symbols[key] = grid.image.resolve(routine.module, key)


def _spell(assignment: Assignment) -> str:
    operands = [f"r[{each!r}]" if isinstance(each, str) else f"({each})" for each in assignment.sources]
    expression = _OPERAND.sub(lambda found: operands["abcde".index(found[0])], assignment.expression)
    return f"r[{assignment.target!r}] = {expression}"


def compile_block(block: CodeBlock, strand: Strand) -> None:
    """Write in line the instructions whose operands are plain now.  If they cease to be, their steps run."""
    namespace: dict[str, Any] = {f"step{at}": step for at, step in block.plain}
    lines = ["def run(r, s):"]
    varying = {key for key, value in strand.registers.items() if type(value) is not int}
    for at, translation in enumerate(block.translations[: len(block.plain) - 1]):
        call = f"s.at = {at}; step{at}(r, s)"
        assignment = translation.assignments[0] if translation.assignments and not translation.guard else None
        if assignment and (assignment.expression == "a" or varying.isdisjoint(assignment.sources)):
            lines += [f" try: {_spell(assignment)}", f" except (TypeError, KeyError): {call}"]
        else:
            lines.append(f" {call}")
    last = len(block.plain) - 1
    lines.append(f" s.at = {last}; return step{last}(r, s)")
    exec("\n".join(lines), namespace)
    block.steps = [(0, namespace["run"])]
