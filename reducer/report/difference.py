"""The first wrong value of a run."""

from dataclasses import dataclass
from itertools import zip_longest

from interestingness.core.case import Language
from interestingness.core.outcome import Ending
from interestingness.judging.comparison import list_wrong_bytes
from interestingness.ptx.launch import Launch, find_launch, spell
from interestingness.ptx.syntax import TYPE_SIZES
from reducer.report.scrub import scrub_text
from reducer.result import Reproducer

_LONGEST_LINE = 200


@dataclass(frozen=True)
class Difference:
    place: str
    expected: str
    actual: str


def find_difference(reproducer: Reproducer) -> Difference | None:
    """None where the runs differ in how they end, and not in a value."""
    expected, actual = reproducer.bug.expected, reproducer.bug.actual
    if not (expected and actual and actual.ending is Ending.EXIT):
        return None
    launch = find_launch(reproducer.case.text) if reproducer.case.language is Language.PTX else None
    if launch and (wrong := list_wrong_bytes(expected, actual)):
        buffer, offset = wrong[0]
        return _in_buffer(launch, buffer, offset, expected.buffers[buffer], actual.buffers[buffer])
    lines = zip_longest(expected.output.splitlines(), actual.output.splitlines())
    for number, (right, got) in enumerate(lines if reproducer.bug.compares_output else (), 1):
        if right != got:
            return Difference(f"line {number} of the output", _show(right), _show(got))
    return None


def _in_buffer(launch: Launch, buffer: int, offset: int, expected: bytes, actual: bytes) -> Difference:
    index, argument = [pair for pair in enumerate(launch.arguments) if pair[1].is_buffer][buffer]
    size = TYPE_SIZES[argument.type]
    element = offset // size

    def show(data: bytes) -> str:
        value = data[element * size : (element + 1) * size]
        bits, spelt = f"0x{value[::-1].hex()}", spell(argument.type, value)
        return bits if argument.type[0] == "u" or spelt.startswith("0x") else f"{bits} = {spelt}"

    return Difference(
        f"element {element} of argument {index} ({argument.type})", show(expected), show(actual)
    )


def _show(line: bytes | None) -> str:
    return (
        "(no such line)"
        if line is None
        else scrub_text(line[:_LONGEST_LINE].decode(errors="backslashreplace"))
    )
