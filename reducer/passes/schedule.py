"""Which passes suit which language.  Each set is imported when first needed, as grammars load slowly."""

import importlib
from collections.abc import Callable

from interestingness.core.case import Case, Language, Model
from reducer.engine.edit import Schedule

_PACKAGES = {Language.C: "c", Language.CXX: "c", Language.FORTRAN: "fortran", Language.PTX: "ptx"}


def schedule_for(case: Case) -> Schedule:
    schedule: Schedule = importlib.import_module(f"reducer.passes.{_PACKAGES[case.language]}").SCHEDULE
    if case.language in (Language.C, Language.CXX):
        schedule += ((importlib.import_module("reducer.passes.tokens").delete_tokens,),)
    if case.model is Model.PLAIN:
        return schedule
    directives = importlib.import_module("reducer.passes.directives").PASSES
    return (schedule[0], (*directives, *schedule[1]), *schedule[2:])


def tidiers_for(case: Case) -> tuple[Callable[[Case], str], ...]:
    return tuple(importlib.import_module(f"reducer.passes.{_PACKAGES[case.language]}.tidy").TIDY)
