"""Turn a pass's plan (the nodes to replace) into an edit that leaves a valid program, or refuse it."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto

from interestingness.source.c.effects import is_automatic, signals, write_to
from interestingness.source.c.names import Symbol, SymbolKind
from interestingness.source.c.program import Program, is_too_deep
from interestingness.source.c.types import UNKNOWN, VOID, declared_type, result_type
from reducer.engine.edit import Change, Edit, Pass, Subject
from reducer.passes.c.analysis import analyse
from reducer.passes.c.editing.cleanup import clean, drop_empty_lists, drop_empty_regions, touched_functions
from reducer.passes.c.editing.draft import Draft, Plan
from reducer.passes.c.editing.liveness import original_flow, trace_flow, tracked
from reducer.passes.c.editing.render import render

Planner = Callable[[Program], Iterable[Plan]]
_MOST_NESTED = 50
"""Rendering recurses into each replacement that lies within another."""


class Cleaning(Enum):
    NONE = auto()
    NEW = auto()
    """What the plan itself leaves dead or unused."""
    ALL = auto()


def edits(planner: Planner, cleaning: Cleaning = Cleaning.NEW) -> Pass:
    """The pass that finishes each of the planner's plans."""

    @functools.wraps(planner)
    def list_edits(subject: Subject) -> Iterator[Edit]:
        program = analyse(subject)
        return finish_all(program, planner(program), cleaning)

    return list_edits


def finish_all(program: Program, plans: Iterable[Plan], cleaning: Cleaning = Cleaning.NEW) -> Iterator[Edit]:
    return filter(None, (finish(program, plan, cleaning) for plan in plans))


def finish(program: Program, plan: Plan, cleaning: Cleaning = Cleaning.NEW) -> Edit:
    """Empty if the result would not be valid, or could no longer show a failure."""
    draft = Draft(program, plan)
    return () if is_silenced(draft) else conclude(draft, cleaning)


def conclude(draft: Draft, cleaning: Cleaning = Cleaning.NEW) -> Edit:
    """Empty if the result would not be valid."""
    program = draft.program
    if sum(map(bool, draft.plan.values())) > _MOST_NESTED and is_too_deep(program, program.root):
        return ()
    _drop_orphaned_jumps(draft)
    drop_empty_lists(draft)
    if cleaning is not Cleaning.NONE:
        clean(draft, cleaning is Cleaning.ALL)
    drop_empty_regions(draft)
    symbols = set(map(program.symbol.__getitem__, draft.gone)) | draft.named
    if any(_dangles(draft, symbol) for symbol in symbols) or not _repair_flow(draft):
        return ()
    for symbol in symbols:
        _repair_aggregate(draft, symbol)
    edit = render(draft)
    return (
        ()
        if any(_splits_conditional(program, change) for change in edit if program.has_conditionals)
        else edit
    )


def _splits_conditional(program: Program, change: Change) -> bool:
    depth = 0
    for word in re.findall(r"^[ \t]*#[ \t]*(if|el|endif)", program.code[change.start : change.end], re.M):
        if not depth and word != "if":
            return True
        if word == "if":
            depth += 1
        elif word == "endif":
            depth -= 1
    return depth > 0


def is_silenced(draft: Draft) -> bool:
    found = signals(draft.program, None) if draft.program.runs else []
    remain = (node not in draft.gone if node in draft.program.symbol else draft.holds(node) for node in found)
    return bool(found) and not any(remain)


def _drop_orphaned_jumps(draft: Draft) -> None:
    for jump in draft.program.nodes("goto_statement"):
        label = draft.program.symbol.get(jump.children[-1]) if jump.children else None
        if label and label.declarations and label.declarations[0].name in draft.gone and draft.holds(jump):
            draft.replace(jump)


def _dangles(draft: Draft, symbol: Symbol) -> bool:
    if not symbol.declarations or any(one.name not in draft.gone for one in symbol.declarations):
        return False
    return symbol in draft.named or not draft.gone.issuperset(symbol.uses)


def _repair_flow(draft: Draft) -> bool:
    """Give a first value to each variable that has lost it.  False if a function has lost its result."""
    program = draft.program
    for function in touched_functions(draft):
        before, after = original_flow(program, function), trace_flow(draft, function, None)
        needs_result = function is not program.main and result_type(program, function) != VOID
        if (
            needs_result
            and after.falls_off
            and not before.falls_off
            and function.child("type") not in draft.plan
        ):
            return False
        for declarator in after.unset - before.unset:
            draft.replace(declarator, *draft.plan.get(declarator, (declarator,)), " = 0")
    return True


def _repair_aggregate(draft: Draft, symbol: Symbol) -> None:
    """A local array or structure that is still read, but no longer written, starts as zeros."""
    program = draft.program
    if (
        symbol.kind is not SymbolKind.VARIABLE
        or not symbol.function
        or symbol.declarations[0].name in draft.gone
    ):
        return
    declared = symbol.declarations[0]
    if declared.value or declared.declarator in draft.plan or symbol in tracked(program, symbol.function):
        return
    writes = [use for use in symbol.uses if write_to(program, use)]
    kind = declared_type(program, declared)
    if writes and draft.gone.issuperset(writes) and is_automatic(program, symbol) and kind != UNKNOWN:
        draft.replace(declared.declarator, declared.declarator, " = 0" if kind.is_scalar else " = { 0 }")
