"""What happened in a run, for the passes that use it."""

from dataclasses import dataclass, field

Place = tuple[int, int]
"""The index of a module in its image, and the `start` of a statement in that module."""


@dataclass
class Trace:
    """Threads are numbered through the whole grid, x fastest.  Values are unsigned bit patterns."""

    reached: set[Place] = field(default_factory=set)
    """The instructions that any thread came to."""
    guards: dict[Place, set[bool]] = field(default_factory=dict)
    """For each guarded instruction that was reached: whether it was carried out, over all threads."""
    steps: dict[int, list[tuple[Place, tuple[int | None, ...]]]] = field(default_factory=dict)
    """For each followed thread, in order: each instruction that it carried out (a false guard leaves no
    step), and the value of each register that it wrote, in operand order.  None is an unset value."""
    addresses: dict[int, dict[int, int]] = field(default_factory=dict)
    """For each followed thread: the index of a step that touched memory, and its generic address."""
    writers: dict[int, int] = field(default_factory=dict)
    """For each byte of global memory that a kernel wrote: the last thread that did."""
    truncated: bool = False
    """Whether `steps` was cut short to bound its memory."""
