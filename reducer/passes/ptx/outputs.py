"""Keeps only one store of a wrong value, then stores earlier and earlier values there."""

from collections.abc import Iterator

from interestingness.ptx.syntax import Address, Instruction, Name
from reducer.engine.edit import Edit, Subject
from reducer.passes.chunks import chunks
from reducer.passes.ptx import registers
from reducer.passes.ptx.draft import PtxDraft, finished
from reducer.passes.ptx.path import PathStep, find_slice
from reducer.passes.ptx.run import KernelRun, observe

_MOST_STORES = 3


def keep_wrong_store(subject: Subject) -> Iterator[Edit]:
    if run := observe(subject):
        stores = list(run.wrong_stores(run.thread))[:_MOST_STORES]
        yield from finished(_without_other_stores(run, store) for store in stores)


def store_earlier_value(subject: Subject) -> Iterator[Edit]:
    """Cut points are spread over the slice, ever more densely."""
    run = observe(subject)
    store = next(run.wrong_stores(run.thread), None) if run else None
    if not run or not store:
        return
    match store.instruction:
        case Instruction("st", _, (Address(), Name(stored))) if stored in store.inputs:
            steps, root = run.path(run.thread), store.inputs[stored]
            earlier = [steps[number] for number in find_slice(steps, [root]) if number != root.step]
            cuts = {step.index: step for step in earlier if step.routine is store.routine}
            tried: set[int] = set()
            for chunk in chunks(list(cuts)):
                if (middle := chunk[len(chunk) // 2]) not in tried:
                    tried.add(middle)
                    yield from finished(_divert(run, cuts[middle], store, stored))


def _without_other_stores(run: KernelRun, store: PathStep) -> PtxDraft:
    """Delete those that write to a buffer."""
    arguments = run.launch.arguments
    buffers = [range(address, address + len(arguments[at].data)) for at, address in run.buffers.items()]
    others = {
        step.index
        for step in run.path(run.thread)
        if step.routine is store.routine
        and step.instruction.opcode == "st"
        and any((step.address or -1) in buffer for buffer in buffers)
    }
    return PtxDraft(store.routine).delete(others - {store.index})


def _divert(run: KernelRun, cut: PathStep, store: PathStep, stored: str) -> Iterator[PtxDraft]:
    """Keep the value in a new register, so that it reaches the store whatever is overwritten on the way."""
    routine, value = store.routine, next(iter(cut.outputs.values()))
    kind = routine.type_of(store.index, stored)
    if kind and registers.width(kind) == value.width:
        kept, first = run.program.fresh("%v"), next(iter(routine.nodes))
        draft = _without_other_stores(run, store)
        draft.declare(kept, f"b{value.width}")
        draft.replace(cut.index, cut.instruction, registers.move(kept, value.name, kind))
        draft.replace(store.index, registers.with_operand(store.instruction, 1, Name(kept)))
        yield draft.replace(first, registers.move(kept, registers.literal(0), kind), *draft.current(first))
