"""What the names in a function stand for."""

from typing import NamedTuple

from interestingness.interpreter.journal import refuse
from interestingness.interpreter.mnemonic import width
from interestingness.interpreter.values import CARRY, PARAMETER
from interestingness.ptx.syntax import TYPE_SIZES, Variable

COMPONENTS = {"x": 0, "y": 1, "z": 2, "w": 3, "r": 0, "g": 1, "b": 2, "a": 3}


class Binding(NamedTuple):
    """`key` finds a register's or a parameter's value among the registers, or anything else's address."""

    key: str
    space: str
    """Nothing for a name from outside the function."""
    bits: int = 64
    vector: int = 1


class BindingScope:
    def __init__(self, parent: "BindingScope | None", widths: dict[str, int]) -> None:
        self.parent, self.widths = parent, widths
        self.depth: int = parent.depth + 1 if parent else 0
        self.variables: dict[str, Variable] = {}
        self.labels: dict[str, int] = {}
        self.bindings: dict[str, Binding] = {}
        widths[CARRY] = 1

    def declare(self, variable: Variable) -> None:
        is_range = variable.count is not None
        self.variables[variable.name + "<" if is_range else variable.name] = variable

    def key(self, name: str, variable: Variable) -> str:
        """Keys do not depend on positions, so that a translation outlives edits elsewhere."""
        return f"{name}#{self.depth}{variable.type}{variable.size}" if self.depth else name

    def bind(self, name: str) -> Binding:
        binding = self.bindings.get(name)
        if not binding:
            binding = self.bindings[name] = self._look_up(name)
        return binding

    def find_label(self, name: str) -> int | None:
        scope: BindingScope | None = self
        while scope and name not in scope.labels:
            scope = scope.parent
        return scope.labels[name] if scope else None

    def _look_up(self, name: str) -> Binding:
        variable = self.variables.get(name) or self._find_in_ranges(name)
        if not variable:
            return self.parent.bind(name) if self.parent else Binding(name, "")
        key = self.key(name, variable)
        if variable.space not in ("reg", "param"):
            return Binding(key, variable.space)
        if variable.type not in TYPE_SIZES:
            refuse(f"{name} has the unknown type .{variable.type}")
        if variable.space == "param":
            key = PARAMETER + key
            self.widths[key] = 8 * min(variable.size, 1 << 20)
            return Binding(key, "param", self.widths[key])
        bits = self.widths[key] = width(variable.type)
        if variable.vector > 1:
            self.widths.update({f"{key}.{index}": bits for index in range(variable.vector)})
        return Binding(key, "reg", bits, variable.vector)

    def _find_in_ranges(self, name: str) -> Variable | None:
        for cut in range(max(len(name.rstrip("0123456789")), len(name) - 9), len(name)):
            variable = self.variables.get(name[:cut] + "<")
            if variable and int(name[cut:]) < (variable.count or 0):
                return variable
        return None
