"""Passes that use what a run on the host shows.  Such a run is slow, so each first asks if it can gain."""

import itertools
from collections.abc import Iterator

from interestingness.source.fortran.source import Source, source_of
from interestingness.source.usage import Effect
from reducer.engine.edit import Change, Edit, Subject
from reducer.engine.size import size
from reducer.passes.chunks import chunks
from reducer.passes.fortran import extraction, layout, naming
from reducer.passes.fortran.editing import Changes, delete, fortran_pass, insert_before
from reducer.passes.fortran.flow import inputs_of, is_check, is_local
from reducer.passes.fortran.statements import keep_only
from reducer.passes.fortran.tracing import MOST_STATEMENTS, TracedStep, device_statements, trace

_WORTH_A_RUN = 100
"""Tokens; the other passes deal faster with less."""
_SLICE_LENGTHS = (8, 3)
_MOST_SLICES = 100


def _steps(source: Source, subject: Subject) -> list[TracedStep]:
    """None until the parallel loops are gone, since any of their iterations may be the one that fails."""
    if not subject.runs or size(source.case) < _WORTH_A_RUN or any(c.loop for c in source.constructs):
        return []
    return (
        trace(source, subject.observe).steps if 1 < len(device_statements(source)) <= MOST_STATEMENTS else []
    )


def extract_slices(subject: Subject) -> Iterator[Edit]:
    source, check = source_of(subject.case), extraction.CHECKS.get(subject.symptom)
    if check is None:
        return
    origins = extraction.origins_of(source, _steps(source, subject))
    region = next((construct for construct in source.constructs if construct.offloads), None)
    if not origins or region is None:
        return
    # The last execution of each statement stands for the others.
    ends = list({step.statement: step for step in origins}.values())[:_MOST_SLICES]
    seen = set()
    for count in _SLICE_LENGTHS:
        for last in ends:
            text = extraction.program_for(
                source, extraction.backward_slice(last, origins, count), origins, region, check
            )
            if text and text not in seen:
                seen.add(text)
                yield (Change(0, len(subject.text), layout.lay_out(subject.case, text)),)


@fortran_pass
def feed_values_in(source: Source, subject: Subject) -> Iterator[Changes]:
    """The start of a region goes, and the host sets the values that it left behind."""
    for region in (s for s in source.statements if s.construct and s.construct.offloads and s.bodies):
        actions = region.bodies[0].actions
        for count in range(len(actions) - 1, 0, -1):
            gone, rest = actions[:count], actions[count:]
            inside = {inner for statement in gone for inner in statement.walk()}
            values = {
                source.spell(s.result.node): s.result
                for s in _steps(source, subject)
                if s.statement in inside
            }
            written = {a.name for a in source.all_accesses(gone) if a.effect is not Effect.READ}
            needed = sorted(written & inputs_of(source, rest))
            literals = [values[n].type.literal(values[n].number) if n in values else None for n in needed]
            if needed and all(literals) and all(is_local(source, region.block.unit, name) for name in needed):
                lines = [f"{name} = {literal}" for name, literal in zip(needed, literals, strict=True)]
                private = naming.unlist(source, needed, (region.start, region.start + 1), ["private"])
                yield [insert_before(source, region, lines), *private, *delete(source, gone)]


@fortran_pass
def drop_what_never_ran(source: Source, subject: Subject) -> Iterator[Changes]:
    """An `if` gives way to the one branch that ran, or loses those that did not.  Checks stay."""
    branching = [
        s for s, _ in source.of_kind("if_statement", "select_case_statement") if not is_check(source, s)
    ]
    if not subject.runs or sum(not statement.bodies[0].is_inline for statement in branching) < 3:
        return
    never_ran = set(trace(source, subject.observe).never_ran)
    emptied = [
        delete(
            source,
            block.actions if any(b not in never_ran and b.actions for b in statement.bodies) else [statement],
        )
        for statement in branching
        for block in statement.bodies
        if block in never_ran and statement.block not in never_ran
    ]
    flattened = [
        keep_only(source, statement, ran[0])
        for statement in branching
        if never_ran and len(ran := [b for b in statement.bodies if b.actions and b not in never_ran]) == 1
    ]
    yield [change for changes in (*emptied, *flattened) for change in changes]
    for run in itertools.islice(chunks(emptied), 7):
        yield [change for changes in run for change in changes]
