"""The text under reduction as modules and functions, analysed once for all passes."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from interestingness.core.errors import UserError
from interestingness.ptx import effects
from interestingness.ptx.dataflow import Liveness, find_unset
from interestingness.ptx.flow import resolve
from interestingness.ptx.launch import LINE, Launch, find_launch
from interestingness.ptx.parser import PtxSyntaxError, parse
from interestingness.ptx.scopes import Resolved, find_scopes
from interestingness.ptx.syntax import Function, Instruction, Module, Statement, Variable
from reducer.engine.edit import Change
from reducer.passes.ptx.sweep import sweep

_REST_OF_LINE = re.compile(r"[ \t\r]*+(?://[^\n]*+)?\n")


class PtxUnit:
    """A module, and where it lies in the whole text."""

    def __init__(self, module: Module, number: int, offset: int) -> None:
        self.module, self.number, self.offset = module, number, offset

    def change(self, start: int, end: int, text: str) -> Change:
        return Change(self.offset + start, self.offset + end, text)

    def erase(self, start: int, end: int) -> Change:
        """Delete a span, with its line if nothing else stands there."""
        text, first = self.module.text, start
        while first and text[first - 1] in " \t":
            first -= 1
        rest = _REST_OF_LINE.match(text, end) if not first or text[first - 1] == "\n" else None
        return self.change(first, rest.end(), "") if rest else self.change(start, end, "")

    def change_signature(
        self, function: Function, results: Iterable[Variable], parameters: Iterable[Variable]
    ) -> Change:
        """Give a function another signature."""
        returned = ", ".join(map(str, results))
        words = [function.linkage and f".{function.linkage}", ".entry" if function.is_kernel else ".func"]
        words += [returned and f"({returned})", f"{function.name}({', '.join(map(str, parameters))})"]
        head = " ".join(filter(None, [*words, function.attributes]))
        return self.change(
            function.start, function.body_start, head if function.body is None else head + "\n"
        )


class RoutineBody:
    """A function's definition.  An index counts the statements of its body."""

    def __init__(self, unit: PtxUnit, function: Function) -> None:
        self.unit, self.function = unit, function
        self.statements: tuple[Statement, ...] = function.body or ()
        self.scopes = find_scopes(function)
        self.items = resolve(function, self.scopes)
        self.results = tuple(result.name for result in function.results)

    @cached_property
    def nodes(self) -> dict[int, Resolved]:
        return {index: item for index, item in enumerate(self.items) if isinstance(item, Resolved)}

    @cached_property
    def labels(self) -> dict[str, int]:
        return {item: index for index, item in enumerate(self.items) if isinstance(item, str)}

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.items, self.results)

    @cached_property
    def unset(self) -> set[str]:
        return find_unset(self.function, self.liveness)

    @cached_property
    def idle(self) -> frozenset[int]:
        """The instructions that have no bearing on what the function does."""
        return frozenset(self.nodes.keys() - sweep(self.nodes, self.labels, self.results)[0].keys())

    @cached_property
    def writers(self) -> dict[str, list[int]]:
        """The instructions that write each key."""
        writers: dict[str, list[int]] = {}
        for index, node in self.nodes.items():
            for key in node.writes:
                writers.setdefault(key, []).append(index)
        return writers

    @cached_property
    def readers(self) -> dict[str, list[int]]:
        """The instructions that read each name, be it a register, variable, function or label."""
        readers: dict[str, list[int]] = {}
        for index, node in self.nodes.items():
            for name in effects.reads(node.instruction):
                readers.setdefault(name, []).append(index)
        return readers

    def instruction(self, index: int) -> Instruction:
        return self.nodes[index].instruction

    def type_of(self, index: int, name: str) -> str | None:
        """The type of a scalar register, as seen from a statement."""
        register = self.scopes[index].register(name)
        return register.type if register and register.vector == 1 else None

    def place(self, index: int) -> tuple[int, int]:
        return self.unit.number, self.statements[index].start

    def erase(self, index: int) -> Change:
        return self.unit.erase(*self.statements[index][:2])

    def change(self, index: int, text: str) -> Change:
        return self.unit.change(*self.statements[index][:2], text)


class PtxProgram:
    """A module that cannot be parsed has a span but no unit: only the passes on plain text see it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [found.span() for found in re.finditer(r"[^\0]+", text) if found[0].strip()]
        self.units = list(self._parse())

    def _parse(self) -> Iterator[PtxUnit]:
        for number, (start, end) in enumerate(self.spans):
            try:
                yield PtxUnit(parse(self.text[start:end]), number, start)
            except PtxSyntaxError:
                continue

    @cached_property
    def routines(self) -> list[RoutineBody]:
        """The longest first."""
        found = (RoutineBody(unit, each) for unit in self.units for each in unit.module.definitions.values())
        return sorted(found, key=lambda routine: -len(routine.statements))

    @cached_property
    def places(self) -> dict[tuple[int, int], tuple[RoutineBody, int]]:
        """Each instruction, by the place that a trace gives it."""
        return {each.place(index): (each, index) for each in self.routines for index in each.nodes}

    @cached_property
    def launch(self) -> Launch | None:
        try:
            return find_launch(self.text)
        except UserError:
            return None

    @cached_property
    def kernel(self) -> RoutineBody | None:
        """The one that is launched."""
        name = self.launch and self.launch.kernel
        return next((each for each in self.routines if each.function.name == name), None)

    def relaunch(self, launch: Launch) -> Change:
        line = LINE.search(self.text)
        assert line
        return Change(*line.span(), f"// launch: {launch}")

    def change_signatures(
        self, name: str, results: Iterable[Variable], parameters: Iterable[Variable]
    ) -> list[Change]:
        """Change the signature of a function, and of each declaration of it."""
        results, parameters = tuple(results), tuple(parameters)
        return [
            unit.change_signature(function, results, parameters)
            for unit in self.units
            for function in unit.module.functions
            if function.name == name
        ]

    def fresh(self, stem: str) -> str:
        """A name with which no name in the text begins."""
        while stem in self.text:
            stem += "_"
        return stem


@lru_cache(maxsize=4)
def load(text: str) -> PtxProgram:
    return PtxProgram(text)
