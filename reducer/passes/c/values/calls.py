"""Make `main` do nothing but one of the calls that were seen, and check its result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from interestingness.source.c.effects import PRINTS, calls_to, is_pure_function, signals
from interestingness.source.c.program import Program, arguments_of, body_of
from interestingness.source.c.syntax import Node
from interestingness.source.c.types import type_of
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.draft import Draft, Piece, Pieces
from reducer.passes.c.editing.finish import Cleaning, conclude
from reducer.passes.c.values.observation import ObservedRun, observed
from reducer.passes.c.values.value import ObservedValue

_GROUPS = 16
_LARGEST_GROUP = 8
_FORMATS = {
    "int": "%d",
    "unsigned": "%u",
    "long": "%ld",
    "unsigned long": "%lu",
    "float": "%a",
    "double": "%a",
}
_CONSTRUCTS = {"omp": "target", "acc": "parallel"}
_OFFLOADING = {"omp": ("target",), "acc": ("parallel", "kernels", "serial")}
_COPIES_OUT = {"omp": "map(from: {})", "acc": "copyout({})"}


class ObservedCall(NamedTuple):
    pieces: Pieces
    result: ObservedValue


def isolate_calls(subject: Subject) -> Iterator[Edit]:
    """We do not know which call fails.  So many calls are tried in groups, by the sum of their results."""
    program = analyse(subject)
    sites = list(_sites(program))
    run = observed(subject) if sites and program.main and not _is_isolated(program, sites) else None
    if run is None:
        return
    calls = list(
        {_key(program, call): call for site in sites for call in _calls(program, run, site)}.values()
    )
    is_exact = not any(call.result.is_floating for call in calls)
    size = min(-(-len(calls) // _GROUPS), _LARGEST_GROUP) if is_exact else 1
    groups = [calls[start : start + size] for start in range(0, len(calls), size)] if size > 1 else []
    singles = [[call] for call in calls]
    for group in (*singles[-2:], *groups, *singles[:-2]):
        for body in _drivers(program, group):
            yield from _as_main(program, body)


def call_with_zeros(subject: Subject) -> Iterator[Edit]:
    """Where nothing runs, `main` need only name the function that it calls."""
    program = analyse(subject)
    main = None if program.runs else program.main
    calls = [call for call in program.nodes("call_expression") if main and main.contains(call)]
    sites = [call for call in calls if (callee := program.callee(call)) and callee.definition]
    if len(sites) == 1 and all(type_of(program, argument).is_scalar for argument in arguments_of(sites[0])):
        family = _family(program)
        start = f"#pragma {family} {_CONSTRUCTS[family]}\n  " if family else ""
        zeros = ", ".join("0" for _ in arguments_of(sites[0]))
        yield from _as_main(program, (start, sites[0].children[0], f" ({zeros});"))


def _family(program: Program) -> str | None:
    """Of the directives that offload code."""
    directives = program.parallel.values()
    return next((one.family for one in directives if one.name[0] in _OFFLOADING[one.family]), None)


def _sites(program: Program) -> Iterator[Node]:
    """The calls of functions that change nothing, the innermost first."""
    for symbol in dict.fromkeys(program.functions.values()):
        if symbol.definition and is_pure_function(program, symbol):
            for use in symbol.uses:
                while use.field == "name":
                    use = use.parent
                if (
                    use.field == "function"
                    and type_of(program, use.parent).is_number
                    and _is_global(program, use)
                ):
                    yield use.parent


def _is_global(program: Program, node: Node) -> bool:
    """Whether it means the same in `main`."""
    symbols = map(program.symbol.__getitem__, program.names_in(node))
    return not any(
        symbol.function
        or any(one.holder.parent.type == "template_parameter_list" for one in symbol.declarations)
        for symbol in symbols
    )


def _is_isolated(program: Program, sites: list[Node]) -> bool:
    main = program.main
    is_short = main and len(body_of(main)) <= 3 and main.contains(sites[0])
    return bool(len(sites) == 1 and is_short and not any(map(program.names_in, arguments_of(sites[0]))))


def _calls(program: Program, run: ObservedRun, site: Node) -> Iterator[ObservedCall]:
    arguments, function = arguments_of(site), site.children[0]
    columns: list[list[Piece]] = []
    results = run.values(site)
    for argument in arguments:
        seen = run.values(argument)
        if not seen and not _is_global(program, argument):
            return
        columns.append([value.literal for value in seen] or [argument] * len(results))
    for result, *row in zip(results, *columns, strict=False):
        listed = [piece for value in row for piece in (", ", value)][1:]
        yield ObservedCall((function, " (", *listed, ")"), result)


def _key(program: Program, call: ObservedCall) -> tuple[Piece, ...]:
    return tuple(program[piece] if isinstance(piece, Node) else piece for piece in call.pieces)


def _drivers(program: Program, group: list[ObservedCall]) -> Iterator[Pieces]:
    """A body for each way in which the program shows a failure."""
    pieces, result = group[0]
    if len(group) > 1:
        zero = ObservedValue(
            0, "unsigned long" if any(call.result.bits > 32 for call in group) else "unsigned"
        )
        result = zero._replace(number=sum(call.result.number for call in group) % (1 << zero.bits))
        pieces = (zero.typed_literal, *(one for call in group for one in (" + ", *call.pieces)))
    start: Pieces = ()
    if family := _family(program):
        name = program.fresh_name()
        directive = f"#pragma {family} {_CONSTRUCTS[family]} {_COPIES_OUT[family].format(name)}"
        start = (f"{result.type} {name};\n{directive}\n  {name} = ", *pieces, ";\n  ")
        pieces = (name,)
    found = signals(program, None)
    prints = set(calls_to(program, PRINTS))
    failures = dict.fromkeys(_failure(program, node) for node in found if node not in prints)
    for failure in list(failures)[-2:]:
        yield (*start, "if (", *pieces, f" != {result.typed_literal})\n    {failure};")
    if any(not use.enclosing("if_statement") for use in prints) or (prints and not failures):
        yield (*start, f'__builtin_printf ("{_FORMATS[result.type]}\\n", ', *pieces, ");")


def _failure(program: Program, signal: Node) -> str:
    status = re.fullmatch(
        r"return\s*(\d+)\s*;|\w*exit\s*\(\s*(\d+)\s*\)", program[signal if signal.children else signal.parent]
    )
    if status:
        return f"return {status[1] or status[2]}"
    return "return 1" if signal.children or "exit" in program[signal] else "__builtin_abort ()"


def _as_main(program: Program, body: Pieces) -> Iterator[Edit]:
    block = program.main.child("body") if program.main else None
    draft = Draft(program, {block: ("{\n  ", *body, "\n}")} if block else {})
    # The new calls are only text, so their functions must keep all their parameters.
    draft.named.update(
        program.symbol[name] for piece in body if isinstance(piece, Node) for name in program.names_in(piece)
    )
    if edit := conclude(draft, Cleaning.ALL):
        yield edit
