"""When a compiler fails, the most unusual statement is the best first guess: try it alone."""

from collections import Counter
from collections.abc import Iterator

from interestingness.source.c.program import Program
from interestingness.source.c.syntax import NAMES, Node
from reducer.passes.c.definitions import keeping
from reducer.passes.c.downstream import cut_after
from reducer.passes.c.editing.draft import Plan
from reducer.passes.c.values.upstream import starting_at

_GUESSES = 3
_FEWEST_STATEMENTS = 12


def keep_unusual_statement(program: Program) -> Iterator[Plan]:
    statements = [] if program.runs else program.nodes("expression_statement")
    if len(statements) < _FEWEST_STATEMENTS:
        return
    features = {statement: set(_features(program, statement)) for statement in statements}
    counts = Counter(feature for found in features.values() for feature in found)
    rarity = {node: sum(counts[feature] ** -2 for feature in found) for node, found in features.items()}
    functions = {node: node.enclosing("function_definition") for node in statements}
    guesses = [
        node
        for node in statements
        if functions[node] in program.functions and functions[node] is not program.main
    ]
    for statement in sorted(guesses, key=lambda node: -rarity[node])[:_GUESSES]:
        if function := functions[statement]:
            others = keeping(program, [program.functions[function]])
            yield {
                **starting_at(program, function, statement),
                **cut_after(program, function, statement),
                **others,
            }


def _features(program: Program, statement: Node) -> Iterator[str]:
    """Its kinds of node, its operators, and the names that it takes from outside the program."""
    for node in statement.walk():
        is_foreign = node.type in NAMES and node in program.symbol and not program.symbol[node].declarations
        yield program[node] if is_foreign else node.type + node.operator
