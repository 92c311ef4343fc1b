"""Cut away all that comes before some point, and feed in the values seen there.

They come as arguments, or else as globals, so that neither compiler can fold what follows.
"""

from collections.abc import Iterator

from interestingness.source.c.names import Symbol, SymbolKind, parameters_of
from interestingness.source.c.program import Program, arguments_of, body_of
from interestingness.source.c.syntax import LISTS, Node, is_statement, statements, with_template
from interestingness.source.c.types import type_of
from reducer.engine.edit import Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.blocks import stray_jumps
from reducer.passes.c.editing.cleanup import clean, drop_declarator
from reducer.passes.c.editing.draft import Draft, Pieces, Plan, deletion
from reducer.passes.c.editing.finish import Cleaning, conclude, is_silenced
from reducer.passes.c.editing.liveness import trace_flow, tracked
from reducer.passes.c.editing.places import substitution
from reducer.passes.c.functions import only_call
from reducer.passes.c.values.constants import constant_values
from reducer.passes.c.values.observation import ObservedRun, observed
from reducer.passes.c.values.value import ObservedValue

_POINTS = ("expression_statement", "if_statement", "for_statement", "return_statement")
_TURNS = 6
"""A statement that ran more often than this is left until the loops round it are gone."""
_SHORTEST = 12
"""An expression of fewer characters is hardly longer than a parameter and its argument."""

Input = tuple[str, str, ObservedValue]
"""A type, a name and a value."""


def cut_upstream(subject: Subject) -> Iterator[Edit]:
    """Before each statement in turn, from the last, so that the first to succeed leaves the least."""
    program = analyse(subject)
    functions = [node for node in program.functions if len(body_of(node)) > 1 and tracked(program, node)]
    if functions == [program.main] and len(program.functions) > 1:
        return
    for function in sorted(functions, key=lambda node: -node.length):
        if (run := observed(subject)) and _ran_once(run, function):
            yield from _cuts(program, run, function)


def _ran_once(run: ObservedRun, function: Node) -> bool:
    first = next(filter(is_statement, body_of(function)), None)
    return first is not None and len(run.visits.get(first, ())) == 1


def _cuts(program: Program, run: ObservedRun, function: Node) -> Iterator[Edit]:
    for point in reversed([node for node in function.walk() if node.type in _POINTS]):
        visits = run.visits.get(point, [])
        if 0 < len(visits) <= _TURNS and (plan := starting_at(program, function, point)):
            edits = (_resumed(program, run, function, plan, visit) for visit in visits)
            yield from filter(None, dict.fromkeys(edits))


def hide_values(subject: Subject) -> Iterator[Edit]:
    """One expression becomes an input."""
    program = analyse(subject)
    run = observed(subject)
    for node, value in constant_values(program, run) if run else ():
        function = node.enclosing("function_definition")
        if function in program.functions and node.length >= _SHORTEST and program.names_in(node):
            name = program.fresh_name()
            draft = Draft(program, substitution(node, name))
            if edit := _fed(draft, function, [(value.type, name, value)]):
                yield edit


def starting_at(program: Program, function: Node, point: Node) -> Plan:
    """Only what runs from there on, with the branches and loops round it undone."""
    plan: dict[Node, Pieces] = {}
    node = point
    while node.parent is not function:
        parent = node.parent
        is_plain = parent.type == "else_clause" or (is_statement(parent) and parent.type != "case_statement")
        if parent.pragmas or not is_plain:
            return {}
        if parent.type in LISTS:
            earlier = [one for one in statements(parent) if one.start < node.start]
            plan |= deletion(*filter(is_statement, earlier)) | _without_values(program, function, earlier)
        elif parent.type != "else_clause":
            start = parent.typed("declaration")
            inner = node.children[-1] if node.type == "else_clause" else node
            plan[parent] = ("{ ", *start, inner, " }") if start else (inner,)
            plan |= deletion(*stray_jumps(parent, node)) | _without_values(program, function, start)
        node = parent
    return plan


def _without_values(program: Program, function: Node, declarations: list[Node]) -> dict[Node, Pieces]:
    """Their scalars lose their initialisers."""
    names = (one.children[0] for holder in declarations for one in holder.typed("init_declarator"))
    return {name.parent: (name,) for name in names if program.symbol.get(name) in tracked(program, function)}


def _resumed(program: Program, run: ObservedRun, function: Node, plan: Plan, visit: int) -> Edit:
    draft = Draft(program, plan)
    if is_silenced(draft):
        return ()
    clean(draft, thoroughly=True)
    call = only_call(program, program.functions[function])
    inputs = []
    for symbol in sorted(
        trace_flow(draft, function).inputs, key=lambda symbol: symbol.declarations[0].name.start
    ):
        declared = symbol.declarations[0]
        value = _next_read(run, symbol, visit)
        if symbol.kind is SymbolKind.PARAMETER:
            index = declared.holder.parent.children.index(declared.holder)
            if call and value and index < len(arguments_of(call)):
                draft.replace(arguments_of(call)[index], value.literal)
        elif type_of(program, declared.name).is_number:
            value = value or ObservedValue(0, "int")
            specifier = declared.holder.child("type")
            inputs.append((program[specifier], symbol.name, value))
            draft.named.update(
                map(program.symbol.__getitem__, program.names_in(specifier) if specifier else ())
            )
            drop_declarator(draft, declared)
            draft.gone.discard(declared.name)
            draft.named.add(symbol)
        else:
            return ()
    return _fed(draft, function, inputs)


def _next_read(run: ObservedRun, symbol: Symbol, visit: int) -> ObservedValue | None:
    """What the variable holds at that moment.  If it is set before it is read, any value will do."""
    later = [index for use in symbol.uses for index in run.visits.get(use, ()) if index > visit]
    return run.events[min(later)][1] if later else None


def _fed(draft: Draft, function: Node, inputs: list[Input]) -> Edit:
    program, symbol = draft.program, draft.program.functions[function]
    clean(draft, thoroughly=False)
    call, parameters = only_call(program, symbol), parameters_of(function)
    arguments = call.child("arguments") if call else None
    is_plain = len(symbol.declarations) == 1 and program.is_prototyped(function)
    if (
        inputs
        and parameters
        and arguments
        and is_plain
        and len(arguments.children) == len(program.parameters(function))
    ):
        _prepend(draft, parameters, ", ".join(f"{kind} {name}" for kind, name, _ in inputs))
        _prepend(draft, arguments, ", ".join(value.literal for *_, value in inputs))
    elif inputs:
        lines = "".join(f"{kind} {name} = {value.literal};\n" for kind, name, value in inputs)
        draft.replace(with_template(function), lines, with_template(function))
    return conclude(draft, Cleaning.NONE)


def _prepend(draft: Draft, items: Node, text: str) -> None:
    first = items.children[0] if items.children else None
    if first is None:
        draft.replace(items, f"({text})")
    elif draft.is_deleted(first) or draft.program[first] == "void":
        draft.replace(first, text)
    else:
        draft.replace(first, text, ", ", *draft.plan.get(first, (first,)))
