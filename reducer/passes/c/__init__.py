"""Passes for C and C++.

Most are planners: they say which nodes of a `model.Program` to replace.  `editing.finish` then removes what
has become dead or unused, refuses what would not be valid, and writes the edit.
"""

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
from reducer.passes.edit import Schedule

SCHEDULE: Schedule = (
    (
        edits(outliers.keep_unusual_statement, Cleaning.ALL),
        edits(definitions.keep_few_functions, Cleaning.ALL),
    ),
    (
        edits(definitions.sweep, Cleaning.ALL),
        edits(definitions.delete_main, Cleaning.ALL),
        calls.call_with_zeros,
        edits(definitions.delete_functions),
        edits(definitions.delete_unused),
        edits(downstream.cut_downstream, Cleaning.ALL),
        library.delete_includes,
        macros.delete_lines,
    ),
    (calls.isolate_calls,),
    (upstream.cut_upstream, coverage.delete_unreached),
    (
        edits(definitions.sweep, Cleaning.ALL),
        comments.delete_comments,
        functions.write_prototypes,
        library.use_builtins,
        macros.resolve_conditionals,
        macros.expand_macros,
        declarations.delete_attributes,
        statements.delete_checks,
        edits(statements.delete_statements),
        edits(blocks.hoist_branches),
        edits(blocks.drop_braces),
        edits(loops.unwrap_loops),
        edits(downstream.check_globals),
        edits(definitions.delete_variables),
        edits(declarations.delete_initialisers),
        edits(expressions.hoist_operands),
        edits(expressions.drop_punctuation),
        edits(functions.empty_parameter_lists),
        edits(typenames.inline_typedefs),
        edits(variables.inline_variables),
        edits(classes.specialise_templates),
        edits(classes.dissolve_scopes),
    ),
    (
        edits(definitions.sweep, Cleaning.ALL),
        edits(expressions.simplify_assignments),
        edits(expressions.make_constants),
        edits(variables.inline_records),
        edits(functions.delete_parameters),
        edits(functions.delete_results),
        edits(functions.inline_functions, Cleaning.NONE),
        edits(variables.inline_constants),
        edits(variables.merge_variables),
        edits(variables.join_declarations, Cleaning.NONE),
        edits(arrays.make_scalars),
        edits(declarations.delete_qualifiers),
        edits(declarations.delete_fields),
        edits(declarations.fold_records),
        edits(typenames.shorten_types),
    ),
    (constants.use_values_seen, upstream.hide_values, iterations.pick_iterations),
    (
        edits(statements.delete_statements, Cleaning.NONE),
        edits(expressions.shorten_literals),
        edits(definitions.delete_last_function),
        edits(regions.name_targets),
    ),
)
