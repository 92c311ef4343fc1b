"""What the user asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    jobs: int = 1
    cc: str | None = None
    against: str | None = None
    flags: tuple[str, ...] = ()
    """Compiler flags from the command line; they follow the test's own."""
    levels: tuple[int, ...] = (0, 4)
    launch: str | None = None
    test: str | None = None
    kind: str | None = None
    keep: str | None = None
    device: str | None = None
    timeout: float = 60.0
    time_limit: float | None = None
    ptxas_versions: tuple[str, ...] | None = None
    """Releases or paths; empty for every known release, None for no version table."""
