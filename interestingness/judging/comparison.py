"""When two runs count as the same, and when a run counts as a pass."""

from dataclasses import replace

from interestingness.core import text
from interestingness.core.case import Case, Language, Model
from interestingness.core.outcome import Ending, Outcome
from interestingness.dejagnu import tcl

WRONG_VALUES = "wrong values"
WRONG_STATUS = "wrong exit status"
_MOST_PLACES = 20


def agree(case: Case, first: Outcome, second: Outcome, compares_output: bool = True) -> bool:
    return _view(case, first, compares_output) == _view(case, second, compares_output)


def passes(case: Case, outcome: Outcome) -> bool:
    """As DejaGnu would say."""
    if outcome.ending is Ending.HANG or outcome.succeeded == case.should_fail:
        return False
    if case.output_pattern is None:
        return True
    # DejaGnu sees both streams as one, and we do not know where among the errors the output came.
    output, errors = text.decode(outcome.output), text.decode(outcome.errors).splitlines(keepends=True)
    places = range(min(len(errors), _MOST_PLACES) + 1 if output else 1)
    return any(
        tcl.search(case.output_pattern, "".join([*errors[:at], output, *errors[at:]])) for at in places
    )


def name_symptom(expected: Outcome, actual: Outcome) -> str:
    """How `actual` goes wrong, without the values, which change as a test shrinks."""
    if actual.ending is not Ending.EXIT:
        return f"{actual.ending} {actual.detail}".strip()
    is_same_end = (expected.ending, expected.status) == (actual.ending, actual.status)
    return WRONG_VALUES if is_same_end else WRONG_STATUS


def list_wrong_bytes(expected: Outcome, actual: Outcome) -> list[tuple[int, int]]:
    """The index of the buffer, and the offset in it."""
    return [
        (index, offset)
        for index, (right, wrong) in enumerate(zip(expected.buffers, actual.buffers, strict=False))
        if right != wrong
        for offset in range(len(right))
        if right[offset] != wrong[offset]
    ]


def describe_difference(expected: Outcome, actual: Outcome) -> str:
    if wrong := list_wrong_bytes(expected, actual):
        index, offset = wrong[0]
        word = slice(offset & ~3, (offset & ~3) + 4)
        right, got = (int.from_bytes(each.buffers[index][word], "little") for each in (expected, actual))
        return f"buffer {index} holds {got:#x} at byte {word.start}, not {right:#x}"
    return f"{actual}; expected: {expected}"


def _view(case: Case, outcome: Outcome, compares_output: bool) -> Outcome:
    # What is printed just before a crash may or may not be flushed.
    if not compares_output or outcome.ending is not Ending.EXIT:
        return replace(outcome, output=b"")
    if case.language is Language.PTX or case.model is not Model.PLAIN:
        # Threads print in any order.
        return replace(outcome, output=b"\n".join(sorted(outcome.output.split(b"\n"))))
    return outcome
