"""The C file for NVIDIA: the reduced PTX, its launch, and the driver's API."""

import math
from dataclasses import dataclass

from interestingness.core import text
from interestingness.core.outcome import Ending
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from interestingness.ptx.launch import LINE, Argument, find_launch
from interestingness.ptx.syntax import TYPE_SIZES, split_image
from reducer.report import names
from reducer.report.expectation import choose_levels, is_in_jit, levels_differ, list_jit_phrases
from reducer.report.templating import fill
from reducer.result import Reproducer

_PATIENCE = 60
_FAILURES = {
    Ending.ABORT: "the kernel fails",
    Ending.FAULT: "the kernel fails",
    Ending.HANG: "the kernel hangs",
    Ending.JIT_ERROR: "the JIT refuses it",
    Ending.JIT_CRASH: "the JIT crashes",
    Ending.JIT_HANG: "the JIT hangs",
}


@dataclass(frozen=True)
class _Array:
    is_buffer: bool
    width: int
    count: int
    values: list[int]
    expected: list[int]


def has_driver_program(ptx: Reproducer) -> bool:
    return is_in_jit(ptx.bug) or (stage_of(ptx.bug) is Stage.RUNNING and bool(LINE.search(ptx.case.text)))


def write_driver_program(ptx: Reproducer) -> str:
    bug = ptx.bug
    good, bad = choose_levels(bug)
    launch = None if is_in_jit(bug) else find_launch(ptx.case.text)
    compares_levels = levels_differ(bug) and good is not None
    expected = iter(bug.expected.buffers if bug.expected and not compares_levels else ())
    ending = bug.actual.ending if bug.actual else Ending.JIT_ERROR
    return fill(
        "reproduce.c",
        name=names.DRIVER_PROGRAM,
        summary=bug.summary,
        modules=split_image(LINE.sub("", ptx.case.text).lstrip("\n")),
        linked="\0" in ptx.case.text,
        launch=launch,
        arguments=[
            _as_array(each, next(expected, b"") if each.is_buffer else b"")
            for each in (launch.arguments if launch else ())
        ],
        levels=[bad] if good is None else [good, bad],
        good=good,
        bad=bad,
        compares_levels=compares_levels,
        expected_output=text.decode(bug.expected.output) if bug.expected else "",
        failure=_FAILURES.get(ending),
        fragments=list_jit_phrases(bug) if ending is Ending.JIT_ERROR else [],
        jit_seconds=_seconds(bug.limits.jit, ending is Ending.JIT_HANG),
        run_seconds=_seconds(bug.limits.run, ending is Ending.HANG),
    )


def _seconds(limit: float, is_awaited: bool) -> int:
    """Only a hang that we expect is worth cutting short."""
    return math.ceil(limit) + 1 if is_awaited else max(math.ceil(limit), _PATIENCE)


def _as_array(argument: Argument, expected: bytes) -> _Array:
    width = min(TYPE_SIZES[argument.type], 8)

    def numbers(data: bytes) -> list[int]:
        return [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), width)]

    values = numbers(argument.data)
    count = len(values)
    while len(values) > 1 and values[-1] == values[-2]:
        values.pop()
    return _Array(argument.is_buffer, width, count, values, numbers(expected))
