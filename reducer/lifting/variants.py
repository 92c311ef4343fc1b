"""Which self-contained PTX files to offer for a bug, and in what order."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

from interestingness.core.case import Case
from interestingness.core.machine import Machine
from interestingness.core.outcome import Outcome
from interestingness.device.capture import Capture, Recorder, Relay, suspects
from interestingness.device.execution import run_kernel
from interestingness.device.forwarding import NotForwarded
from interestingness.interpreter.findings import CannotJudge
from interestingness.interpreter.machine import Interpreter
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from interestingness.ptx.launch import find_launch
from interestingness.ptx.merge import NotDefined, defined_names, merge
from interestingness.ptx.parser import PtxSyntaxError
from interestingness.ptx.syntax import split_image
from reducer.engine.workers import retry
from reducer.lifting.arguments import CallLogger, Signature
from reducer.lifting.functions import choose_functions, lift_function
from reducer.lifting.kernel import as_case
from reducer.lifting.launches import lift_launch
from reducer.lifting.programs import lift_program

_MOST_CALLS = 6
"""How many kernels that call one function are offered before those with the whole program."""
_MOST_SUSPECTS = 3
"""Addresses that we do not recognise can make an innocent launch look guilty, so the first is not enough."""

_Watcher = TypeVar("_Watcher", bound=Relay)


def kernels(evidence: Evidence, bug: Bug) -> Iterator[Case]:
    """Single modules that may show the bug alone, the most promising first.  Each must still be judged.

    Those that have to be run carry a launch line.  The work for each is done when it is asked for.
    """
    modules = split_image(evidence.build.image)
    if not modules:
        return
    stages = [_modules] if stage_of(bug) is Stage.JIT else [_functions, _whole]
    seen: set[str] = set()
    for stage in stages:
        with contextlib.suppress(PtxSyntaxError, NotDefined):
            for case in stage(evidence, bug):
                if case.text not in seen:
                    seen.add(case.text)
                    yield case


def _modules(evidence: Evidence, _: Bug) -> Iterator[Case]:
    own, libraries = _part(evidence, evidence.build.image)
    yield from map(as_case, own)
    with contextlib.suppress(PtxSyntaxError):
        yield as_case(merge([*own, *libraries], [name for each in own for name in defined_names(each)]))
    yield from map(as_case, libraries)


def _functions(evidence: Evidence, bug: Bug) -> Iterator[Case]:
    if not (bug.passing and bug.failing and evidence.lab.gpu):
        return
    modules = split_image(evidence.build.image)
    signatures = choose_functions(modules, _own_indices(evidence), bug.operations)
    if not signatures:
        return
    logger = _watch(evidence, bug.passing[0], lambda machine: CallLogger(machine, signatures))

    def run(case: Case, level: int) -> Outcome:
        launch = find_launch(case.text)
        assert launch
        with _open(evidence) as machine:
            return run_kernel(machine, case.text, launch, level)

    def run_both(case: Case) -> tuple[Outcome, Outcome]:
        return retry(lambda: (run(case, bug.passing[0]), run(case, bug.failing[0])))

    def lift(signature: Signature) -> Iterator[Case]:
        # Its own module goes first, in case another has a static function of the same name.
        sources = sorted(own, key=lambda text: text != modules[signature.module])
        return lift_function(signature, list(logger.rows[signature]), sources, libraries, run_both)

    own, libraries = _part(evidence, evidence.build.image)
    yield from itertools.islice(itertools.chain.from_iterable(map(lift, signatures)), _MOST_CALLS)


def _whole(evidence: Evidence, bug: Bug) -> Iterator[Case]:
    if evidence.build.executable is None:
        yield from lift_program(*_part(evidence, evidence.build.image))
        return

    def record(levels: tuple[int, ...]) -> list[Capture]:
        return _watch(evidence, levels[0], Recorder).captures if levels else []

    passing, failing = record(bug.passing), record(bug.failing or evidence.lab.levels)
    guilty = list(itertools.islice(suspects(passing, failing), _MOST_SUSPECTS))
    # A flaky bug may not have shown this time.
    for capture in guilty or list({each.kernel: each for each in passing}.values())[-_MOST_SUSPECTS:]:
        yield from lift_launch(capture, *_part(evidence, capture.image))


def _own_indices(evidence: Evidence) -> tuple[int, ...]:
    return evidence.build.own or tuple(range(len(split_image(evidence.build.image))))


def _part(evidence: Evidence, image: str) -> tuple[list[str], list[str]]:
    """The case's own modules, and the libraries'."""
    modules, own = split_image(image), _own_indices(evidence)
    libraries = [text for index, text in enumerate(modules) if index not in own]
    return [text for index, text in enumerate(modules) if index in own], libraries


def _open(evidence: Evidence) -> contextlib.AbstractContextManager[Machine]:
    gpu = evidence.lab.gpu
    return gpu.open(evidence.limits) if gpu else contextlib.nullcontext(Interpreter())


def _watch(evidence: Evidence, level: int, wrap: Callable[[Machine], _Watcher]) -> _Watcher:
    """Run the whole case through a watcher.  It keeps what it saw, even if the run cannot be finished."""

    def watch() -> _Watcher:
        with _open(evidence) as machine, contextlib.suppress(NotForwarded, CannotJudge):
            watcher = wrap(machine)
            evidence.run_on(watcher, level)
        return watcher

    return retry(watch)
