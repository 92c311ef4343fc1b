"""All that can be observed about one case.  Each observation is made when first asked for, and once."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from interestingness.compilers import ptxas
from interestingness.compilers.build import Build, Status
from interestingness.compilers.host.guards import HostRun, run_on_host
from interestingness.core import scratch
from interestingness.core.case import Case, Language
from interestingness.core.limits import Limits
from interestingness.core.machine import Machine
from interestingness.core.outcome import Ending, Outcome
from interestingness.device import execution, forwarding
from interestingness.device.capture import Relay
from interestingness.interpreter.findings import CannotJudge, Finding, Severity
from interestingness.interpreter.machine import Interpreter
from interestingness.judging.lab import Lab
from interestingness.ptx.launch import Launch, find_launch
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import join_image, split_image

T = TypeVar("T")
U = TypeVar("U")
Rewrite = Callable[[str], str]
"""Changes each of the case's own modules on its way to the JIT."""

_DEFAULT_LIMITS = Limits()
_MOST_THREADS = 32


@dataclass(frozen=True)
class Interpretation:
    outcome: Outcome | None
    """None if the interpreter cannot judge."""
    findings: tuple[Finding, ...] = ()
    obstacle: str = ""
    steps: int = 0
    seconds: float = 0.0

    @property
    def faults(self) -> list[Finding]:
        """The findings that let results differ, the undefined ones first."""
        faults = [finding for finding in self.findings if finding.severity is not Severity.HARMLESS]
        return sorted(faults, key=lambda finding: finding.severity is not Severity.UNDEFINED)


