"""Collects a run's findings, and knows which instruction is being carried out."""

import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from interestingness.core.outcome import Ending, Stopped
from interestingness.interpreter.findings import Finding, Severity
from interestingness.ptx.syntax import Module


class Site(NamedTuple):
    module: Module
    function: str
    position: int

    @property
    def line(self) -> int:
        return self.module.line(self.position)


class Origin(NamedTuple):
    """Why a value is in doubt, and where it came to be so."""

    kind: str
    what: str
    site: Site


class Journal:
    """Holds at most one finding of a kind for each function, and one harmless finding in all."""

    def __init__(self) -> None:
        self.modules: dict[Module, int] = {}
        self.locate: Callable[[], Site]
        self.work = 0
        """In units of about one instruction on one lane."""
        self._findings: dict[tuple[str, Module, str], Finding] = {}
        self._first_unset_read: Origin | None = None

    @property
    def findings(self) -> list[Finding]:
        findings = list(self._findings.values())
        read = self._first_unset_read
        if read and not any(finding.kind == read.kind for finding in findings):
            message = f"{read.what} is read, but cannot affect any result"
            findings.append(self.describe(read.kind, Severity.HARMLESS, message, read.site))
        return findings

    def report(self, kind: str, severity: Severity, message: str, site: Site | None = None) -> None:
        site = site or self.locate()
        key = (kind, site.module, site.function)
        if key not in self._findings:
            self._findings[key] = self.describe(kind, severity, message, site)

    def has(self, kind: str) -> bool:
        return any(key[0] == kind for key in self._findings)

    def stop(self, kind: str, message: str, ending: Ending, detail: str = "") -> NoReturn:
        self.report(kind, Severity.UNDEFINED, message)
        raise Stopped(ending, detail)

    def note_read(self, origin: Origin) -> None:
        if not self._first_unset_read and origin.what.startswith("the unset register"):
            self._first_unset_read = origin._replace(site=self.locate())

    def describe(self, kind: str, severity: Severity, message: str, site: Site) -> Finding:
        return Finding(kind, severity, message, self.modules[site.module], site.function, site.line)


class _Running(threading.local):
    journal: Journal


running = _Running()
"""The journal of the launch under way.  Arithmetic is shared between runs, so it cannot be handed one."""


def originate(kind: str, what: str) -> Origin:
    return Origin(kind, what, running.journal.locate())


def refuse(problem: str) -> NoReturn:
    """Stop as a JIT would on invalid PTX."""
    raise Stopped(Ending.JIT_ERROR, problem)
