"""Delete preprocessor lines, and expand simple macros."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from interestingness.source.c.program import Program, arguments_of
from interestingness.source.c.syntax import Node
from reducer.engine.edit import Change, Edit, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.render import erasure, joined
from reducer.passes.chunks import chunks

_DEFINITION = re.compile(r"#\s*define\s+(\w+)(?:\(([^)]*)\))?(.*)", re.S)


def delete_lines(subject: Subject) -> Iterator[Edit]:
    """Line markers, unused macros, and pragmas other than OpenACC's and OpenMP's."""
    program, text = analyse(subject), subject.text
    counts = Counter(re.findall(r"\w+", program.code)) if program.directives else Counter()
    lines = [
        node
        for node in program.directives
        if node.start not in program.parallel
        and not re.match(r"#\s*(if|el|endif|include)", program[node])
        and not ((found := _DEFINITION.match(program[node])) and counts[found[1]] > 1)
    ]
    for run in chunks(lines):
        yield joined(text, (erasure(text, node.start, node.end) for node in run))


def resolve_conditionals(subject: Subject) -> Iterator[Edit]:
    """Keep one branch of an `#if`, or none."""
    program, text = analyse(subject), subject.text
    open_groups: list[list[Node]] = []
    for node in program.directives:
        if re.match(r"#\s*if", program[node]):
            open_groups.append([node])
        elif open_groups and re.match(r"#\s*el", program[node]):
            open_groups[-1].append(node)
        elif open_groups and re.match(r"#\s*endif", program[node]):
            group = [*open_groups.pop(), node]
            yield (erasure(text, group[0].start, node.end),)
            for before, after in pairwise(group):
                yield erasure(text, group[0].start, before.end), erasure(text, after.start, node.end)


def expand_macros(subject: Subject) -> Iterator[Edit]:
    program, text = analyse(subject), subject.text
    counts = Counter(
        word for node in program.directives for word in re.findall(r"\w+", _subject_of(program[node]))
    )
    for node in program.directives:
        found = _DEFINITION.match(program[node])
        if not found or counts[found[1]] > 1 or "#" in found[3] or "..." in (found[2] or ""):
            continue
        body = re.sub(r"\\\r?\n", " ", found[3]).strip()
        if found[2] is None:
            uses = re.compile(rf"\b{found[1]}\b").finditer(program.code, node.end)
            changes = [Change(*use.span(), body) for use in uses]
        else:
            changes = list(_expansions(program, found[1], re.findall(r"\w+", found[2]), body))
        if changes:
            yield joined(text, [erasure(text, node.start, node.end), *changes])


def _subject_of(line: str) -> str:
    """The macros that a line defines, undefines or tests."""
    return found[1] if (found := _DEFINITION.match(line)) else "" if "pragma" in line else line


def _expansions(program: Program, name: str, parameters: list[str], body: str) -> Iterator[Change]:
    def expand(call: Node) -> str:
        bound = dict(zip(parameters, map(program.__getitem__, arguments_of(call)), strict=False))
        return re.sub(r"\w+", lambda word: bound.get(word[0], word[0]), body)

    calls = [call for call in program.nodes("call_expression") if program[call.child("function")] == name]
    is_nested = any(first.contains(second) for first, second in pairwise(calls))
    if not is_nested and len(re.findall(rf"\b{name}\b", program.code)) == len(calls) + 1:
        yield from (Change(call.start, call.end, expand(call)) for call in calls)
