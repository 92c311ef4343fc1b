"""Shortens and clears the arguments of the launch."""

from collections.abc import Iterator
from dataclasses import replace

from interestingness.ptx.launch import Argument, Launch
from interestingness.ptx.syntax import TYPE_SIZES
from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx.program import load
from reducer.passes.ptx.run import observe

_FINEST = 64
"""How many runs of elements are tried in one buffer."""


def shorten_buffers(subject: Subject) -> Iterator[Edit]:
    """Only where the interpreter judges: a GPU would not notice an access just past the end."""
    if run := observe(subject):
        touched = {*run.trace.writers, *(step.address or 0 for step in run.path(run.thread))}
        for position, start in run.buffers.items():
            argument = run.launch.arguments[position]
            size = TYPE_SIZES[argument.type]
            count = len(argument.data) // size
            least = (
                max((at - start for at in touched if 0 <= at - start < count * size), default=0) // size + 1
            )
            lengths = {least, least + 1, least + 3} | {1 << power for power in range(count.bit_length())}
            for length in sorted(length for length in lengths if least <= length < count):
                shorter = replace(argument, data=argument.data[: length * size])
                yield (run.program.relaunch(_with_argument(run.launch, position, shorter)),)


def clear_arguments(subject: Subject) -> Iterator[Edit]:
    program = load(subject.text)
    launch = program.launch
    for position, argument in enumerate(launch.arguments if launch else ()):
        assert launch
        for data in _list_plainer(argument):
            yield (program.relaunch(_with_argument(launch, position, replace(argument, data=data))),)


def _list_plainer(argument: Argument) -> Iterator[bytes]:
    data, size = argument.data, TYPE_SIZES[argument.type]
    for _, run in zip(range(_FINEST), chunks(range(0, len(data), size)), strict=False):
        start, end = run[0], run[-1] + size
        if any(data[start:end]):
            yield data[:start] + bytes(end - start) + data[end:]
        if len(run) == 1 and any(data[start + 1 : end]) and argument.type[0] in "usb":
            yield data[:start] + (1).to_bytes(size, "little") + data[end:]


def _with_argument(launch: Launch, position: int, argument: Argument) -> Launch:
    return replace(
        launch, arguments=(*launch.arguments[:position], argument, *launch.arguments[position + 1 :])
    )
