"""Passes on OpenACC and OpenMP directives, for C, C++ and Fortran alike."""

from reducer.passes.directives.bounds import shrink_bounds, shrink_dimensions
from reducer.passes.directives.dropping import (
    drop_clauses,
    drop_constructs,
    drop_items,
    drop_words,
    serialise,
)
from reducer.passes.edit import Pass

PASSES: tuple[Pass, ...] = (
    serialise,
    drop_constructs,
    drop_words,
    drop_clauses,
    drop_items,
    shrink_bounds,
    shrink_dimensions,
)
