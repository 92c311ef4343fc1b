"""As much of Tcl as tests are written in: its words and its regular expressions."""

import functools
import re
from collections.abc import Iterator

from interestingness.core.errors import UserError

_SPACE = re.compile(r"(?>(?:[ \t\r\n\f\v]|\\\n)*)")
_BARE = re.compile(r"(?>(?:\\.|[^ \t\r\n\f\v])+)")
_QUOTED = re.compile(r'"((?>(?:\\.|[^"\\])*))"', re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BACKSLASH = re.compile(r"\\(?:([0-3]?[0-7]{1,2})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|(.))", re.DOTALL)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_SPELLINGS = {control: letter for letter, control in _CONTROLS.items()}
# Both `*/` and `/*` are broken up, since the word is put in a comment.
_SPECIAL = re.compile(r'[\\"$\[\]{}\x00-\x1f\x7f\x85\u2028\u2029]|(?<=\*)/|(?<=/)\*')


def words(text: str) -> list[str]:
    """The words of a command or list.  `$name` and `[command]` stand for themselves: nothing is run."""
    found = []
    position = _skip_space(text, 0)
    while position < len(text):
        if text[position] == "{" and (end := closing_brace(text, position)) is not None:
            found.append(text[position + 1 : end - 1])
        elif quoted := _QUOTED.match(text, position):
            found.append(_substitute(quoted[1]))
            end = quoted.end()
        elif text[position] not in '{"' and (bare := _BARE.match(text, position)):
            found.append(_substitute(bare[0]))
            end = bare.end()
        else:
            raise UserError(f"the {text[position]} is never closed in {text[position : position + 60]!r}")
        position = _skip_space(text, end)
    return found


def closing_brace(text: str, start: int) -> int | None:
    """The position after the brace that closes the one at `start`."""
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    return None


def quote(word: str) -> str:
    """`word` in double quotes, on one line, and safe inside braces and inside any language's comment."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character.isprintable() or character in _SPELLINGS:
            return "\\" + _SPELLINGS.get(character, character)
        return f"\\u{ord(character):04x}"

    return f'"{_SPECIAL.sub(spell, word)}"'


def join(items: tuple[str, ...]) -> str:
    """The inverse of `words`."""
    return " ".join(item if re.fullmatch(r"[-\w=+.,:/@%]+", item) else quote(item) for item in items)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space
    return space.end()


def _substitute(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        octal, byte, unit, other = match.groups()
        if other is not None:
            return _CONTROLS.get(other, other)
        return chr(int(octal, 8) if octal else int(byte or unit, 16))

    return _BACKSLASH.sub(value, text)


_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-#%-*,-/:;?@\[-\]_{}",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_WORD_START, _WORD_END = r"\b(?=\w)", r"\b(?<=\w)"
_CONSTRAINTS = {
    r"\m": _WORD_START,
    r"\M": _WORD_END,
    "[[:<:]]": _WORD_START,
    "[[:>:]]": _WORD_END,
    r"\y": r"\b",
    r"\Y": r"(?!\b)",
    r"\A": r"\A",
    r"\Z": r"\Z",
}
_ESCAPE = r"\\(?:c.|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|0[0-7]{0,2}|[1-9][0-9]?|.)"
_MEMBER = re.compile(rf"\[:\w+:\]|\[[.=].[.=]\]|{_ESCAPE}|.", re.DOTALL)
_PIECE = re.compile(
    rf"\[\[:[<>]:\]\]|\[\^?+\]?+(?>(?:\[:\w+:\]|\[[.=].[.=]\]|\\.|[^\]])*)\]|{_ESCAPE}"
    r"|\(\?[:=!]|\(\?#[^)]*\)|\{\d+(?:,\d*)?\}|.",
    re.DOTALL,
)


def escape(text: str) -> str:
    """A regular expression that matches just `text`."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)


def search(pattern: str, text: str) -> bool:
    """What `regexp -- $pattern $text` says."""
    return next(matches(pattern, text), None) is not None


def matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """The matches that `regexp -all` finds."""
    compiled = translate(pattern)
    # A leading `.*` matches here or nowhere; trying it at each later place takes quadratic time.
    anchored = compiled.pattern.startswith(".*") and "|" not in pattern
    position = 0
    while match := (compiled.match if anchored else compiled.search)(text, position):
        yield match
        position = match.end() + (not match[0])
        if position >= len(text):
            return


@functools.lru_cache(maxsize=256)
def translate(pattern: str) -> re.Pattern[str]:
    """Python's form of a Tcl "advanced" regular expression.

    It matches the same texts.  Among alternatives Tcl takes the longest and Python the first, which can
    change a count only where one alternative's match holds several of another's.
    """
    body, options = pattern.removeprefix("***:"), ""
    if pattern.startswith("***="):
        body, options = pattern[4:], "q"
    elif embedded := re.match(r"\(\?([cimnpqstwx]+)\)", body):
        body, options = body[embedded.end() :], embedded[1]
    flags = re.DOTALL | (re.IGNORECASE if "i" in options else 0)
    try:
        if "q" in options:
            return re.compile(re.escape(body), flags)
        return re.compile("".join(_pieces(body, options)), flags)
    except (re.error, OverflowError, RecursionError) as error:
        reason = error.msg if isinstance(error, re.error) else "it is too large"
        raise UserError(f"{pattern!r} is not a Tcl regular expression: {reason}") from error


def _pieces(body: str, options: str) -> Iterator[str]:
    stops_at_newline = bool(set(options) & set("mnp"))
    anchors_at_newline = bool(set(options) & set("mnw"))
    plain = {
        ".": r"[^\n]" if stops_at_newline else ".",
        "^": "(?m:^)" if anchors_at_newline else r"\A",
        "$": "(?m:$)" if anchors_at_newline else r"\Z",
        **_CONSTRAINTS,
    }
    in_comment, previous, groups = False, "", 0
    for piece in _PIECE.findall(body):
        if "x" in options and (in_comment or piece == "#" or piece.isspace()):
            in_comment = piece == "#" or (in_comment and piece != "\n")
            continue
        if piece == "?" and previous == "(":
            raise re.error("unknown group")
        previous = piece
        if piece == "(":
            groups += 1
        if piece in plain:
            yield plain[piece]
        elif piece in (r"\D", r"\W") and stops_at_newline:
            yield rf"[^\n{piece.lower()}]"
        elif re.fullmatch(r"\\[1-9][0-9]?", piece) and int(piece[1:]) <= max(groups, 9):
            yield f"(?:{piece})"
        elif piece[0] == "\\":
            yield _escaped(piece)
        elif piece[0] == "[":
            yield _bracket(piece, stops_at_newline)
        else:
            yield r"\{" if piece == "{" else piece


def _escaped(piece: str) -> str:
    letter, digits = piece[1:2], piece[2:]
    if not letter:
        raise re.error("it ends in a backslash")
    if letter in "dsSwDW":
        return piece
    if letter in "xu0" and (digits or letter == "0"):
        return re.escape(chr(int(digits or "0", 8 if letter == "0" else 16)))
    if re.fullmatch("[1-7][0-7]", piece[1:]):
        return re.escape(chr(int(piece[1:], 8)))
    if letter == "c" and digits:
        return re.escape(chr(ord(digits) & 31))
    known = {**_CONTROLS, "B": "\\", "e": "\x1b"}
    if letter not in known and letter.isalnum():
        raise re.error(f"unknown escape {piece}")
    return re.escape(known.get(letter, letter))


def _bracket(piece: str, stops_at_newline: bool) -> str:
    if piece == "[":
        raise re.error("a [ is never closed")
    negated = piece[1] == "^"
    members = _MEMBER.findall(piece[1 + negated : -1])
    parts = [r"^\n" if stops_at_newline else "^"] if negated else []
    for index, member in enumerate(members):
        if member == "-" and 0 < index < len(members) - 1 and parts[-1] != "-":
            parts.append("-")
        elif member.startswith("[:"):
            if member[2:-2] not in _CLASSES:
                raise re.error(f"unknown class {member}")
            parts.append(_CLASSES[member[2:-2]])
        elif member[0] == "\\":
            parts.append(_escaped(member))
        else:
            parts.append(re.escape(member[len(member) // 2]))
    return f"[{''.join(parts)}]"
