"""The frozen description of a bug: what every candidate is held to."""

from dataclasses import dataclass, field

from interestingness.core.case import Case
from interestingness.core.limits import Limits
from interestingness.core.outcome import Outcome
from interestingness.interpreter.findings import Finding
from interestingness.judging.kinds import Blame, Kind


@dataclass(frozen=True)
class Bug:
    kind: Kind
    blame: Blame
    summary: str
    """One line for a person."""
    signature: str = ""
    """What must stay: a crash's message or signal, the way that a run ends, the scan that fails."""
    reasons: tuple[str, ...] = ()
    """The evidence for the blame, a sentence each."""
    checks: tuple[str, ...] = ()
    """The validity checks that were made."""
    passing: tuple[int, ...] = ()
    failing: tuple[int, ...] = ()
    """The JIT levels, of those tried, that pass and that fail."""
    operations: tuple[str, ...] = ()
    """The mnemonics that produce the wrong value: hiding them from the JIT's optimiser cures the bug."""
    expected: Outcome | None = None
    actual: Outcome | None = None
    findings: tuple[Finding, ...] = ()
    """All that the interpreter found.  A candidate may have no kind of undefined behaviour beyond these."""
    complaints: frozenset[str] = frozenset()
    """What the host's and the static guards hold against the input.  A candidate may draw no others."""
    kept: tuple[str, ...] = ()
    """The lines that `--keep` matched, without white space."""
    runs_on_host: bool = False
    interpretable: bool = False
    """Whether the interpreter judges the input within `limits.steps`, and so must judge every candidate."""
    reference_flags: tuple[str, ...] = ()
    """Flags that make wrong code right, where the host cannot say what is right."""
    compares_output: bool = True
    """False where what the program prints changes from run to run."""
    failure_rate: float = 1.0
    strict: bool = False
    """Whether every candidate, and not only each checkpoint, gets the dear checks."""
    limits: Limits = field(default_factory=Limits)

    @property
    def is_reducible(self) -> bool:
        return self.kind is not Kind.NONE and self.blame is not Blame.TEST


@dataclass(frozen=True)
class Verdict:
    interesting: bool
    reason: str = ""
    """Why not."""
    case: Case | None = None
    """An interesting candidate as it was tested, with its golden values put right."""
