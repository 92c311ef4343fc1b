"""The frozen description of a bug: what every candidate is held to."""

from dataclasses import dataclass, field

from interestingness.core.case import Case
from interestingness.core.limits import Limits
from interestingness.core.outcome import Outcome
from interestingness.interpreter.findings import Finding
from interestingness.judging.kinds import Blame, Kind


@dataclass(frozen=True)
class ScanSubject:
    """What a scan that finds too little is about."""

    names: frozenset[str] = frozenset()
    """The source's identifiers that the pattern has."""
    words: frozenset[str] = frozenset()
    """The pattern's words that the closest line of the dump has."""
    lines: int = 0
    """How many lines must have all those words."""
    matches: int = 0


@dataclass(frozen=True)
class FailedScan:
    """A `dg-final` scan that fails, and what holds a candidate to its meaning."""

    words: tuple[str, ...]
    excess: int
    """1 for too many matches, -1 for too few."""
    passes_elsewhere: bool = False
    """With the second compiler, or with the bug's `reference_flags`."""
    code: str | None = None
    """The code of the function whose whole body is checked."""
    passing: tuple[tuple[str, ...], ...] = ()
    """The words of the test's other scans that pass."""
    promises: tuple[str, ...] = ()
    """What allows the optimisation or stands in its way, a phrase each."""
    subject: ScanSubject = ScanSubject()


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
    scan: FailedScan | None = None
    compares_output: bool = True
    """False where what the program prints changes from run to run."""
    failure_rate: float = 1.0
    strict: bool = False
    """Whether every candidate, and not only each checkpoint, gets the slow checks."""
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
    checks: tuple[str, ...] = ()
    """Beyond the bug's own checks: those that it passed if it is interesting, else those that it failed."""
