"""Reads PTX.  Statements are cut out first, and parsed once for each distinct spelling."""

import re
from collections.abc import Iterator
from functools import lru_cache

from interestingness.core.errors import UserError
from interestingness.ptx.syntax import (
    Address,
    Brace,
    Declaration,
    Directive,
    Function,
    Group,
    Instruction,
    Label,
    Module,
    Name,
    Number,
    Offset,
    Opaque,
    Operand,
    Statement,
    Variable,
)

IDENTIFIER = r"[A-Za-z_$%][\w$]*+"
_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"'
# A string that is not closed ends with its line; else each of its quotes would start another search.
_COMMENT = re.compile(rf"({_STRING}?)|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_STATEMENT = re.compile(
    rf"""\s*+(?:
        (?P<label>{IDENTIFIER})\s*+:(?!:)
      | (?P<instruction>[@a-zA-Z_][^;]*+;)
      | (?P<brace>[{{}}])
      | (?P<line>\.(?:version\s++\d++(?:\.\d++)?|target\s++\w++(?>(?:\s*+,\s*+\w++)*)|address_size\s++\d++
                     |file\s++\d++\s*+{_STRING}(?>(?:\s*+,\s*+\w++)*)(?=\s*+\.)|(?:file|loc)\b[^\n]*+)|\#[^\n]*+)
      | (?P<section>\.section\b[^{{}}]*+\{{[^}}]*+\}})
      | (?P<function>(?>(?:\.(?:extern|visible|weak)\s*+)*)\.(?:entry|func)\b[^{{;]*+
                     (?>(?:(?<=");[^{{;]*+)*)[{{;])
      | (?P<directive>\.(?!(?:section|entry|func)\b)(?>(?:[^;"]++|{_STRING})*);)
      | (?P<empty>;)
      | (?P<end>\Z))""",
    re.X | re.A,
)
_SIGNATURE = re.compile(
    rf"""(?>(?:\.(?P<linkage>extern|visible|weak)\s*+)*)\.(?P<kind>entry|func)\s*+
        (?:\.attribute\s*+\((?>(?:[^()]|\([^()]*+\))*)\)\s*+)?
        (?:\((?P<results>[^()]*+)\)\s*+)?(?P<name>{IDENTIFIER})\s*+
        (?:\((?P<parameters>[^()]*+)\))?(?P<attributes>.*)""",
    re.X | re.S | re.A,
)
_INSTRUCTION = re.compile(
    rf"(?:@\s*+(!?)\s*+({IDENTIFIER})\s*+)?([a-zA-Z_]\w*+)((?>(?:\s*+\.\w++(?>(?:::\w++)*))*))(.*);",
    re.S | re.A,
)
_QUALIFIER = re.compile(
    r"\s*+\.(?:align\s++(\w++)|attribute\s*+\((?>(?:[^()]|\([^()]*+\))*)\)|([\w:]++))", re.A
)
_DECLARATOR = re.compile(
    rf"\s*+({IDENTIFIER})\s*+(?:<\s*+(\d{{1,9}})\s*+>\s*+)?((?>(?:\[\s*+\w*+\s*+\]\s*+)*))(?:=(.*))?",
    re.S | re.A,
)
_NAME = re.compile(rf"([!-]?)\s*+({IDENTIFIER}(?:\.\w++)?)", re.A)
_SUM = re.compile(rf"({IDENTIFIER})\s*+(?:\+|(?=-))(.+)", re.S | re.A)
_INDEXED = re.compile(rf"({IDENTIFIER})\s*+\[(.+)\]", re.S | re.A)
_NUMBER = re.compile(
    r"""([-+]?)\s*+(?:0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})
        |(0[xX][0-9a-fA-F]{1,64}+|0[bB][01]{1,256}+|[1-9]\d{0,40}+)U?|(0[0-7]{0,64}+)U?
        |((?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?))""",
    re.X | re.A,
)
_SPACES = frozenset({"reg", "param", "local", "shared", "global", "const", "tex"})
_LINKAGES = frozenset({"extern", "visible", "weak", "common"})
_DEEPEST_GROUP = 8
_DEEPEST_BLOCK = 200


