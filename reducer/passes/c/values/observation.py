"""One run on the host, with probes, that tells which statements ran and which integers they saw."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import resources
from typing import NamedTuple

from reducer.passes.c.editing.places import values
from reducer.passes.c.model.effects import escapes
from reducer.passes.c.model.program import Program, analyse, arguments_of
from reducer.passes.c.model.syntax import LISTS, LITERALS, Node, is_statement, unwrapped, wrapped
from reducer.passes.c.model.types import INTEGER, type_of
from reducer.passes.edit import Change, Subject, apply

VISITS = 128
"""How many visits of each probe are seen."""
_MOST_VALUES = 400
"""Beyond this many, probes would cost more time than they save: only calls and loops get them."""


class Value(NamedTuple):
    number: int
    bits: int
    is_signed: bool

    @property
    def type(self) -> str:
        """After the integer promotions."""
        if self.bits > 32:
            return "long" if self.is_signed else "unsigned long"
        return "int" if self.is_signed else "unsigned"

    @property
    def literal(self) -> str:
        """One token that converts to the value, unless the value is a small negative one."""
        if -0x8000 <= self.number < 1000:
            return str(self.number)
        return hex(self.number % (1 << self.bits))

    @property
    def typed_literal(self) -> str:
        """An expression of the value's own type."""
        suffix = "u" * (not self.is_signed) + "l" * (self.bits > 32)
        if self.number == -(1 << self.bits - 1):
            return f"({self.number + 1}{suffix} - 1)"
        return (self.literal if self.number >= 0 else str(self.number)) + suffix


class Run:
    def __init__(self, events: Iterable[tuple[Node, Value]], probed: Iterable[Node]) -> None:
        self.events = list(events)
        self.probed = frozenset(probed)
        self.visits: dict[Node, list[int]] = defaultdict(list)
        """For each node, where it is among the events."""
        for index, (node, _) in enumerate(self.events):
            self.visits[node].append(index)

    def values(self, node: Node) -> list[Value]:
        return [self.events[index][1] for index in self.visits.get(unwrapped(node), ())]

    def constant(self, node: Node) -> Value | None:
        seen = set(self.values(node))
        return seen.pop() if len(seen) == 1 else None

    def never_ran(self, statement: Node) -> bool:
        return statement in self.probed and statement not in self.visits


def observed(subject: Subject) -> Run | None:
    """Made once for each text.  None if nothing runs, or the host cannot run it."""
    program = analyse(subject)
    if observed not in program.memory:
        program.memory[observed] = (
            _observe(program, subject.observe) if subject.runs and program.main else None
        )
    run: Run | None = program.memory[observed]
    return run


def _observe(program: Program, observe: Callable[[str], str | None]) -> Run | None:
    probed = [*_statements(program), *_integers(program)]
    output = observe(instrument(program, probed))
    found = re.findall(r"^@probe (\d+) (-?\d+) (\d+)$", output or "", re.M)
    events = ((probed[int(index)], _value(int(bits), int(number))) for index, bits, number in found)
    return Run(events, probed) if found else None


def _value(bits: int, number: int) -> Value:
    return Value(number - (1 << 64) if bits < 0 and number >> 63 else number, abs(bits), bits < 0)


def instrument(program: Program, probed: list[Node]) -> str:
    """The program without its parallelism, and with a probe on each of these nodes."""
    marks: list[tuple[int, int, str]] = []
    for index, node in enumerate(probed):
        if not is_statement(node):
            before, after = f" PROBE_VALUE ({index}, ", ")"
        elif node.parent.type in LISTS:
            before, after = f"PROBE_STATEMENT ({index})", ""
        else:
            before, after = f"{{ PROBE_STATEMENT ({index})", "}"
        marks += (node.start, 2 * len(program.text) - node.length, before), (node.end, node.length, after)
    marks.sort(key=lambda mark: mark[:2])
    text = apply(
        program.text,
        (Change(one.start, one.end, " " * (one.end - one.start)) for one in program.parallel.values()),
    )
    starts = [0, *(position for position, _, _ in marks)]
    body = "".join(
        text[start:position] + mark for start, (position, _, mark) in zip(starts, marks, strict=False)
    )
    probes = resources.files(__package__).joinpath("probes.c").read_text()
    sizes = f"#define PROBE_COUNT {len(probed) + 1}\n#define PROBE_VISITS {VISITS}\n"
    return sizes + probes + body + text[starts[-1] :]


def _statements(program: Program) -> Iterator[Node]:
    for function in program.functions:
        if not program.has_specifier(function, "constexpr"):
            for node in function.walk():
                is_plain = is_statement(node) and node.type not in ("case_statement", "labeled_statement")
                is_body = node.field == "body" and node.parent.type in (
                    "function_definition",
                    "lambda_expression",
                    "try_statement",
                    "catch_clause",
                    "switch_statement",
                )
                if is_plain and not is_body and node.parent.type != "parenthesized_expression":
                    yield node


def _integers(program: Program) -> list[Node]:
    """An argument is taken to be an integer if its parameter is one."""
    passed = set()
    for function, symbol in program.functions.items():
        kinds = [type_of(program, name) for name in program.parameters(function)]
        for call in program.calls(symbol) or ():
            pairs = zip(arguments_of(call), kinds, strict=False)
            passed |= {unwrapped(argument) for argument, kind in pairs if kind == INTEGER} | {call}
    found = [
        node
        for node in values(program, None)
        if (type_of(program, node) == INTEGER or (node in passed and node.type != "call_expression"))
        and (node.type not in LITERALS or node in passed)
        and not _may_be_reference(program, node, passed)
    ]
    if len(found) <= _MOST_VALUES:
        return found
    return [node for node in found if node in passed or node.parent.parent.type == "for_statement"]


def _may_be_reference(program: Program, node: Node, passed: set[Node]) -> bool:
    """A probe gives a copy, which neither a C++ reference nor a macro may expect."""
    parent = wrapped(node).parent
    if parent.type == "argument_list" and node not in passed:
        callee = program.callee(parent.parent)
        return (
            program.is_cxx
            or not callee
            or (not callee.declarations and not callee.name.startswith("__builtin"))
        )
    return (
        program.is_cxx
        and node in program.symbol
        and escapes(program, program.symbol[node])
        and node not in passed
    )
