"""One file for each kind of failure.  A new file here that defines `SYMPTOM` is a new kind."""

import importlib
import pkgutil
from functools import cache

from interestingness.judging.bug import Bug
from interestingness.judging.kinds import Kind
from interestingness.judging.sameness import Fingerprint, Likeness
from interestingness.judging.symptom import Stage, Symptom


@cache
def list_symptoms() -> dict[Kind, Symptom]:
    names = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    symptoms: list[Symptom] = [importlib.import_module(name).SYMPTOM for name in names]
    return {symptom.kind: symptom for symptom in sorted(symptoms, key=lambda symptom: symptom.rank)}


def symptom_of(bug: Bug) -> Symptom:
    return list_symptoms()[bug.kind]


def stage_of(bug: Bug) -> Stage:
    return symptom_of(bug).stage


def compare(found: Fingerprint, known: Fingerprint) -> Likeness:
    """Whether two failures are one bug.  Lifting, the last verification and a batch's groups all ask this."""
    if found.kind != known.kind:
        return Likeness.DIFFERENT
    return list_symptoms()[Kind(known.kind)].compare(found, known)
