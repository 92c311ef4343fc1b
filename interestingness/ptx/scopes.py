"""Tells apart the registers and labels of one name that nested braces declare."""

import re
from typing import NamedTuple

from interestingness.ptx import effects
from interestingness.ptx.syntax import (
    Address,
    Brace,
    Declaration,
    Directive,
    Function,
    Instruction,
    Label,
    Name,
    Variable,
)

CARRY = "CC.CF"
"""The key of the carry flag.  Any other key is a name, with `@` and a number if braces enclose it."""

Condition = tuple[str, bool]
"""The key of a predicate, and the value that it must have."""


class Resolved(NamedTuple):
    """An instruction with its names resolved to keys.  A call's `.param` variables count as registers."""

    instruction: Instruction
    reads: tuple[str, ...]
    """Without the guard."""
    writes: tuple[str, ...]
    kills: tuple[str, ...]
    """Those of `writes` that it overwrites whole."""
    guard: Condition | None
    is_pure: bool
    targets: tuple[str, ...] | None
    """Where it may jump, or None if it goes straight on.  Leaving the function is a jump to no label."""


def name_of(key: str) -> str:
    return key.partition("@")[0]


class Scope:
    def __init__(self, function: Function, parent: "Scope | None" = None, number: int = 0) -> None:
        self.function, self.parent = function, parent
        self.tag = f"@{number}" if parent else ""
        self.variables: dict[str, Variable] = {}
        self.ranges: dict[str, Variable] = {}
        self.labels: dict[str, tuple[str, ...]] = {}
        """Each label, with the labels that it lists if it names a `.branchtargets`."""
        self._found: dict[str, tuple[str, Variable] | None] = {}
        self._nodes: dict[Instruction, Resolved] = {}

    def declare(self, variable: Variable) -> None:
        (self.variables if variable.count is None else self.ranges)[variable.name] = variable

    def find(self, name: str) -> tuple[str, Variable] | None:
        """The key and declaration of a name that the function declares, in any state space."""
        if name not in self._found:
            variable = self.variables.get(name) or self._find_in_ranges(name)
            outer = self.parent.find(name) if self.parent and not variable else None
            self._found[name] = (name + self.tag, variable) if variable else outer
        return self._found[name]

    def key(self, name: str) -> str:
        found = self.find(name)
        return found[0] if found else name

    def register(self, name: str) -> Variable | None:
        found = self.find(name)
        return found[1] if found and found[1].space == "reg" else None

    def label(self, name: str) -> str:
        return name + self._owner(name).tag

    def node(self, instruction: Instruction) -> Resolved:
        node = self._nodes.get(instruction)
        if node is None:
            node = self._nodes[instruction] = self._resolve(instruction)
        return node

    def _owner(self, label: str) -> "Scope":
        scope = self
        while scope.parent and label not in scope.labels:
            scope = scope.parent
        return scope

    def _find_in_ranges(self, name: str) -> Variable | None:
        for split in range(max(len(name.rstrip("0123456789")), len(name) - 9), len(name)):
            variable = self.ranges.get(name[:split])
            if variable and int(name[split:]) < (variable.count or 0):
                return variable
        return None

    def _keys(self, names: tuple[str, ...]) -> tuple[str, ...]:
        found = map(self.find, names)
        return tuple([each[0] for each in found if each and each[1].space in ("reg", "param")])

    def _resolve(self, instruction: Instruction) -> Resolved:
        opcode, operands, guard = instruction.opcode, instruction.operands, instruction.guard
        read = tuple([name for each in effects.sources(instruction) for name in effects.names(each)])
        reads, is_pure = self._keys(read), effects.is_pure(instruction)
        writes = kills = self._keys(effects.writes(instruction))
        targets: tuple[str, ...] | None = None
        match operands:
            case (Address(str(base), offset), *_) if opcode == "st" and self._is_passed(base):
                reads, writes, is_pure = self._keys(read[1:]), self._keys((base,)), True
                kills = () if offset else writes
            case (*_, Name(label)) if opcode in ("bra", "brx"):
                targets = tuple(map(self.label, self._owner(label).labels.get(label) or (label,)))
            case (Name(name), *_) if "." in name and not name.endswith(".x") and opcode[0] != "v":
                kills = ()  # One element of a vector: the first stands for all.
        if opcode in ("ret", "exit", "trap"):
            targets = ()
        if opcode == "ret":
            reads = tuple(result.name for result in self.function.results)
        if effects.accumulates(instruction):
            reads += writes
        if effects.reads_carry(instruction):
            reads += (CARRY,)
        if effects.writes_carry(instruction):
            writes, kills = (*writes, CARRY), (*kills, CARRY)
        condition = (self.key(guard.name), not guard.sign) if guard else None
        return Resolved(instruction, reads, writes, kills, condition, is_pure, targets)

    def _is_passed(self, name: str) -> bool:
        found = self.find(name)
        return found is not None and found[1].space == "param"


def find_scopes(function: Function) -> list[Scope]:
    """The scope of each statement of the body, and last that of the function."""
    scope = Scope(function)
    for variable in (*function.results, *function.parameters):
        scope.declare(variable)
    scopes: list[Scope] = []
    label = ""
    for index, (_, _, node) in enumerate(function.body or ()):
        scopes.append(scope)
        if isinstance(node, Instruction):
            continue
        match node:
            case Declaration(variables):
                for variable in variables:
                    scope.declare(variable)
            case Label(label):
                scope.labels[label] = ()
            case Directive("branchtargets", arguments):
                scope.labels[label] = tuple(re.findall(r"[\w$%]+", arguments))
            case Brace(opens):
                scope = Scope(function, scope, index) if opens else scope.parent or scope
    return [*scopes, scope]
