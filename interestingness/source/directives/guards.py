"""Misuse of directives that no compiler has to diagnose.

The checks are static and see only what is evident.  A complaint names a variable but no position, so that it
is the same for the input and for its candidates; a candidate may draw none that the input did not.
"""

import functools
import re
from collections.abc import Iterator

from interestingness.core.case import Case, Language, Model
from interestingness.source.directives import syntax
from interestingness.source.directives.constructs import Construct, around, constructs_of, usage_of
from interestingness.source.directives.races import racing_names
from interestingness.source.directives.syntax import MAPPING_CLAUSES, Clause
from interestingness.source.usage import Access, Effect, Shape, Usage

_Constructs = tuple[Construct, ...]
_MAPPING_CALL = re.compile(
    r"\b(?:acc_(?:\w*copyin|\w*create|map_data)|omp_target_associate_ptr)\w*\s*\(([^;]*)"
)
_FILLING_CLAUSES = MAPPING_CLAUSES | {"device", "to", "target", "enter"}
_COPYING_BACK = _FILLING_CLAUSES | {"reduction", "in_reduction", "lastprivate", "linear", "link"}
_IGNORED = {Model.OPENACC: "omp", Model.OPENMP: "acc"}


@functools.lru_cache(maxsize=16)
def complaints(case: Case) -> frozenset[str]:
    if case.language is Language.PTX or not syntax.parse(case):
        return frozenset()
    usage = usage_of(case)
    constructs = tuple(c for c in constructs_of(case) if c.directive.family != _IGNORED.get(case.model))
    checks = {
        "a race on {}": racing_names,
        "a write to {}, which is readonly": _written_though_readonly,
        "a use of what {} points to, which is not mapped": _unmapped,
        "a read of {} before the region sets it": _read_before_set,
        "a read of {}, which only the region's own copy sets": _never_copied_back,
    }
    return frozenset(
        words.format(name) for words, check in checks.items() for name in check(usage, constructs)
    )


def _on_device(usage: Usage, constructs: _Constructs, construct: Construct) -> list[Access]:
    """The accesses in a construct that are to the copies which its clauses make."""
    if not construct.has("data", "declare"):
        return usage.accesses(*construct.body)
    start, end = construct.body
    if construct.is_standalone:
        end = usage.routine_at(start).end_byte
    regions = [region for region in constructs if region.offloads and start <= region.start < end]
    return [access for region in regions for access in usage.accesses(*region.body)]


def _written_though_readonly(usage: Usage, constructs: _Constructs) -> Iterator[str]:
    for construct in constructs:
        items = [i for c in construct.directive.clauses if "readonly" in c.modifiers for i in c.items]
        if not items:
            continue
        accesses = _on_device(usage, constructs, construct)
        if construct.has("cache"):
            holders = list(usage.loops(construct.start, construct.start + 1))
            loop = holders[-1] if holders else usage.routine_at(construct.start)
            accesses = usage.accesses(construct.start, loop.end_byte)
        for item in items:
            names = usage.aliases(item.variable, usage.routine_at(construct.start))
            if _writes(usage, accesses, names) or _callee_writes(usage, construct, item.variable):
                yield item.variable


def _writes(usage: Usage, accesses: list[Access], names: set[str]) -> bool:
    return any(
        access.name in names and Effect.WRITE in access.effect and usage.touches_data(access)
        for access in accesses
    )


def _callee_writes(usage: Usage, construct: Construct, name: str) -> bool:
    """Whether a routine that the region calls, however indirectly, writes this global variable."""
    variable = usage.variable(name, construct.start)
    end = usage.routine_at(construct.start).end_byte if construct.is_standalone else construct.body_end
    return any(
        usage.variable(name, routine.end_byte - 1) == variable
        and _writes(usage, usage.accesses_in(routine), usage.aliases(name, routine))
        for routine in usage.routines_called(construct.directive.end, end)
    )


