"""Syntax-aware passes for Fortran, in free and fixed form."""

from reducer.engine.edit import Schedule
from reducer.passes.fortran import (
    arguments,
    declarations,
    expressions,
    inlining,
    loops,
    observed,
    spelling,
    statements,
    units,
    variables,
)

SCHEDULE: Schedule = (
    (spelling.normalise,),
    (units.keep_one_procedure, units.delete_units, loops.keep_one_iteration, loops.lower_bounds),
    (observed.extract_slices, observed.drop_what_never_ran, statements.delete_dead, declarations.drop_unused),
    (statements.return_early, observed.feed_values_in, statements.delete_statements, spelling.delete_lines),
    (
        statements.unwrap,
        inlining.inline_calls,
        units.dissolve_modules,
        arguments.drop_arguments,
        variables.substitute_forward,
        variables.arrays_to_scalars,
        declarations.inline_constants,
        declarations.drop_specifications,
        spelling.drop_optional_words,
    ),
    (
        expressions.to_operands,
        expressions.to_constants,
        variables.delete_variables,
        variables.merge_variables,
        declarations.drop_attributes,
        declarations.join_declarations,
    ),
)
