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
from reducer.passes.directives.spelling import spell_as_lines

PASSES: tuple[Pass, ...] = (
    serialise,
    drop_constructs,
    drop_words,
    drop_clauses,
    drop_items,
    shrink_bounds,
    shrink_dimensions,
    spell_as_lines,
)
