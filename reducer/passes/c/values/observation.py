"""One run on the host, with probes, that tells which statements ran and which numbers they saw."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import resources

from interestingness.source.c.effects import WRITES, escapes, target_of, write_to
from interestingness.source.c.program import Program, arguments_of
from interestingness.source.c.syntax import LISTS, LITERALS, Node, is_statement, unwrapped, wrapped
from interestingness.source.c.types import INTEGER, UNKNOWN, Type, type_of
from reducer.engine.edit import Change, Subject, apply
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.places import values
from reducer.passes.c.values.value import ObservedValue

VISITS = 128
"""How many visits of each probe are seen."""
_MOST_VALUES = 400
"""Beyond this many, probes would cost more time than they save: only calls and loops get them."""
_TYPES = {-32: "int", 32: "unsigned", -64: "long", 64: "unsigned long", 4: "float", 8: "double"}
"""By the width that a probe prints."""


class ObservedRun:
    def __init__(self, events: Iterable[tuple[Node, ObservedValue]], probed: Iterable[Node]) -> None:
        self.events = list(events)
        self.probed = frozenset(probed)
        self.visits: dict[Node, list[int]] = defaultdict(list)
        """For each node, where it is among the events."""
        for index, (node, _) in enumerate(self.events):
            self.visits[node].append(index)

    def values(self, node: Node) -> list[ObservedValue]:
        return [self.events[index][1] for index in self.visits.get(unwrapped(node), ())]

    def constant(self, node: Node) -> ObservedValue | None:
        seen = set(self.values(node))
        return seen.pop() if len(seen) == 1 else None

    def never_ran(self, statement: Node) -> bool:
        return statement in self.probed and statement not in self.visits


def observed(subject: Subject) -> ObservedRun | None:
    """Made once for each text.  None if nothing runs, or the host cannot run it."""
    program = analyse(subject)
    if observed not in program.memory:
        program.memory[observed] = (
            _observe(program, subject.observe) if subject.runs and program.main else None
        )
    run: ObservedRun | None = program.memory[observed]
    return run


def _observe(program: Program, observe: Callable[[str], str | None]) -> ObservedRun | None:
    numbers = _numbers(program)
    probed = [*_statements(program), *numbers]
    output = observe(_instrument(program, probed, numbers))
    found = re.findall(r"^@probe (\d+) (-?\d+) (\d+)$", output or "", re.M)
    events = ((probed[int(index)], _value(int(bits), int(number))) for index, bits, number in found)
    return ObservedRun(events, probed) if found else None


def _value(width: int, bits: int) -> ObservedValue:
    return ObservedValue(
        bits - (1 << 64) if width < 0 and bits >> 63 else bits, _TYPES.get(width, "unsigned long")
    )


def _instrument(program: Program, probed: list[Node], numbers: dict[Node, Type]) -> str:
    """The program without its parallelism, and with a probe on each of these nodes."""
    marks: list[tuple[int, float, str]] = []
    # Where, in what order there, and what.  Closing marks come first, and inner ones stay inside.
    for index, node in enumerate(probed):
        length: float = node.length
        if node in numbers:
            before, after = f" PROBE_{'INTEGER' if numbers[node] == INTEGER else 'FLOATING'} ({index}, ", ")"
            if node in program.symbol and (write := write_to(program, node)):
                before, node, length = f"({before}{program[node]}), ", write, write.length - 0.5
        elif node.parent.type in LISTS:
            before, after = f"PROBE_STATEMENT ({index})", ""
        else:
            before, after = f"{{ PROBE_STATEMENT ({index})", "}"
        marks += (node.start, 2 * len(program.text) - length, before), (node.end, length, after)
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


def _numbers(program: Program) -> dict[Node, Type]:
    """An argument whose type we cannot tell is taken to have that of its parameter."""
    passed: dict[Node, Type] = {}
    for function, symbol in program.functions.items():
        kinds = [type_of(program, name) for name in program.parameters(function)]
        for call in program.calls(symbol) or ():
            passed |= zip(map(unwrapped, arguments_of(call)), kinds, strict=False)
            passed.setdefault(call, UNKNOWN)
    found = {}
    updates = (node for node in values(program, None) if node.type in WRITES and node.operator != "=")
    updated = (target for node in updates if (target := target_of(node)) and target.type == "identifier")
    for node in (*values(program, None), *updated):
        own = type_of(program, node)
        kind = passed.get(node, own) if own == UNKNOWN else own
        if kind.is_number and (
            node in passed or not (node.type in LITERALS or _may_be_reference(program, node))
        ):
            found[node] = kind
    if len(found) <= _MOST_VALUES:
        return found
    return {
        node: kind
        for node, kind in found.items()
        if node in passed or node.parent.parent.type == "for_statement"
    }


def _may_be_reference(program: Program, node: Node) -> bool:
    """A probe gives a copy, which neither a C++ reference nor a macro may expect."""
    parent = wrapped(node).parent
    if parent.type == "argument_list":
        callee = program.callee(parent.parent)
        return (
            program.is_cxx or not callee or not (callee.declarations or callee.name.startswith("__builtin"))
        )
    return program.is_cxx and node in program.symbol and escapes(program, program.symbol[node])
