"""What came of compiling a case for nvptx."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

COMPILER_HANG = "the compiler hangs"
"""The signature of a build that overruns its time or its memory."""
NEEDS_ANOTHER_COMPILER = "give a stand-alone nvptx-none-gcc with --cc"
"""Ends the signature of a build that only fails by its detour to the device."""
BREAKS_THE_OFFLOADING_RULES = re.compile(r"declare target|in offloaded code|in target region|'requires'")
"""Errors in the source that only the offload compiler is in a place to see."""


class Status(StrEnum):
    BUILT = "built"
    REJECTED = "rejected"
    """The compiler found an error in the source."""
    CRASHED = "crashed"
    HUNG = "hung"
    LINK_FAILED = "link-failed"


@dataclass(frozen=True)
class Build:
    status: Status
    signature: str = ""
    """What tells this failure from others, free of paths and line numbers: `internal compiler error: in
    execute, at tree-nrv.cc:179`, `unresolved symbol alloca`."""
    log: str = ""
    """All that the tools printed."""
    image: str = ""
    """The linked modules, each followed by a NUL; one module without a NUL where the case is not linked."""
    own: tuple[int, ...] = ()
    """Which modules of the image come from the case, and not from a library."""
    executable: Path | None = None
    """The host program of an offloading case.  It lasts as long as the folder that it was built in."""
    seconds: float = 0.0


class Failed(Exception):
    """A step of a build failed, so the later ones are not run."""

    def __init__(self, status: Status, signature: str) -> None:
        super().__init__(status, signature)
        self.status, self.signature = status, signature
