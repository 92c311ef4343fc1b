"""Target selectors: `{ target { nvptx*-*-* && { ! lp64 } } }`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from interestingness.core.errors import UserError
from interestingness.dejagnu import tcl
from interestingness.inputs.targets import Answer, Target, flags_match

_MAX_DEPTH = 50


def selects(selector: str, target: Target) -> Answer:
    """Whether a directive with this selector applies.  An `xfail` marks it, but does not exclude it."""
    parts = tcl.words(selector)
    if parts[:1] == ["xfail"]:
        return True
    if "xfail" in parts:
        parts = parts[: parts.index("xfail")]
    if parts[:1] == ["target"]:
        parts = parts[1:]
    return _evaluate(parts, target, 0)


def expects_failure(selector: str, target: Target) -> Answer:
    parts = tcl.words(selector)
    return "xfail" in parts and _evaluate(parts[parts.index("xfail") + 1 :], target, 0)


def _evaluate(parts: Sequence[str], target: Target, depth: int) -> Answer:
    """From left to right and no further than needed, since a keyword may cost a probe."""
    if depth > _MAX_DEPTH:
        raise UserError("a target selector is nested too deeply")
    first = parts[0] if parts else ""
    if first == "any-opts":
        return flags_match(target.flags, parts[1:], ())
    if first == "no-opts":
        return flags_match(target.flags, ("*",), parts[1:])
    if "||" in parts:
        return _any(_evaluate(side, target, depth + 1) for side in _split(parts, "||"))
    if "&&" in parts:
        return _not(_any(_not(_evaluate(side, target, depth + 1)) for side in _split(parts, "&&")))
    if first == "!":
        return _not(_evaluate(parts[1:], target, depth + 1))
    return _any(_evaluate_operand(part, target, depth) for part in parts)


def _evaluate_operand(operand: str, target: Target, depth: int) -> Answer:
    words = tcl.words(operand)
    if words != [operand]:
        return _evaluate(words, target, depth + 1)
    if operand.count("-") >= 2:
        return fnmatchcase(target.triplet, operand)
    return target.has(operand)


def _split(parts: Sequence[str], operator: str) -> list[list[str]]:
    sides: list[list[str]] = [[]]
    for part in parts:
        if part == operator:
            sides.append([])
        else:
            sides[-1].append(part)
    return sides


def _any(answers: Iterable[Answer]) -> Answer:
    result: Answer = False
    for answer in answers:
        if answer:
            return True
        if answer is None:
            result = None
    return result


def _not(answer: Answer) -> Answer:
    return None if answer is None else not answer
