"""Name the one function of a `declare target` region in a single directive."""

from collections.abc import Iterator

from interestingness.source.c.program import Program
from reducer.passes.c.editing.cleanup import CLOSES_REGION, OPENS_REGION
from reducer.passes.c.editing.draft import Plan


def name_targets(program: Program) -> Iterator[Plan]:
    units = program.root.children
    for opener, function, closer in zip(units, units[1:], units[2:], strict=False):
        if opener.type == closer.type == "pragma" and function in program.functions:
            is_region = OPENS_REGION.match(program[opener]) and CLOSES_REGION.match(program[closer])
            if is_region:
                yield {opener: (), closer: ("#pragma omp declare target (", program.functions[function], ")")}
