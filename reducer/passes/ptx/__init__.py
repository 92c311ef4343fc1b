"""Passes for PTX: first those that rebuild the kernel from a run's trace, then ever smaller edits."""

from reducer.engine.edit import Schedule
from reducer.passes.ptx.branches import decide_guards, unroll_loops
from reducer.passes.ptx.buffers import clear_arguments, shorten_buffers
from reducer.passes.ptx.declarations import delete_declarations
from reducer.passes.ptx.inlining import inline_calls
from reducer.passes.ptx.instructions import (
    delete_dead_code,
    delete_effects,
    delete_gently,
    delete_instructions,
    delete_neighbours,
    delete_some_dead_code,
)
from reducer.passes.ptx.jumps import fuse_jumps, guard_instead, redirect_jumps
from reducer.passes.ptx.lines import delete_lines
from reducer.passes.ptx.modules import delete_modules
from reducer.passes.ptx.operands import drop_suffixes, forward_operands, propagate_copies, replace_operands
from reducer.passes.ptx.outputs import keep_wrong_store, store_earlier_value
from reducer.passes.ptx.parameters import delete_parameters, delete_results
from reducer.passes.ptx.regions import keep_region, keep_region_of_warps
from reducer.passes.ptx.symbols import delete_symbols, delete_unused_symbols, keep_one_function
from reducer.passes.ptx.threads import keep_failing_thread, launch_fewer
from reducer.passes.ptx.trivia import delete_comments, delete_debugging, delete_hints
from reducer.passes.ptx.unreached import settle_guards, take_failing_way
from reducer.passes.ptx.values import use_constants, use_loads, use_parameters
from reducer.passes.ptx.windows import (
    fix_input,
    keep_cone,
    keep_part_of_path,
    keep_part_of_second_slice,
    keep_part_of_slice,
)

SCHEDULE: Schedule = (
    (keep_part_of_slice,),
    (keep_part_of_path, keep_part_of_second_slice, keep_region, keep_cone),
    (keep_region_of_warps,),
    (
        delete_modules,
        delete_unused_symbols,
        keep_one_function,
        delete_debugging,
        delete_comments,
        delete_dead_code,
        delete_lines,
        keep_wrong_store,
        keep_failing_thread,
    ),
    (
        delete_symbols,
        inline_calls,
        settle_guards,
        take_failing_way,
        store_earlier_value,
        use_loads,
        use_parameters,
        delete_some_dead_code,
        delete_effects,
        delete_instructions,
        decide_guards,
        unroll_loops,
        propagate_copies,
    ),
    (
        fuse_jumps,
        guard_instead,
        redirect_jumps,
        delete_neighbours,
        forward_operands,
        use_constants,
        replace_operands,
        delete_gently,
        fix_input,
        delete_parameters,
        delete_results,
        delete_declarations,
        delete_hints,
        drop_suffixes,
        launch_fewer,
        shorten_buffers,
        clear_arguments,
    ),
)