class PtxSyntaxError(UserError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line, self.problem = line, problem

    def __str__(self) -> str:
        return f"line {self.line} of the PTX: {self.problem}"


def blank_comments(text: str) -> str:
    """Replace comments by spaces, so that positions stay."""
    return _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)


def find_comments(text: str) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _COMMENT.finditer(text) if not found[1])


@lru_cache(maxsize=64)
def parse(text: str) -> Module:
    """Parse one module.  Unknown instructions and directives are kept, not refused."""
    code = blank_comments(text)
    statements: list[Statement] = []
    functions: list[Function] = []
    pieces = _cut(code, text)
    start = 0
    try:
        for kind, start, end in pieces:
            if kind == "function":
                body: list[Statement] | None = None
                last = end
                if code[end - 1] == "{":
                    body, last = _parse_body(code, text, pieces, start)
                functions.append(_parse_function(code[start : end - 1], start, end - 1, last, body))
            elif kind in ("instruction", "brace"):
                raise ValueError(f"{code[start:end].split()[0][:40]!r} stands outside any function")
            else:
                statements.append(Statement(start, end, _parse_statement(kind, code[start:end])))
    except ValueError as error:
        raise _error(text, start, str(error)) from None
    return Module(text, tuple(statements), tuple(functions))


def parse_instruction(text: str) -> Instruction:
    found = _INSTRUCTION.fullmatch(text)
    if not found:
        raise ValueError(f"cannot read the instruction {text[:40]!r}")
    sign, guard, opcode, suffixes, operands = found.groups()
    return Instruction(
        opcode,
        tuple("".join(suffixes.split()).split(".")[1:]),
        tuple(map(parse_operand, split_list(operands))),
        Name(guard, sign) if guard else None,
    )


@lru_cache(maxsize=1 << 14)
def parse_operand(text: str, depth: int = 0) -> Operand:
    if found := _NAME.fullmatch(text):
        return Name(found[2], found[1])
    if number := parse_number(text):
        return number
    inside = text[1:-1].strip()
    if text[:1] + text[-1:] == "[]":
        match parse_operand(inside, depth + 1) if depth < _DEEPEST_GROUP else None:
            case Name(name, ""):
                return Address(name)
            case Offset(base, offset, False):
                return Address(base, offset)
            case Number(_, int(offset)):
                return Address(None, offset)
    elif depth < _DEEPEST_GROUP and text[:1] + text[-1:] in ("{}", "()"):
        return Group(text[0], tuple(parse_operand(item, depth + 1) for item in split_list(inside)))
    elif text.count("|") == 1 and depth < _DEEPEST_GROUP:
        return Group("|", tuple(parse_operand(item.strip(), depth + 1) for item in text.split("|")))
    elif found := _SUM.fullmatch(text) or _INDEXED.fullmatch(text):
        constant = parse_number(found[2].strip())
        if constant and isinstance(constant.value, int):
            return Offset(found[1], constant.value, indexed=text.endswith("]"))
    return Opaque(text, tuple(re.findall(rf"(?<![\w.]){IDENTIFIER}", text)))


def parse_number(text: str) -> Number | None:
    found = _NUMBER.fullmatch(text)
    if not found:
        return None
    sign, single, double, integer, octal, decimal = found.groups()
    if bits := single or double:
        sign_bit = 1 << (4 * len(bits) - 1) if sign == "-" else 0
        return Number(text, int(bits, 16) ^ sign_bit)
    value = int(integer, 0) if integer else int(octal, 8) if octal else float(decimal)
    return Number(text, -value if sign == "-" else value)


