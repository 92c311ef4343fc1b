"""One file for each kind of failure.  A new file here, with these names, is a new kind."""

import importlib
import pkgutil
from functools import cache
from typing import Protocol, cast

from interestingness.bug import Bug, Kind
from interestingness.evidence import Evidence


class Symptom(Protocol):
    """A module may also have `confirm`, like `object_to`, with checks too dear for every candidate."""

    KIND: Kind
    RANK: int
    """Triage tries the lowest first."""

    def detect(self, evidence: Evidence) -> Bug | None:
        """Describe this kind of failure, if the input shows it."""

    def shows(self, evidence: Evidence, bug: Bug) -> bool | None:
        """Whether the symptom is there, valid or not.  None if the case cannot be built or run."""

    def object_to(self, evidence: Evidence, bug: Bug) -> str | None:
        """Why a candidate is not the same, valid bug; the cheapest test first."""


@cache
def list_symptoms() -> dict[Kind, Symptom]:
    names = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    symptoms = [cast(Symptom, importlib.import_module(name)) for name in names]
    return {symptom.KIND: symptom for symptom in sorted(symptoms, key=lambda symptom: symptom.RANK)}
