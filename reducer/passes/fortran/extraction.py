"""Writes a new program from the last few steps that led to a value.

A JIT bug needs particular values at a short chain of operations.  The host sets those values, so that no
compiler of the device's code can fold the chain, and checks the result.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from interestingness.core.outcome import Ending
from interestingness.judging.comparison import WRONG_STATUS, WRONG_VALUES
from interestingness.source.directives.constructs import Construct
from interestingness.source.fortran.source import Source, Unit
from interestingness.source.fortran.types import Type, type_of
from reducer.passes.fortran import naming
from reducer.passes.fortran.editing import rewritten, substitute
from reducer.passes.fortran.tracing import TracedStep, TracedValue

Origins = dict[TracedStep, list[TracedStep | None]]
"""For each operand of a step, the step that computed it."""
CHECKS = {
    WRONG_STATUS: "if ({result} /= {right}) stop 1",
    Ending.ABORT: "if ({result} /= {right}) call abort",
    WRONG_VALUES: "print '(g0)', {result}",
}
"""For each symptom, a last statement that turns a wrong result into it."""


def origins_of(source: Source, steps: Sequence[TracedStep]) -> Origins:
    latest: dict[tuple[Unit, str], TracedStep] = {}
    origins: Origins = {}
    for step in steps:
        unit = step.statement.block.unit
        if step.operands is not None:
            setters = [latest.get((unit, source.spell(operand.node))) for operand in step.operands]
            # Something that was not probed may have set the variable since.
            origins[step] = [
                setter if setter in origins and setter and setter.result.number == operand.number else None
                for setter, operand in zip(setters, step.operands, strict=True)
            ]
        latest[unit, source.spell(step.result.node)] = step
    return origins


def backward_slice(last: TracedStep, origins: Origins, count: int) -> list[TracedStep]:
    """The nearest `count` steps that lead to `last`, in an order in which they can run."""
    nearest = [last]
    for step in nearest:
        nearest += (origin for origin in dict.fromkeys(origins[step]) if origin and origin not in nearest)
        if len(nearest) >= count:
            break
    order = {step: index for index, step in enumerate(origins)}
    return sorted(nearest[:count], key=order.__getitem__)


def program_for(
    source: Source, steps: Sequence[TracedStep], origins: Origins, region: Construct, check: str
) -> str | None:
    writer = _Writer(source, Counter(origin for step in steps for origin in origins[step]))
    for step in steps:
        writer.add(step, origins[step], is_last=step is steps[-1])
    result, expected = writer.terms[steps[-1]], steps[-1].result
    literal = expected.type.literal(expected.number)
    if not literal or not writer.inputs or None in writer.inputs.values():
        return None
    family, construct = region.directive.family, region.directive.name[0]
    lines = [
        *(f"{kind} {', '.join(names)}" for kind, names in writer.declared.items()),
        *(f"{name} = {value}" for name, value in writer.inputs.items()),
        f"!${family} {construct} "
        + (f"copyout({result})" if family == "acc" else f"map({result})")
        + writer.private(result, construct),
        *writer.lines,
        f"!${family} end {construct}",
        check.format(result=result, right=literal),
        "end",
    ]
    return "\n".join(lines)


class _Writer:
    def __init__(self, source: Source, uses: Counter[TracedStep | None]) -> None:
        self.source, self.uses = source, uses
        self.fresh = naming.fresh_names(())
        self.declared: dict[Type, list[str]] = defaultdict(list)
        self.inputs: dict[str, str | None] = {}
        self.lines: list[str] = []
        self.terms: dict[TracedStep, str] = {}
        self._input_names: dict[tuple[str, int | float], str] = {}

    def add(self, step: TracedStep, origins: list[TracedStep | None], is_last: bool) -> None:
        """A value that is used once is written out where it is used."""
        assert step.statement.node and step.operands is not None
        formula = step.statement.node.named_children[-1]
        changes = [
            substitute(
                operand.node, self.terms[origin] if origin and origin in self.terms else self._input(operand)
            )
            for operand, origin in zip(step.operands, origins, strict=True)
        ]
        term = rewritten(self.source, formula.start_byte, formula.end_byte, changes)
        is_worth_a_name = self.uses[step] > 1 and formula.type not in ("identifier", "number_literal")
        if is_last or is_worth_a_name or type_of(self.source, formula) != step.result.type:
            name = self._variable(step.result.type)
            self.lines.append(f"{name} = {term}")
            term = name
        self.terms[step] = term

    def private(self, result: str, construct: str) -> str:
        """Otherwise the region would copy unset values in."""
        names = [n for group in self.declared.values() for n in group if n != result and n not in self.inputs]
        return f" private({', '.join(names)})" if names and construct != "kernels" else ""

    def _input(self, operand: TracedValue) -> str:
        key = self.source.spell(operand.node), operand.number
        if key not in self._input_names:
            name = self._input_names[key] = self._variable(operand.type)
            self.inputs[name] = operand.type.literal(operand.number)
        return self._input_names[key]

    def _variable(self, kind: Type) -> str:
        self.declared[kind].append(name := next(self.fresh))
        return name
