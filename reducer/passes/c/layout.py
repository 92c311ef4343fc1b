"""Lay a program out in GNU style.  Only white space changes, and preprocessor lines stay as they are."""

import re
from collections.abc import Iterator

from interestingness.source.c.program import Program, is_too_deep
from interestingness.source.c.syntax import LOOPS, Node, statements

_TOKEN = re.compile(
    r"""\w*+(?:"(?>(?:\\.|[^"\\])*)"|'(?>(?:\\.|[^'\\\n])*)')|\.?\d(?>(?:[eEpP][-+]|[\w.'])*)|[\w$]++"""
    r"|<<=|>>=|<=>|\.\.\.|->\*?|::|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S",
    re.S,
)
_TIGHT_BEFORE = frozenset({",", ";", ")", "]", "[", ".", "->", "::"})
_TIGHT_AFTER = frozenset({"(", "[", ".", "->", "::", "!", "~"})
_PREFIXED = ("unary_expression", "pointer_expression", "pointer_declarator", "reference_declarator")
_MEMBERS = ("field_declaration_list", "declaration_list")
_WIDTH = 79


def lay_out(program: Program) -> str:
    if is_too_deep(program, program.root):
        return program.text
    layout = _Layout(program)
    layout.place_units(program.root, 0)
    lines = [""]
    previous, indent, after_verbatim = "", 0, False
    for start, token, is_verbatim in _tokens(program):
        indent = layout.indents.get(start, indent)
        if start in layout.paragraphs and lines[-1]:
            lines.append("")
        is_tight = start in layout.tight or token in _TIGHT_BEFORE or previous in _TIGHT_AFTER
        if is_verbatim or after_verbatim or start in layout.indents or not previous:
            lines.append(token if token[0] == "#" else " " * indent + token)
        elif is_tight and len(_TOKEN.findall(previous + token)) == 2 and previous != ",":
            lines[-1] += token
        elif len(lines[-1]) + len(token) >= (_WIDTH - 12 if start in layout.operators else _WIDTH):
            lines.append(" " * (indent + 4) + token)
        else:
            lines[-1] += " " + token
        previous, after_verbatim = token, is_verbatim
    return "\n".join(lines[1:]) + "\n"


def _tokens(program: Program) -> Iterator[tuple[int, str, bool]]:
    """Where each starts, its text, and whether it is a comment or a preprocessor line."""
    text, position = program.text, 0
    verbatim = sorted(program.comments + program.directives, key=lambda node: node.start)
    for start, end in [*((node.start, node.end) for node in verbatim), (len(text), len(text))]:
        if start >= position:
            yield from ((found.start(), found[0], False) for found in _TOKEN.finditer(text, position, start))
            if start < end:
                yield start, text[start:end], True
            position = end


class _Layout:
    """All by the position of a token."""

    def __init__(self, program: Program) -> None:
        self.code = program.code
        self.indents: dict[int, int] = {}
        """Those that start a line."""
        self.paragraphs: set[int] = set()
        """Those that follow a blank line."""
        self.operators = {self.after(node.children[0].end) for node in program.nodes("binary_expression")}
        self.tight = {self.after(node.start + 1) for node in program.nodes(*_PREFIXED)}
        for node in program.nodes("number_literal"):
            self.tight.update(range(node.start + 1, node.end))
        for node in program.nodes("update_expression"):
            self.tight.add(node.end - 2 if node.start == node.children[0].start else node.children[0].start)
        for node in program.nodes("template_argument_list", "template_parameter_list"):
            self.tight |= {self.after(node.start + 1), node.end - 1}
        self.tight.update(node.start for node in program.nodes("template_argument_list"))
        for node in program.nodes("case_statement", "labeled_statement", "access_specifier"):
            label = node.child("value") or node.child("label")
            self.tight.add(self.code.find(":", label.end if label else node.start))

    def after(self, position: int) -> int:
        found = re.compile(r"\S").search(self.code, position)
        return found.start() if found else position

    def place_units(self, scope: Node, indent: int) -> None:
        previous = None
        for node in scope.children:
            is_opener = node.type == "pragma" and " end " not in self.code[node.start : node.end]
            has_braces = any("{" in self.code[one.start : one.end] for one in (previous, node) if one)
            follows_opener = (
                previous
                and previous.type == "pragma"
                and " end " not in self.code[previous.start : previous.end]
            )
            is_closer = node.type == "pragma" and not is_opener
            if (
                previous
                and not follows_opener
                and not is_closer
                and (has_braces or is_opener or previous.type == "pragma")
            ):
                self.paragraphs.add(node.start)
            self.place(node, indent)
            previous = node

    def place(self, node: Node, indent: int, starts_line: bool = True) -> None:
        start = self.after(node.pragmas[-1].end) if node.pragmas else node.start
        if starts_line:
            self.indents[start] = indent
        if node.type == "compound_statement":
            self.indents[node.end - 1] = indent
            for inner in statements(node):
                is_label = inner.type in ("case_statement", "labeled_statement")
                self.place(inner, indent if is_label else indent + 2)
        elif node.type in _MEMBERS:
            self.indents[node.end - 1] = indent
            self.place_units(node, indent + 2)
        elif node.type in ("case_statement", "labeled_statement"):
            for inner in (child for child in node.children if child.field is None):
                self.place(inner, indent + 2)
        else:
            self._place_parts(node, indent)

    def _place_parts(self, node: Node, indent: int) -> None:
        for part in node.children:
            if part.type == "else_clause" and part.children:
                self.indents[part.start] = indent
                is_chained = part.children[-1].type == "if_statement"
                self.place(part.children[-1], indent if is_chained else indent + 2, not is_chained)
            elif part.field == "consequence" and node.type == "if_statement":
                self.place(part, indent + 2)
            elif part.field == "body" and (node.type in LOOPS or node.type == "switch_statement"):
                self.place(part, indent + 2)
                if node.type == "do_statement":
                    self.indents[self.after(part.end)] = indent
            elif part.type in ("compound_statement", *_MEMBERS) or node.type == "template_declaration":
                self.place(part, indent, part.type != "template_parameter_list")
            elif part.field == "declarator" and node.type == "function_definition" and node.child("type"):
                while part.type == "pointer_declarator":
                    part = part.children[-1]
                self.indents[part.start] = indent
            elif not part.type.endswith("_expression"):
                self._place_parts(part, indent)
