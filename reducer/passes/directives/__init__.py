"""Passes on OpenACC and OpenMP directives, for C, C++ and Fortran alike."""

from reducer.engine.edit import Pass
from reducer.passes.directives.bounds import shrink_bounds, shrink_dimensions
from reducer.passes.directives.dropping import (
    drop_clauses,
    drop_constructs,
    drop_items,
    drop_words,
    serialise,
)

PASSES: tuple[Pass, ...] = (
    serialise,
    drop_constructs,
    drop_words,
    drop_clauses,
    drop_items,
    shrink_bounds,
    shrink_dimensions,
)
