"""How long, and with what rights, each step of a verdict may run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """What each step of a verdict may take; times are in seconds."""

    build: float = 60.0
    host: float = 60.0
    jit: float = 60.0
    run: float = 60.0
    steps: int | None = None
    """The interpreter's budget; None is its default."""
    deep_stack: bool = False
    """Whether the program needs a device stack too large for workers to have side by side."""
    expects_hangs: bool = False
    """Whether hangs are too many to try each again alone, which keeps every other worker waiting."""
    confines_test: bool = False
    """Whether `--test` is confined, as it may run a candidate that can touch files or processes."""
