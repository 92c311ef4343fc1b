"""Inline functions, and take away their parameters and results."""

from collections.abc import Iterator

from interestingness.source.c.effects import is_pure, write_to
from interestingness.source.c.names import Symbol, SymbolKind, parameters_of
from interestingness.source.c.program import Program, arguments_of, body_of
from interestingness.source.c.syntax import LOOPS, Node, is_statement, with_template, wrapped
from interestingness.source.c.types import VOID, result_type, type_of
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.cleanup import parameter_lists
from reducer.passes.c.editing.draft import Piece, Pieces, Plan, deletion
from reducer.passes.c.editing.places import splice, substitution


def inline_functions(program: Program) -> Iterator[Plan]:
    """Those that are called once, and return only at their end."""
    for function, symbol in program.functions.items():
        call = only_call(program, symbol)
        if call and program.is_prototyped(function) and not function.contains(call):
            returns = [node for node in function.walk() if node.type == "return_statement"]
            if returns in ([], body_of(function)[-1:]):
                gone = deletion(*(with_template(declared.holder) for declared in symbol.declarations))
                yield from ({**gone, **plan} for plan in _inlinings(program, function, call) if plan)


def _inlinings(program: Program, function: Node, call: Node) -> Iterator[Plan]:
    """Constant arguments become globals first, which keeps them from being folded."""
    bound = list(zip(_parameters(program, function), arguments_of(call), strict=False))
    body, result = body_of(function), None
    if body and body[-1].type == "return_statement":
        result = next(iter(body.pop().children), None)
    steps = tuple(piece for node in body for piece in (node, "\n"))
    if bound and program.runs and not any(program.names_in(argument) for _, argument in bound):
        outside = {with_template(function): _declarations(bound)}
        if plan := _unfolding(program, function, call, steps, result):
            yield {**plan, **outside}
        # A result that is stored cannot be folded into the comparison that checks it.
        first, name = bound[0][0], program.parameters(function)[0]
        is_alike = program[first.child("type")] == program[function.child("type")]
        if result and result.children and name and is_alike and name.parent is first:
            stored = (*steps, program.symbol[name], " = ", result, ";\n")
            if plan := _unfolding(program, function, call, stored, program.symbol[name]):
                yield {**plan, **outside}
    if result and not body and (uses := _substitutions(program, bound)) is not None:
        yield {**uses, **substitution(call, result)}
    else:
        yield _unfolding(program, function, call, (*_declarations(bound), *steps), result)


def delete_parameters(program: Program) -> Iterator[Plan]:
    """One that is unused, or that is always given the same constant, which takes its place."""
    for symbol, declared in program.declared(SymbolKind.PARAMETER):
        function = program.functions.get(symbol.function) if symbol.function else None
        lists = parameter_lists(program, function) if function else None
        if (
            not lists
            or (function and function.name == "main")
            or any(write_to(program, use) for use in symbol.uses)
        ):
            continue
        items = [items[declared.holder.parent.children.index(declared.holder)] for items in lists]
        arguments = [item for item in items if item.parent.type == "argument_list"]
        is_constant = len({program[item] for item in arguments}) == 1 and not any(
            program.symbol[name].function for name in program.names_in(arguments[0])
        )
        value: Piece = arguments[0] if is_constant else "0"
        if not symbol.uses or is_constant or (not program.runs and type_of(program, declared.name).is_number):
            yield deletion(*items) | {
                node: new for use in symbol.uses for node, new in substitution(use, value).items()
            }


def empty_parameter_lists(program: Program) -> Iterator[Plan]:
    """`(void)`, and the parameters of `main`."""
    lists = [
        node
        for node in program.nodes("parameter_list")
        if [program[one] for one in node.children] == ["void"]
    ]
    own = parameters_of(program.main) if program.main else None
    if own and not any(
        program.symbol[name].uses and program.symbol[name].function for name in program.names_in(own)
    ):
        lists.append(own)
    if plan := deletion(*(item for node in lists for item in node.children)):
        yield plan


def write_prototypes(subject: Subject) -> Iterator[Edit]:
    """`f (a) char a;` becomes `f (char a)`."""
    program = analyse(subject)
    for function in program.functions:
        holders, parameters = function.typed("declaration"), parameters_of(function)
        if holders and parameters:
            declared = {
                program[program.names_in(declarator)[0]]: program.code[
                    holder.start : holder.all("declarator")[0].start
                ]
                + program[declarator]
                for holder in holders
                for declarator in holder.all("declarator")
                if program.names_in(declarator)
            }
            listed = (declared.get(program[name], f"int {program[name]}") for name in parameters.children)
            yield (Change(parameters.start, holders[-1].end, f"({', '.join(listed)})"),)


def delete_results(program: Program) -> Iterator[Plan]:
    """A function whose result no one uses becomes void."""
    for function, symbol in program.functions.items():
        calls, kind = program.calls(symbol), result_type(program, function)
        if function is program.main or calls is None or kind == VOID or kind.shape:
            continue
        if all(wrapped(call).parent.type == "expression_statement" for call in calls):
            plan: dict[Node, Pieces] = {}
            for node in function.walk():
                if node.type == "return_statement" and node.children:
                    value = node.children[-1]
                    is_last = [node] == body_of(function)[-1:]
                    plan[node] = (
                        ("return;",) if not is_last else () if is_pure(program, value) else (value, ";")
                    )
            types = (declared.holder.child("type") for declared in symbol.declarations)
            yield plan | {node: ("void",) for node in types if node}


def only_call(program: Program, function: Symbol) -> Node | None:
    calls = program.calls(function)
    return calls[0] if calls and len(calls) == 1 and function.definition and not function.is_pinned else None


def _parameters(program: Program, function: Node) -> list[Node]:
    parameters = parameters_of(function)
    return [node for node in parameters.children if program[node] != "void"] if parameters else []


def _declarations(bound: list[tuple[Node, Node]]) -> Pieces:
    return tuple(piece for parameter, value in bound for piece in (parameter, " = ", value, ";\n"))


def _substitutions(program: Program, bound: list[tuple[Node, Node]]) -> Plan | None:
    plan: dict[Node, Pieces] = {}
    for parameter, value in bound:
        names = program.names_in(parameter.child("declarator") or parameter)
        for use in program.symbol[names[-1]].uses if names else ():
            if write_to(program, use):
                return None
            plan |= substitution(use, value)
    return plan


def _unfolding(
    program: Program, function: Node, call: Node, moved: Pieces, result: Node | Symbol | None
) -> Plan:
    """What is moved goes before the statement that holds the call, and the result in its place."""
    statement = next(
        (node for node in call.ancestors() if is_statement(node) or node.type == "declaration"), None
    )
    caller = call.enclosing("function_definition")
    if not statement or not caller or statement.type in LOOPS or statement.field == "initializer":
        return {}
    own = {
        symbol.name
        for symbol in map(program.symbol.__getitem__, program.names_in(function))
        if symbol.function
    }
    if not own.isdisjoint(program[name] for name in program.names_in(caller)):
        return {}
    if wrapped(call).parent is statement and statement.type == "expression_statement":
        has_effect = isinstance(result, Node) and not is_pure(program, result)
        return splice(statement, (*moved, result, ";") if result and has_effect else moved)
    if result is None or (statement.pragmas and statement.type != "expression_statement"):
        return {}
    old: Pieces = (statement.children[-1], ";") if statement.pragmas else (statement,)
    return {**substitution(call, result), **(splice(statement, (*moved, *old)) if moved else {})}
