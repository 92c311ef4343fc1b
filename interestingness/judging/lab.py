"""The tools and conditions that verdicts are reached with."""

from dataclasses import dataclass

from interestingness.compilers.compiler import Compiler
from interestingness.device.remote import Gpu
from interestingness.judging.kinds import Kind


@dataclass(frozen=True)
class Lab:
    """Picklable, so that any process on this host can reach verdicts."""

    toolchain: Compiler | None = None
    """None for PTX."""
    gpu: Gpu | None = None
    levels: tuple[int, ...] = (0, 4)
    timeout: float = 60.0
    test: str | None = None
    """The user's own condition, a shell command."""
    input_name: str | None = None
    """The name that `test` may expect the file to have."""
    against: Compiler | None = None
    keep: str | None = None
    kind: Kind | None = None
    """The only kind of failure to look for."""

    @property
    def compiler(self) -> Compiler:
        assert self.toolchain, "only source has a compiler"
        return self.toolchain