def split_list(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    items: list[str] = []
    depth = start = 0
    for found in re.finditer(r"[,()\[\]{}]", text):
        if found[0] != ",":
            depth += 1 if found[0] in "([{" else -1
        elif depth == 0:
            items.append(text[start : found.start()].strip())
            start = found.end()
    last = text[start:].strip()
    return [*items, last] if items or last else []


def _error(text: str, position: int, problem: str) -> PtxSyntaxError:
    return PtxSyntaxError(text.count("\n", 0, position) + 1, problem)


def _cut(code: str, text: str) -> Iterator[tuple[str, int, int]]:
    position = 0
    while found := _STATEMENT.match(code, position):
        kind, position = str(found.lastgroup), found.end()
        if kind == "end":
            return
        if kind != "empty":
            yield kind, found.start(kind), position
    rest = code[position:].lstrip()
    raise _error(text, len(code) - len(rest), f"cannot read {rest.splitlines()[0][:40] if rest else rest!r}")


def _parse_body(
    code: str, text: str, pieces: Iterator[tuple[str, int, int]], opening: int
) -> tuple[list[Statement], int]:
    body: list[Statement] = []
    depth = 0
    for kind, start, end in pieces:
        if kind == "brace":
            depth += 1 if code[start] == "{" else -1
            if depth < 0:
                return body, end
            if depth > _DEEPEST_BLOCK:
                raise _error(text, start, f"braces are nested more than {_DEEPEST_BLOCK} deep")
        try:
            body.append(Statement(start, end, _parse_statement(kind, code[start:end])))
        except ValueError as error:
            raise _error(text, start, str(error)) from None
    raise _error(text, opening, "this function lacks its closing brace")


def _parse_function(
    head: str, start: int, body_start: int, end: int, body: list[Statement] | None
) -> Function:
    found = _SIGNATURE.fullmatch(head)
    if not found:
        raise ValueError("cannot read this function's signature")
    results, parameters = (
        tuple(each for item in split_list(found[part] or "") for each in _parse_variables(item))
        for part in ("results", "parameters")
    )
    return Function(
        start,
        end,
        found["name"],
        found["kind"] == "entry",
        found["linkage"] or "",
        results,
        parameters,
        found["attributes"].strip(),
        body_start,
        None if body is None else tuple(body),
    )


@lru_cache(maxsize=1 << 16)
def _parse_statement(kind: str, text: str) -> Instruction | Declaration | Label | Brace | Directive:
    if kind == "instruction":
        return parse_instruction(text)
    if kind == "label":
        return Label(text[:-1].strip())
    if kind == "brace":
        return Brace(text == "{")
    name = re.split(r"\W", text[1:], maxsplit=1)[0]
    if kind == "directive" and (name in _SPACES or name in _LINKAGES):
        return Declaration(_parse_variables(text[:-1]))
    return Directive(name, text[1 + len(name) :].removesuffix(";").strip())


def _parse_variables(text: str) -> tuple[Variable, ...]:
    words: list[str] = []
    align, position = None, 0
    while found := _QUALIFIER.match(text, position):
        position = found.end()
        if found[2]:
            words.append(found[2].partition("::")[0])
        elif found[1] and "ptr" not in words:
            align = _parse_size(found[1])
    space = next((word for word in words if word in _SPACES), None)
    linkage = next((word for word in words if word in _LINKAGES), "")
    vector = next((int(word[1:]) for word in words if word in ("v2", "v4", "v8")), 1)
    types = [word for word in words if word not in _SPACES | _LINKAGES | {"v2", "v4", "v8", "ptr"}]
    declarators = [_DECLARATOR.fullmatch(item) for item in split_list(text[position:])]
    if not (space and types and declarators and all(declarators)):
        raise ValueError(f"cannot read the declaration {text[:40]!r}")
    return tuple(
        Variable(
            each[1],
            space,
            types[0],
            int(each[2]) if each[2] else None,
            tuple(_parse_size(size) if size else None for size in re.findall(r"\[\s*(\w*)", each[3])),
            vector,
            align,
            linkage,
            each[4] and each[4].strip(),
        )
        for each in declarators
        if each
    )


def _parse_size(text: str) -> int:
    number = parse_number(text)
    if not number or not isinstance(number.value, int):
        raise ValueError(f"{text[:40]!r} is not a size")
    return number.value
