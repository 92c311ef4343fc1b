"""Do without headers and prototypes, by using what GCC has built in."""

import re
from collections.abc import Iterator

from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, arguments_of
from interestingness.source.c.syntax import Node
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.draft import Draft, Pieces, deletion
from reducer.passes.c.editing.finish import conclude
from reducer.passes.c.editing.places import UNARY, bracketed
from reducer.passes.c.editing.render import erasure, joined
from reducer.passes.chunks import chunks

_BUILT_IN = re.compile(
    r"abort|exit|_exit|s?n?printf|puts|putchar|malloc|calloc|realloc|free|alloca|l*abs|mem(cpy|move|set|cmp)"
    r"|str(n?cpy|n?cmp|n?cat|len|r?chr)|(fabs|sqrt|sin|cos|exp|log|pow|floor|ceil|fmin|fmax|fma|copysign)[fl]?"
    r"|va_(list|start|arg|end|copy)|offsetof"
)
_WIDTHS = {8: "char", 16: "short", 32: "int", 64: "long"}
_SPELLINGS = {
    **{f"int{bits}_t": name for bits, name in _WIDTHS.items()},
    **{f"uint{bits}_t": f"unsigned {name}" for bits, name in _WIDTHS.items()},
    **dict.fromkeys(("size_t", "uintptr_t", "uintmax_t"), "unsigned long"),
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t", "intmax_t"), "long"),
    "int8_t": "signed char",
    "uint32_t": "unsigned",
    "INT_MAX": "__INT_MAX__",
    "UINT_MAX": "0xffffffff",
    "CHAR_BIT": "8",
    "EXIT_SUCCESS": "0",
    "EXIT_FAILURE": "1",
}


def use_builtins(subject: Subject) -> Iterator[Edit]:
    """`__builtin_abort` needs no declaration."""
    program = analyse(subject)
    plan: dict[Node, Pieces] = {}
    for symbol in program.symbols:
        is_prototype = symbol.kind is SymbolKind.FUNCTION and all(
            one.holder.type == "declaration" for one in symbol.declarations
        )
        if is_prototype and not symbol.is_pinned and _BUILT_IN.fullmatch(symbol.name):
            plan |= _respelling(program, symbol)
            plan |= {declared.declarator: () for declared in symbol.declarations}
    if plan and (edit := conclude(Draft(program, plan))):
        yield edit


def replace_includes(subject: Subject) -> Iterator[Edit]:
    """All of them, if we can stand in for all that the program takes from them."""
    program = analyse(subject)
    includes = _includes(program)
    foreign = [
        symbol for symbol in program.symbols if not symbol.declarations and not _is_known(program, symbol)
    ]
    plans = [_respelling(program, symbol) for symbol in foreign] if includes else []
    if includes and all(plans):
        usings = [node for node in program.nodes("using_declaration") if re.search(r"\bstd\b", program[node])]
        plan = {node: pieces for plan in plans for node, pieces in plan.items()} | deletion(*usings)
        yield joined(program.text, [*conclude(Draft(program, plan)), *includes])


def delete_includes(subject: Subject) -> Iterator[Edit]:
    """Some of them, in case they are unused."""
    for run in chunks(_includes(analyse(subject)), whole=False):
        yield joined(subject.text, run)


def _includes(program: Program) -> list[Change]:
    lines = (node for node in program.directives if re.match(r"#\s*include", program[node]))
    return [erasure(program.text, node.start, node.end) for node in lines]


def _is_known(program: Program, symbol: Symbol) -> bool:
    is_clause_word = all(use.enclosing("pragma") for use in symbol.uses)
    return symbol.name.startswith("__") or symbol.name == "std" or symbol.is_pinned or is_clause_word


def _respelling(program: Program, symbol: Symbol) -> dict[Node, Pieces]:
    name = symbol.name
    uses = [use.parent if use.parent.type == "qualified_identifier" else use for use in symbol.uses]
    if name == "assert":
        calls = [use.parent for use in uses if len(arguments_of(use.parent)) == 1]
        return {
            call: ("if (!", *bracketed(arguments_of(call)[0], UNARY), ") __builtin_abort ()")
            for call in calls
        }
    spelling = f"__builtin_{name}" if _BUILT_IN.fullmatch(name) else _SPELLINGS.get(name)
    return dict.fromkeys(uses, (spelling,)) if spelling else {}
