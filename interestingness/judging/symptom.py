"""All that the rest of the program knows about a kind of failure."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from interestingness.core.case import Case
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Kind
from interestingness.judging.sameness import Fingerprint, Likeness, compare_messages


class Stage(Enum):
    """When a failure shows, and so how stock tools show it."""

    COMPILING = auto()
    """The compiler proper prints the signature."""
    LINKING = auto()
    """A later tool of the build prints it, or the driver as it loads the program."""
    SCANNING = auto()
    """The build succeeds, and a dump is not as the test wants it."""
    JIT = auto()
    """The driver's JIT, or ptxas, fails on the PTX."""
    RUNNING = auto()
    USER_TEST = auto()


@dataclass(frozen=True)
class Symptom:
    kind: Kind
    rank: int
    """Triage tries the lowest first."""
    stage: Stage
    detect: Callable[[Evidence], Bug | None]
    """Describe this kind of failure, if the input shows it."""
    shows: Callable[[Evidence, Bug], bool | None]
    """Whether the symptom is there, valid or not.  None if the case cannot be built or run."""
    object_to: Callable[[Evidence, Bug], str | None]
    """Why a candidate is not the same, valid bug; the cheapest test first."""
    confirm: Callable[[Evidence, Bug], str | None] = lambda evidence, bug: None
    """The same, for the checks that cost too much to make on every candidate."""
    compare: Callable[[Fingerprint, Fingerprint], Likeness] = compare_messages
    """Whether a bug that was found is the known one."""
    is_in_ptx: Callable[[Bug], bool] = lambda bug: False
    """Whether PTX alone may show it, so that a kernel is worth lifting out."""
    expected: str = "it builds"
    """What should happen instead, where no run says so."""
    keyword: Callable[[Bug], str] = lambda bug: ""
    component: Callable[[Case, Bug], str] = lambda case, bug: "target"
    """These two are for Bugzilla."""