def _unmapped(usage: Usage, constructs: _Constructs) -> Iterator[str]:
    """Arrays and scalars are mapped implicitly; what a pointer points to is not."""
    for region in constructs:
        if not region.offloads:
            continue
        accesses = usage.accesses(*region.body)
        assigned = {a.name for a in accesses if Effect.WRITE in a.effect and not a.is_element}
        for name, position in {a.name: a.position for a in accesses if a.is_element}.items():
            variable = usage.variable(name, position)
            is_pointer = variable is not None and variable.shape is Shape.POINTER
            if is_pointer and name not in assigned and not _is_mapped(usage, constructs, region, name):
                yield name


def _is_mapped(usage: Usage, constructs: _Constructs, region: Construct, pointer: str) -> bool:
    lasting = [construct for construct in constructs if construct.has("enter", "declare")]
    holders = [region, *around(constructs, region.start), *lasting]
    mapped = {
        item.variable
        for construct in holders
        for clause in construct.directive.clauses
        if clause.name in MAPPING_CLAUSES or clause.name.endswith("reduction")
        for item in clause.items
        if item.text != pointer or clause.name in ("deviceptr", "is_device_ptr")
    }
    mapped.update(*(re.findall(r"\w+", call) for call in _MAPPING_CALL.findall(usage.plain)))
    routine = usage.routine_at(region.start)
    return pointer in mapped or any(pointer in usage.aliases(name, routine) for name in mapped)


def _leaves_unset(clause: Clause) -> bool:
    if clause.name == "map":
        return bool({"from", "alloc"} & set(clause.modifiers))
    return "zero" not in clause.modifiers and (
        clause.name.endswith(("create", "copyout")) or clause.name == "private"
    )


def _read_before_set(usage: Usage, constructs: _Constructs) -> Iterator[str]:
    for construct in constructs:
        if construct.is_standalone:
            continue
        for clause in filter(_leaves_unset, construct.directive.clauses):
            for name in (item.variable for item in clause.items):
                if clause.name != "private" and _is_set_otherwise(constructs, construct, name):
                    continue
                uses = _on_device(usage, constructs, construct)
                if clause.name.endswith("copyout") or "from" in clause.modifiers:
                    uses = uses + usage.accesses(construct.end, usage.routine_at(construct.start).end_byte)
                data = (a for a in uses if a.name == name and a.effect and (a.alias or usage.touches_data(a)))
                if (first := next(data, None)) and Effect.READ in first.effect:
                    yield name


def _is_set_otherwise(constructs: _Constructs, construct: Construct, name: str) -> bool:
    """Data that is present already is not made anew, and `update` fills it."""
    return any(
        name in other.directive.variables(_FILLING_CLAUSES)
        for other in constructs
        if other.holds(construct.start) or other.has("enter", "declare", "update")
    )


def _never_copied_back(usage: Usage, constructs: _Constructs) -> Iterator[str]:
    """A scalar that no clause names is firstprivate, except in `kernels`."""
    listed = {name for construct in constructs for name in construct.directive.variables(_COPYING_BACK)}
    for region in constructs:
        if not region.offloads or region.has("kernels") or region.directive.clause("defaultmap"):
            continue
        routine = usage.routine_at(region.start)
        writes = (a for a in usage.accesses(*region.body) if Effect.WRITE in a.effect and not a.is_element)
        for name, position in {write.name: write.position for write in writes}.items():
            variable = usage.variable(name, position)
            if name in listed or (variable and variable.shape is Shape.ARRAY):
                continue
            if variable and variable.position not in range(routine.start_byte, region.start):
                continue
            if any(usage.accesses_to(name, variable, routine.start_byte, region.start)):
                continue
            later = usage.accesses_to(name, variable, region.body_end, routine.end_byte)
            first = min(later, key=lambda access: access.done, default=None)
            if first and Effect.READ in first.effect:
                yield name
