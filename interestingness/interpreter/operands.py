"""Turns the operands of an instruction into registers and constants, and its arithmetic into steps."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from interestingness.interpreter.journal import refuse
from interestingness.interpreter.literals import literal
from interestingness.interpreter.mnemonic import width
from interestingness.interpreter.operation import Operation, Spread, Unsupported, apply, formula
from interestingness.interpreter.scope import COMPONENTS, Binding, BindingScope
from interestingness.interpreter.threads import Assignment, Source, Step, Strand
from interestingness.interpreter.values import WARP_SIZE, Registers, Value, ones
from interestingness.ptx.syntax import Group, Name, Number, Offset, Operand

SINK = "_"


def fetch(registers: Registers, source: Source) -> Value:
    return registers[source] if type(source) is str else source


@lru_cache(maxsize=1 << 12)
def _step_maker(in_registers: tuple[bool, ...]) -> Callable[..., Step]:
    """Compiles once for all instructions that differ only in which registers and constants they name."""
    names = "abcde"[: len(in_registers)]
    fetched = [name for name, is_register in zip(names, in_registers, strict=True) if is_register]
    parameters = [name.upper() if name in fetched else name for name in names]
    lines = [
        f"def make(operation, function, target, {', '.join(parameters)}):",
        " def step(r, s):",
        *(f"  {name} = r[{name.upper()}]" for name in fetched),
        f"  if {' and '.join(f'type({name}) is int' for name in fetched) or True}:",
        f"   r[target] = function({', '.join(names)})",
        f"  else: r[target] = apply(operation, s.lanes, {', '.join(names)})",
        " return step",
    ]
    namespace: dict[str, Any] = {"apply": apply}
    exec("\n".join(lines), namespace)
    return namespace["make"]  # type: ignore[no-any-return]


def _move(target: str, source: Source) -> Step:
    def copy(registers: Registers, _: Strand) -> None:
        registers[target] = registers[source]  # type: ignore[index]

    def assign(registers: Registers, _: Strand) -> None:
        registers[target] = source

    return copy if isinstance(source, str) else assign


class Emitter:
    """Gathers the steps of one instruction, and what they took from its scope."""

    def __init__(self, scope: BindingScope) -> None:
        self._scope = scope
        self.bindings: list[tuple[str, Binding]] = []
        self.steps: list[Step] = []
        self.assignments: list[Assignment | None] = []
        self.written: dict[str, int] = {}
        """The keys and widths of the registers that it writes, in operand order."""
        self.changed: dict[str, int] = {}
        """The same for parameters and the carry flag."""
        self.address: Callable[[Registers, Strand], Value] | None = None
        self.is_pure = True
        self._temporaries = 0

    def bind(self, name: str) -> Binding:
        base, dot, component = name.partition(".")
        binding = self._scope.bind(base)
        self.bindings.append((base, binding))
        if not dot:
            return binding
        if not binding.space:
            return Binding(name, "")
        if COMPONENTS.get(component, 9) >= binding.vector or binding.vector == 1:
            refuse(f"{base} has no component {component}")
        return Binding(f"{binding.key}.{COMPONENTS[component]}", "reg", binding.bits)

    def temporary(self) -> str:
        self._temporaries += 1
        return f"{SINK} {self._temporaries}"

    def add(self, step: Step, assignment: Assignment | None = None) -> None:
        self.steps.append(step)
        self.assignments.append(assignment)

    def move(self, target: str, source: Source) -> None:
        self.add(_move(target, source), Assignment(target, "a", (source,)))

    def compute(self, target: str, operation: Operation, *sources: Source) -> str:
        if len(sources) != len(operation.sources):
            raise Unsupported
        maker = _step_maker(tuple(isinstance(source, str) for source in sources))
        assignment = Assignment(target, operation.expression, sources) if operation.expression else None
        self.add(maker(operation, operation.function, target, *sources), assignment)
        return target

    def compute_all(self, targets: Sequence[str], operations: Sequence[Operation], *sources: Source) -> None:
        """Several results, none of which may overwrite a source of the others."""
        pairs = list(zip(targets, operations, strict=False))
        held = [self.compute(self.temporary(), operation, *sources) for _, operation in pairs[1:]]
        self.compute(*pairs[0], *sources)
        for (target, _), temporary in zip(pairs[1:], held, strict=True):
            self.move(target, temporary)

    def target(self, operand: Operand, bits: int, may_be_wider: bool = False) -> tuple[str, int]:
        if not isinstance(operand, Name) or operand.sign:
            raise Unsupported
        if operand.name == SINK:
            return SINK, bits
        binding = self.bind(operand.name)
        if binding.space != "reg":
            refuse(f"{operand.name} is written, but is not a declared register")
        self._check_width(binding, bits, may_be_wider)
        self.written[binding.key] = binding.bits
        return binding.key, binding.bits

    def source(self, operand: Operand, kind: str, may_be_wider: bool = False) -> Source:
        if isinstance(operand, Number):
            return literal(operand, kind)
        bits = width(kind)
        if isinstance(operand, Offset) and not operand.indexed:
            total = formula(f"a+b&{ones(bits)}", (kind, kind), bits, Spread.SUM)
            base = self.source(Name(operand.base), kind)
            return self.compute(self.temporary(), total, base, operand.offset & ones(bits))
        if not isinstance(operand, Name) or operand.sign == "-":
            raise Unsupported
        if operand.name == "WARP_SZ":
            return WARP_SIZE
        binding = self.bind(operand.name)
        if binding.space == "param":
            raise Unsupported
        if binding.space != "reg":
            if bits == 64:
                return binding.key
            return self.compute(self.temporary(), formula(f"a&{ones(bits)}", ("b64",), bits), binding.key)
        self._check_width(binding, bits, may_be_wider)
        if operand.sign:
            return self.compute(self.temporary(), formula("a^1", ("pred",), 1), binding.key)
        return binding.key

    def elements(self, operand: Operand, count: int) -> Sequence[Operand]:
        if isinstance(operand, Group) and operand.bracket == "{" and len(operand.items) == count:
            return operand.items
        if count == 1:
            return [operand]
        if isinstance(operand, Name) and self.bind(operand.name).vector == count and count <= 4:
            return [Name(f"{operand.name}.{component}") for component in "xyzw"[:count]]
        raise Unsupported

    @staticmethod
    def _check_width(binding: Binding, bits: int, may_be_wider: bool) -> None:
        if binding.vector > 1 or binding.bits < bits or (binding.bits > bits and not may_be_wider):
            raise Unsupported
