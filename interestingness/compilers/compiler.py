"""What the rest of the program may ask of a compiler."""

from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from interestingness.compilers.build import Build
from interestingness.core.case import Case

Words = tuple[str, ...]


class Meaning(Enum):
    """What it means if a wrong result comes right in a more cautious build."""

    BROKEN_RULE = auto()
    """The program breaks a rule of its language."""
    FREE_CHOICE = auto()
    """Both results are allowed."""
    DOUBT = auto()
    """Either the program or the compiler is wrong."""


class Caution(NamedTuple):
    """A build in which the compiler forgoes something that the language lets it assume or do."""

    label: str
    case: Case
    meaning: Meaning
    fallback: Case | None = None
    """A blunter way to the same end, in case the first does not compile."""


class Compiler(Protocol):
    """A compiler for one language.  A value: picklable, and usable from any process on this host."""

    @property
    def driver(self) -> Words: ...

    @property
    def host_driver(self) -> Words:
        """The compiler that builds for the host; empty if there is none."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    @property
    def identity(self) -> str:
        """Changes when the compiler does, even where it is rebuilt with the same version."""

    @property
    def origin(self) -> str:
        """The folder from which the user gave relative paths."""

    @property
    def reads_with_host(self) -> bool:
        """Whether the host's front end reads the source, so that the host's ABI holds on the device too."""

    def __hash__(self) -> int: ...

    def describe(self) -> str:
        """What a bug report says of it."""

    # Building

    def build(self, case: Case, folder: Path, timeout: float) -> Build:
        """Build in `folder`, with the result that `commands` would give.  The result says how it is run."""

    def commands(self, case: Case, output: str) -> list[list[str]]:
        """Stock commands that build the file `case.name`, and its extra sources, in the current folder."""

    def preprocess(self, case: Case) -> str:
        """The source with its includes expanded, and no line markers."""

    def dumps(self, case: Case, folder: Path, timeout: float) -> dict[str, str]:
        """Every dump and assembler file by name, as DejaGnu would find them; none if the build fails."""

    def writes_ptx(self, case: Case) -> bool:
        """Whether the assembler file of a case that is only compiled is PTX, and not the host's."""

    def is_wrapped(self, case: Case) -> bool:
        """Whether the case reaches the device only by a detour, which may cause failures of its own."""

    def find_libraries(self) -> dict[str, str]:
        """The environment in which a host program finds this compiler's shared libraries."""

    def find_device_libraries(self, symbol: str) -> list[str]:
        """The `-l` flags of the optional libraries for the device that define this symbol."""

    # Other builds of the same case

    def is_device_flag(self, flag: str) -> bool:
        """Whether the flag is the device's alone, and so must not reach the host's compiler."""

    def with_device_flags(self, case: Case, flags: Sequence[str]) -> Case:
        """The case, with these flags given last to the compiler that writes the PTX."""

    def without_optimisation(self, case: Case) -> Case:
        """The case as built to the letter of its source: a variable that it does not set stays unset."""

    def with_traps(self, case: Case) -> Case:
        """The case, built to trap where the source does something undefined, on the device too."""

    def list_cautions(self, case: Case) -> list[Caution]:
        """Those that can make a difference to this case."""

    def list_experiments(self, case: Case) -> list[tuple[str, str, bool]]:
        """The flags that a maintainer would try: each with its label, and whether it is for the device."""