def in_parallel(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """For work that waits on other processes."""
    threads = ThreadPoolExecutor(_MOST_THREADS)
    try:
        results = list(threads.map(function, items))
        # No thread may be left when the judges are forked.
        threads.shutdown()
        return results
    finally:
        # On Ctrl-C, do not wait for a kernel that hangs.
        threads.shutdown(wait=False, cancel_futures=True)


class Evidence:
    """Safe to share between threads."""

    def __init__(self, case: Case, lab: Lab, limits: Limits = _DEFAULT_LIMITS) -> None:
        self.case, self.lab, self.limits = case, lab, limits
        self._stack = contextlib.ExitStack()
        self._known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def once(self, key: Hashable, observe: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._known:
                self._known[key] = observe()
            return cast(T, self._known[key])

    def variant(self, case: Case) -> "Evidence":
        """Evidence about another case, which lasts as long as this."""
        return self.once(case, lambda: self._stack.enter_context(Evidence(case, self.lab, self.limits)))

    @property
    def is_ptx(self) -> bool:
        return self.case.language is Language.PTX

    @property
    def folder(self) -> Path:
        return self.once("folder", self.make_folder)

    def make_folder(self) -> Path:
        return self._stack.enter_context(scratch.folder())

    @property
    def launch(self) -> Launch | None:
        return self.once("launch", lambda: find_launch(self.case.text) if self.is_ptx else None)

    @property
    def build(self) -> Build:
        def build() -> Build:
            if self.is_ptx:
                modules = range(len(split_image(self.case.text)))
                return Build(Status.BUILT, image=self.case.text, own=tuple(modules))
            return self.lab.compiler.build(self.case, self.folder, self.limits.build)

        return self.once("build", build)

    @property
    def own_modules(self) -> list[str]:
        modules = split_image(self.build.image)
        return [modules[index] for index in self.build.own]

    @property
    def device_calls(self) -> frozenset[str]:
        """What the case's own modules take from the device's libraries."""
        modules = self.once("modules", lambda: list(map(parse, self.own_modules)))
        names = {each.name for module in modules for each in module.functions}
        names |= {each.name for module in modules for each in module.variables if "extern" in each.linkage}
        return frozenset(names.difference(*(module.definitions for module in modules)))

    @property
    def is_runnable(self) -> bool:
        if self.is_ptx:
            return self.launch is not None or ("\0" in self.case.text and ".entry __main" in self.case.text)
        return self.case.action == "run" and self.build.status is Status.BUILT

    @property
    def environment(self) -> dict[str, str]:
        """What the host program of an offloading case is run with."""
        return {**self.lab.compiler.find_libraries(), **dict(self.case.environment)}

    @property
    def host(self) -> HostRun:
        return self.once("host", lambda: self._run_on_host(repair=False))

    def repair(self) -> None:
        """Put the golden values right.  This changes `case`, so it comes before any other observation."""
        self.case = self.once("host", lambda: self._run_on_host(repair=True)).case

    def compile(self, level: int) -> Outcome:
        """JIT the case's own modules: by the driver, or by ptxas where there is no GPU."""
        return self.once(("compile", level), lambda: self._compile(level))

    def run(self, level: int) -> Outcome:
        return self.once(("run", level), lambda: self.rerun(level))

    def rerun(self, level: int, rewrite: Rewrite | None = None, limits: Limits | None = None) -> Outcome:
        """A new run on the GPU.  A hang that is not expected is tried again: alone, for twice as long."""
        gpu, limits = self.lab.gpu, limits or self.limits
        assert gpu, "only a GPU runs at a level"
        for alone in (False,) if limits.expects_hangs else (False, True):
            try:
                with gpu.open(replace(limits, run=limits.run * (1 + alone)), alone) as machine:
                    used = _Rewriting(machine, self.build.own, rewrite) if rewrite else machine
                    outcome = self.run_on(used, level, limits)
            except forwarding.NotForwarded:
                assert self.build.executable
                patience = limits.host + limits.jit + limits.run
                with gpu.borrow_card() as card:
                    outcome = forwarding.run_on_driver(
                        self.build.executable, level, patience * (1 + alone), {**self.environment, **card}
                    )
            if outcome.ending is not Ending.HANG:
                break
        return outcome

    def run_on(self, machine: Machine, level: int, limits: Limits | None = None) -> Outcome:
        if self.build.executable:
            limits = limits or self.limits
            # Each call to the device costs the host program time that its run on the host alone did not.
            timeout = limits.host + 2 * limits.run
            with scratch.folder() as folder:
                return forwarding.run_offloaded(
                    machine, self.build.executable, level, folder, timeout, self.environment
                )
        if self.launch:
            return execution.run_kernel(machine, self.build.image, self.launch, level)
        return execution.run_main(machine, self.build.image, level)

    @property
    def interpretation(self) -> Interpretation:
        return self.interpret(self.limits.steps)

    def interpret(self, budget: int | None) -> Interpretation:
        """None is the interpreter's default budget."""

        def interpret() -> Interpretation:
            machine = Interpreter() if budget is None else Interpreter(budget=budget)
            started = time.thread_time()
            outcome, obstacle = None, ""
            try:
                outcome = self.run_on(machine, 0)
            except (CannotJudge, forwarding.NotForwarded) as error:
                obstacle = str(error)
            if outcome and outcome.ending is Ending.JIT_ERROR:
                obstacle = outcome.detail
                outcome = None
            seconds = time.thread_time() - started
            return Interpretation(outcome, tuple(machine.findings), obstacle, machine.steps, seconds)

        return self.once(("interpret", budget), interpret)

    def _run_on_host(self, repair: bool) -> HostRun:
        return run_on_host(self.case, self.lab.compiler, self.make_folder(), self.limits.host, repair)

    def _compile(self, level: int) -> Outcome:
        if not self.build.own:
            return Outcome(Ending.EXIT)
        image = join_image(self.own_modules) if "\0" in self.build.image else self.build.image
        if self.lab.gpu is None:
            return ptxas.find_ptxas().compile(image, level, self.make_folder(), self.limits.jit)
        outcome = self._jit(image, level)
        if "Unresolved extern" in outcome.detail and not self.launch:
            outcome = self._jit(join_image([image]), level)
        # The modules compiled; what they lack is in the libraries, which only a run links in.
        lacks_libraries = "Undefined reference" in outcome.detail and not self.launch
        return replace(outcome, ending=Ending.EXIT, detail="") if lacks_libraries else outcome

    def _jit(self, image: str, level: int) -> Outcome:
        assert self.lab.gpu
        with self.lab.gpu.open(self.limits) as machine:
            return execution.compile_only(machine, image, level)


class _Rewriting(Relay):
    def __init__(self, machine: Machine, own: tuple[int, ...], rewrite: Rewrite) -> None:
        super().__init__(machine)
        self._own, self._rewrite = own, rewrite

    def load(self, image: str, level: int) -> int:
        modules = split_image(image)
        modules = [self._rewrite(each) if at in self._own else each for at, each in enumerate(modules)]
        return self.machine.load(join_image(modules) if "\0" in image else modules[0], level)
