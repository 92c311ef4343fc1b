"""Cosmetic rewrites of a finished reduction."""

import re
from collections.abc import Callable

from interestingness.core.case import Case
from interestingness.source import tree
from interestingness.source.directives.forms import is_fixed
from interestingness.source.fortran.source import Source, source_of
from interestingness.source.fortran.types import INTEGER, declaration_of, implicit_type
from interestingness.source.fortran.usage import child_of, header_of
from interestingness.source.usage import Effect
from reducer.engine.edit import Change, apply
from reducer.passes.fortran import flow, layout, naming
from reducer.passes.fortran.editing import disjoint, name_at
from reducer.passes.fortran.includes import expand_includes

_PIECE = re.compile(rf"({layout.STRING})|[^'\"]+")
_OPENS = re.compile(
    r"(?:\w+ ?: )?(?:do\b(?! ?=)|if ?\(.*\) ?then$|select |block$|associate ?\()"
    r"|(?:program|module(?! procedure)|(?:abstract )?interface)\b"
    r"|type\b(?! ?\(| is)|(?:[\w(), *=]+ )?(?:function \w+ ?\(|subroutine \w)"
)
_CONTINUES = re.compile(r"(?:else(?:if|where)?|case|contains|type is|class is|class default)\b(?! ?=)")
_CLOSES = re.compile(r"end(?:do|if)?\b(?! ?=)|\d+ (?:continue|end ?do)$")
_SPACED = re.compile(
    r" ?(::|=>|==|/=|<=|>=|(?<![\w.]\d[ed])(?<=[\w)]) ?[-+]|[=<>]|(?<=[\w)]) ?\*(?= ?[\w(])) ?"
)


def respell(case: Case) -> str:
    """Lower case, and one way of spacing.  Macros have a case, so lines for the preprocessor stay."""
    macros = set(re.findall(r"^#\s*define\s+(\w+)", case.text, re.M))

    def lower(word: re.Match[str]) -> str:
        return word[0] if word[0] in macros else word[0].lower()

    def space(line: str) -> str:
        line = _PIECE.sub(lambda piece: piece[1] or _spaced(re.sub(r"\w+", lower, piece[0])), line.strip())
        return re.sub(r"^(if|do while|else if)\(", r"\1 (", re.sub(r"^(end|else)(do|if)\b", r"\1 \2", line))

    lines = [line if line.startswith("#") else space(line) for line in layout.statements_of(case)]
    return layout.write(lines, is_fixed(case))


def _spaced(code: str) -> str:
    if not re.match(r"!\$|(?:integer|real|logical|complex|character) ?\*", code):
        code = _SPACED.sub(lambda operator: f" {operator[1].strip()} ", code)
    code = re.sub(r" ?, ?", ", ", re.sub(r"(?<=\() | (?=\))", "", code))
    code = re.sub(r"\)(?=[a-z])", ") ", code)
    return re.sub(
        r"\b(?!(?:if|while|case|where|forall|print|write|read|stop)\b)([a-z]\w*)(?<!\.) \(", r"\1(", code
    )


def indent(case: Case) -> str:
    """Two columns a level, and a blank line between program units."""
    units = source_of(case).units
    lines: list[str] = []
    depth = 0
    for line in (line.strip() for line in layout.statements_of(case)):
        words = line.lower()
        is_closing, is_continuing = _CLOSES.match(words), _CONTINUES.match(words)
        level = max(depth - bool(is_closing or is_continuing), 0)
        margin = 6 * is_fixed(case) + 2 * level
        lines.append(line if line.startswith("#") else " " * margin + line)
        if (
            is_closing
            and level == 0
            and len(units) > 1
            and re.match(r"end(?: (?!do|if|select|block|type|interface)|$)", words)
        ):
            lines.append("")
        depth = level + bool(is_continuing or (not is_closing and _OPENS.match(words)))
    return layout.write(lines, is_fixed(case)).rstrip() + "\n"


def rename(case: Case) -> str:
    """Short names in the order of first mention.  A name keeps the type that its first letter implies."""
    source = source_of(case)
    units = [unit for unit in source.units if unit.name and "bind" not in source.spell(header_of(unit.node))]
    variables = {
        name
        for unit in source.units
        for name in (*naming.declared_in(source, unit), *unit.parameters, unit.result)
    }
    variables |= {
        a.name
        for a in source.all_accesses([s for s in source.statements if not s.block.owner])
        if Effect.WRITE in a.effect
    }
    variables = {
        name for name in variables - {unit.name for unit in source.units} if _can_rename(source, name)
    }
    if re.search(r"\bimplicit\s+(?!none\b)\w", source.program.plain, re.I):
        # The program has its own rules for first letters.
        variables = {name for name in variables if not _is_implicit(source, name)}
    taken = source.names - variables - {unit.name for unit in units}
    counters = {source.program.loop_index(node) for _, node in source.of_kind("do_loop")}
    names: dict[str, str] = {}

    def choose(old: str, letters: str) -> None:
        names[old] = next(naming.fresh_names({*taken, *names.values()}, letters))

    for unit in units:
        is_implied = (
            unit.result
            and not child_of(header_of(unit.node), "intrinsic_type")
            and _is_implicit(source, unit.result)
        )
        letters = "fgh" if unit.is_procedure else "p" if unit.node.type == "program" else "m"
        choose(unit.name, "klmn" if is_implied and implicit_type(unit.name) == INTEGER else letters)
    for name in sorted(variables, key=lambda name: source.mentions(name)[0]):
        is_integer = name in counters or (_is_implicit(source, name) and implicit_type(name) == INTEGER)
        choose(name, "ijklmn" if is_integer else "abcdexyzuvw")
    changes = naming.rename(source, names, (0, len(source.code)))
    for node in tree.walk(source.program.root, "name"):
        if source.spell(node) in names and node.parent and node.parent.type != "variable_group":
            changes.append(Change(node.start_byte, node.end_byte, names[source.spell(node)]))
    return layout.lay_out(case, apply(source.code, disjoint(changes)))


def _can_rename(source: Source, name: str) -> bool:
    """Not a kind, which may be glued to a number, nor an external procedure or a keyword argument."""
    nodes = [
        name_at(source, position)
        for position in source.mentions(name)
        if not source.is_in_directive(position)
    ]
    for node in nodes:
        parent = node.parent
        if parent and parent.named_children[0] == node:
            is_call = parent.type == "call_expression" and flow.is_scalar(source, name, node.start_byte)
            if is_call or parent.type in ("subroutine_call", "keyword_argument"):
                return False
    return bool(nodes) and not re.search(rf"[_%]\s*{name}\b", source.program.plain)


def _is_implicit(source: Source, name: str) -> bool:
    """Whether it is anywhere used without a declaration of its type, or in a bound ahead of that."""
    for position in source.mentions(name):
        found = declaration_of(source, name, position)
        if found is None or found[0].type != "variable_declaration":
            return True
        if position < found[1].start_byte and tree.enclosing(
            name_at(source, position), "variable_declaration"
        ):
            return True
    return False


TIDY: tuple[Callable[[Case], str], ...] = (expand_includes, rename, respell, indent)
