"""Makes a result read as if a person had typed it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from interestingness.core.case import Case
from interestingness.ptx import effects
from interestingness.ptx.launch import LINE
from interestingness.ptx.parser import find_comments, parse
from interestingness.ptx.poison import initialise_registers
from interestingness.ptx.syntax import (
    Brace,
    Declaration,
    Directive,
    Function,
    Instruction,
    Label,
    Number,
    Opaque,
    Operand,
    Variable,
)
from reducer.engine.edit import Change, Subject, apply
from reducer.passes.ptx import registers
from reducer.passes.ptx.program import RoutineBody, load
from reducer.passes.ptx.trivia import delete_debugging

__all__ = ["TIDY", "initialise_registers"]

_INTEGER_PREFIXES = {1: "%p", 8: "%rb", 16: "%rs", 32: "%r", 64: "%rd", 128: "%rq"}
_FLOAT_PREFIXES = {"f32": "%f", "f64": "%fd"}


def strip_debugging(case: Case) -> str:
    return apply(case.text, next(delete_debugging(Subject(case)), ()))


def rename(case: Case) -> str:
    """Number registers, labels and parameters in order of use, and declare the registers first."""
    program = load(case.text)
    changes: list[Change] = []
    for routine in filter(_can_rename, program.routines):
        function, names = routine.function, _Names(routine)
        lines = [*names.rewrite()]
        body = "\n".join(["{", *names.declare(), *lines, "}"])
        changes.append(routine.unit.change(function.body_start, function.end, body))
        results, parameters = (map(names.renamed, each) for each in (function.results, function.parameters))
        changes.append(routine.unit.change_signature(function, results, parameters))
    return apply(case.text, changes)


def rename_kernel(case: Case) -> str:
    program = load(case.text)
    kernels = [routine for routine in program.routines if routine.function.is_kernel]
    if len(kernels) != 1 or "\0" in case.text or kernels[0].unset or re.search(r"(?<![\w$%.])k\b", case.text):
        return case.text
    return re.sub(rf"(?<![\w$%.]){re.escape(kernels[0].function.name)}(?![\w$])", "k", case.text)


def lay_out(case: Case) -> str:
    """The launch line first, a statement a line, and one tab.  Text with other comments is left alone."""
    program = load(case.text)
    comments = [case.text[start:end] for start, end in find_comments(case.text)]
    if "\0" in case.text or not program.units or not all(map(LINE.match, comments)):
        return case.text
    (unit,) = program.units
    module = unit.module
    parts = [(start, _spell(module.text[start:end], node) + "\n") for start, end, node in module.statements]
    for function in module.functions:
        head = unit.change_signature(function, function.results, function.parameters).text
        parts.append(
            (
                function.start,
                f"{head};\n" if function.body is None else f"\n{head}{_lay_out_body(module.text, function)}",
            )
        )
    launch = [f"// launch: {program.launch}\n"] if program.launch else [f"{each}\n" for each in comments]
    text = "".join([*launch, *(text for _, text in sorted(parts))])
    return text if len(parse(text).functions) == len(module.functions) else case.text


TIDY: tuple[Callable[[Case], str], ...] = (strip_debugging, rename, rename_kernel, lay_out)


def _lay_out_body(text: str, function: Function) -> str:
    lines, depth, previous = ["{"], 1, None
    for start, end, node in function.body or ():
        if (
            depth == 1
            and isinstance(previous, Declaration)
            and isinstance(node, Instruction)
            and "" not in lines
        ):
            lines.append("")
        if node == Brace(opens=False):
            depth -= 1
        indent = "" if isinstance(node, Label) else "\t" * depth
        lines.append(indent + _spell(text[start:end], node))
        if node == Brace(opens=True):
            depth += 1
        previous = node
    return "\n".join([*lines, "}\n"])


def _spell(text: str, node: object) -> str:
    if isinstance(node, Instruction):
        return str(replace(node, operands=tuple(map(_respell, node.operands))))
    if isinstance(node, Directive):
        return text.strip()
    return re.sub(r"(?<=\{) | (?=[},;])", "", " ".join(text.replace(",", ", ").split()))


def _respell(operand: Operand) -> Operand:
    is_small_hex = isinstance(operand, Number) and re.fullmatch(r"0x0*\d", operand.text)
    return registers.literal(int(operand.value)) if isinstance(operand, Number) and is_small_hex else operand


def _can_rename(routine: RoutineBody) -> bool:
    """A finding names an unset register, and nothing else can follow a name into these places."""
    directives = (each.node for each in (*routine.statements, *routine.unit.module.statements))
    text = routine.unit.module.text[routine.function.start : routine.function.end]
    module = routine.unit.module
    symbols = [each.name for each in module.variables] + [each.name for each in module.functions]
    return not (
        routine.unset
        or any(find_comments(text))
        or any(re.fullmatch(r"[pvm]\d+|\$L\d+|%[a-z]{1,2}\d+", name) for name in symbols)
        or any(
            isinstance(node, Directive) and node.name.startswith(("section", "call", "branch"))
            for node in directives
        )
        or any(
            isinstance(each, Opaque) for node in routine.nodes.values() for each in node.instruction.operands
        )
    )


class _Names:
    def __init__(self, routine: RoutineBody) -> None:
        self.routine = routine
        self.names: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.kinds: dict[str, str] = {}
        for variable in (*routine.function.results, *routine.function.parameters):
            self.names[variable.name] = self._number("p")
        self.jumped_to = {target for node in routine.nodes.values() for target in node.targets or ()}
        self.labels = {
            key: f"$L{number}" for number, key in enumerate(k for k in routine.labels if k in self.jumped_to)
        }

    def renamed(self, variable: Variable, index: int = -1) -> Variable:
        return replace(variable, name=self._rename(index, variable.name))

    def declare(self) -> Iterator[str]:
        for prefix, kind in sorted(self.kinds.items(), key=lambda pair: (registers.width(pair[1]), pair)):
            yield f".reg .{kind} {prefix}<{self.counts[prefix]}>;"

    def rewrite(self) -> Iterator[str]:
        routine = self.routine
        for index, (start, end, node) in enumerate(routine.statements):
            scope = routine.scopes[index + 1 if node == Brace(opens=True) else index]
            match node:
                case Instruction():
                    new = partial(self._rename, index)
                    yield str(effects.rewire(node, new, new))
                case Declaration(variables):
                    yield from (
                        f"{self.renamed(each, index) if each.count is None else each};"
                        for each in variables
                        if not _is_scalar(each)
                    )
                case Label(name):
                    yield from (
                        [f"{self.labels[scope.label(name)]}:"] if scope.label(name) in self.labels else []
                    )
                case Brace() if all(map(_is_scalar, (*scope.variables.values(), *scope.ranges.values()))):
                    continue
                case _:
                    yield routine.unit.module.text[start:end]

    def _rename(self, index: int, name: str) -> str:
        scope = self.routine.scopes[index]
        found = scope.find(name)
        if not found:
            return self.labels.get(scope.label(name), name)
        key, variable = found
        if key not in self.names:
            if _is_scalar(variable):
                kind = (
                    variable.type
                    if variable.type in ("pred", *_FLOAT_PREFIXES)
                    else f"b{registers.width(variable.type)}"
                )
                prefix = _FLOAT_PREFIXES.get(kind) or _INTEGER_PREFIXES[registers.width(kind)]
                self.kinds[prefix], self.names[key] = kind, self._number(prefix)
            else:
                self.names[key] = (
                    name
                    if variable.count
                    else self._number("v" if variable.space in ("param", "reg") else "m")
                )
        return self.names[key]

    def _number(self, prefix: str) -> str:
        self.counts[prefix] += 1
        return f"{prefix}{self.counts[prefix] - 1}"


def _is_scalar(variable: Variable) -> bool:
    return variable.space == "reg" and variable.vector == 1 and not variable.dimensions
