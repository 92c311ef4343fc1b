"""Passes for C and C++.

Most are planners: they say which nodes of a `model.Program` to replace.  `editing.finish` then removes what
has become dead or unused, refuses what would not be valid, and writes the edit.
"""

from reducer.engine.edit import Schedule
from reducer.passes.c import (
    arrays,
    blocks,
    classes,
    comments,
    declarations,
    definitions,
    downstream,
    expressions,
    functions,
    joins,
    library,
    loops,
    macros,
    outliers,
    regions,
    statements,
    typenames,
    variables,
)
from reducer.passes.c.editing.finish import Cleaning, edits
from reducer.passes.c.values import calls, constants, coverage, iterations, upstream

_sweep = edits(definitions.sweep, Cleaning.ALL)
_cut_downstream = edits(downstream.cut_downstream, Cleaning.ALL)

SCHEDULE: Schedule = (
    # Find the function.  Nothing here observes a run, which is slow while the program is large.
    (
        edits(outliers.keep_unusual_statement, Cleaning.ALL),
        edits(definitions.keep_few_functions, Cleaning.ALL),
        edits(definitions.delete_main, Cleaning.ALL),
        edits(definitions.delete_functions),
        edits(definitions.delete_unused),
        calls.call_with_zeros,
        library.replace_includes,
        macros.delete_lines,
        _cut_downstream,
    ),
    # Find the call and the statements.
    (
        calls.isolate_calls,
        upstream.cut_upstream,
        coverage.delete_unreached,
        _cut_downstream,
        _sweep,
        comments.delete_comments,
        library.use_builtins,
        library.replace_includes,
        macros.resolve_conditionals,
        statements.delete_checks,
        edits(statements.delete_statements),
        edits(blocks.hoist_branches),
        edits(loops.unwrap_loops),
        edits(downstream.check_globals),
        edits(definitions.delete_variables),
    ),
    # Make what is left plainer.
    (
        _sweep,
        library.delete_includes,
        macros.expand_macros,
        functions.write_prototypes,
        declarations.delete_attributes,
        edits(blocks.drop_braces),
        edits(declarations.delete_initialisers),
        edits(declarations.delete_qualifiers),
        edits(declarations.delete_fields),
        edits(expressions.hoist_operands),
        edits(expressions.drop_punctuation),
        edits(expressions.simplify_assignments),
        edits(functions.empty_parameter_lists),
        edits(functions.inline_functions, Cleaning.NONE),
        edits(typenames.inline_typedefs),
        edits(typenames.shorten_types),
        edits(variables.inline_variables),
        edits(variables.inline_records),
        edits(arrays.make_scalars),
        edits(classes.specialise_templates),
        edits(classes.dissolve_scopes),
    ),
    # Edits that seldom succeed, or that would stand in the way of those above.
    (
        edits(expressions.make_constants),
        edits(functions.delete_parameters),
        edits(functions.delete_results),
        edits(variables.inline_constants),
        edits(variables.merge_variables),
        edits(joins.join_declarations, Cleaning.NONE),
        edits(joins.join_initialisers, Cleaning.NONE),
        edits(loops.halve_loops),
        edits(loops.count_down, Cleaning.NONE),
        edits(declarations.fold_records),
        constants.use_values_seen,
        upstream.hide_values,
        iterations.pick_iterations,
    ),
    # For a bug that needs some of what the clean-up removes, and the last few characters.
    (
        edits(statements.delete_statements, Cleaning.NONE),
        edits(expressions.hoist_operands, Cleaning.NONE),
        edits(definitions.delete_unused_locals),
        edits(expressions.shorten_literals),
        edits(definitions.delete_last_function),
        edits(regions.name_targets),
    ),
)
