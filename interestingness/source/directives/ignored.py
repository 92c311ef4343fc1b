"""Finds the directives of the model that an offloading program is not built for."""

from interestingness.core.case import Case, Model
from interestingness.source.directives.syntax import Directive, parse

_FLAGS = {"acc": {"-fopenacc"}, "omp": {"-fopenmp", "-fopenmp-simd"}}


def find_ignored(case: Case) -> list[Directive]:
    if case.model is Model.PLAIN:
        return []
    return [directive for directive in parse(case) if _FLAGS[directive.family].isdisjoint(case.flags)]
