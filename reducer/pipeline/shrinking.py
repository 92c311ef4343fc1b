"""Shrinks one case as far as it goes: our passes and C-Vise in turn, then its settings and its looks."""

import contextlib
import re
import secrets
import shutil
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from interestingness.compilers.host import guards
from interestingness.core.case import Case, Language
from interestingness.core.errors import MachineFailure, UserError
from interestingness.dejagnu.suite import has_main_program
from interestingness.inputs.loading import find_language
from interestingness.judging.bug import Bug, Verdict
from interestingness.judging.comparison import list_wrong_bytes
from interestingness.judging.evidence import Evidence
from interestingness.judging.lab import Lab
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of
from reducer.engine.edit import Edit, Pass, Subject
from reducer.engine.search import search
from reducer.engine.size import sort_key
from reducer.engine.trials import Test, Trials
from reducer.engine.workers import retry
from reducer.passes import settings
from reducer.passes.schedule import schedule_for, tidiers_for
from reducer.pipeline import service

_INCLUDE = re.compile(r"""^[ \t]*(?:#[ \t]*include\b|include[ \t]+['"]).*""", re.M | re.I)
_NEARLY_MINIMAL, _STILL_LARGE = 40, 150
"""In tokens.  C-Vise needs seconds to start and stop, which only a larger file repays."""
_WORTH_ANOTHER_TURN = 0.9
_HOST_SECONDS = 1.0


class Shrinker:
    def __init__(
        self,
        trials: Trials,
        bug: Bug,
        lab: Lab,
        on_stage: Callable[[str], None],
        on_note: Callable[[str], None],
    ) -> None:
        """`on_note` hears what could not be done."""
        self.trials, self.bug, self.lab = trials, bug, lab
        self._on_stage, self._on_note = on_stage, on_note

    def drop_expectations(self) -> None:
        """A reduced test prints other values.  Where the build shows the bug, no guard keeps it fit to run.

        This comes first, as a time limit may leave no time for `tidy`.
        """
        best = self.trials.best
        is_run = best.language is not Language.PTX and best.action == "run"
        is_only_built = is_run and _shows_in_build(self.bug)
        if is_only_built and not self.lab.test:
            # The build is the same, and nothing else looks at the file, so this needs no verdict.
            self.trials.adopt(settings.without_run(best, "link"))
        elif not (is_only_built and self.attempt(settings.without_run(best, "link"))):
            self.attempt(replace(best, output_pattern=None))

    def shrink(self) -> None:
        self._search()
        if self.trials.best.language is Language.PTX:
            return
        self._simplify_settings()
        self._shrink_extra_sources()
        self.expand_includes(shrinks=True)
        while True:
            size = self.trials.key[0]
            if self._polish():
                self._search()
            if self.trials.key[0] > _WORTH_ANOTHER_TURN * size:
                return

    def tidy(self) -> None:
        """Make it pleasant to read.  All rewrites are tried at once first, as they seldom lose the bug."""
        self._shorten_action()
        tidiers = tidiers_for(self.trials.best)
        steps = [self.trials.best]
        for tidier in tidiers:
            steps.append(self._rewrite(tidier, steps[-1]))
        if not self.attempt(steps[-1]):
            for tidier in tidiers:
                self.attempt(self._rewrite(tidier, self.trials.best))

    def _shorten_action(self) -> None:
        """A test should pass once the bug is fixed, so it goes no further than it must to show the bug."""
        best, stage = self.trials.best, stage_of(self.bug)
        if best.language is Language.PTX or stage is Stage.RUNNING:
            return
        # The user's command may run the program.
        if stage is Stage.USER_TEST and has_main_program(best.text, best.language):
            return
        if stage is Stage.JIT and not _shows_in_build(self.bug) and self._passes_on_host(best):
            return
        for case in settings.list_shorter_actions(best, stage not in (Stage.COMPILING, Stage.SCANNING)):
            if self.attempt(case):
                return

    def _passes_on_host(self, case: Case) -> bool:
        with Evidence(case, self.lab, replace(self.bug.limits, host=_HOST_SECONDS)) as evidence:
            host = retry(lambda: evidence.host)
        return host.outcome is not None and host.outcome.succeeded and not host.faults

    def attempt(self, case: Case) -> bool:
        """Adopt `case`, whatever its size, if it is interesting."""
        if case == self.trials.best:
            return True
        (answer,) = self.trials.judge_all([case])
        if answer.interesting:
            self.trials.adopt(answer.case or case)
        return answer.interesting

    def expand_includes(self, shrinks: bool) -> None:
        """A result must stand alone.  It may keep standard headers, where those make it the smaller."""
        before = self.trials.best
        is_standard = has_only_standard_includes(before)
        if not _INCLUDE.search(before.text) or (is_standard and not shrinks):
            return
        with contextlib.suppress(UserError):
            if self.attempt(before.with_text(self._expand(before))) and shrinks:
                try:
                    self._search()
                    self._simplify_settings()
                finally:
                    if is_standard and self.trials.key > sort_key(before):
                        self.trials.adopt(before)

    def _expand(self, case: Case) -> str:
        if case.language is not Language.FORTRAN:
            return self.lab.compiler.preprocess(case)
        from reducer.passes.fortran.includes import expand_includes

        return expand_includes(case.with_text(self.lab.compiler.preprocess(case)))

    def _search(self) -> None:
        self._on_stage("reducing the " + ("PTX" if self.trials.best.language is Language.PTX else "source"))
        schedule = tuple(tuple(map(self._contain, stage)) for stage in schedule_for(self.trials.best))
        search(self.trials, schedule, self._describe)

    def _contain(self, source: Pass) -> Pass:
        def list_edits(subject: Subject) -> Iterator[Edit]:
            with self._surviving(source):
                yield from source(subject)

        return list_edits

    @contextlib.contextmanager
    def _surviving(self, source: Callable[..., object]) -> Iterator[None]:
        """A pass that trips over odd input costs its own edits, not the night's reduction."""
        try:
            yield
        except (MachineFailure, OSError, MemoryError):
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            self._on_note(f"The pass {source.__name__} failed ({type(error).__name__} at {where}).")

    def _rewrite(self, tidier: Callable[[Case], str], case: Case) -> Case:
        with self._surviving(tidier):
            return case.with_text(tidier(case))
        return case

    def _simplify_settings(self) -> None:
        before = self.trials.best
        while simpler := [each for each in self.trials.judge_all(self._list_simpler()) if each.interesting]:
            assert simpler[0].case
            self.trials.adopt(simpler[0].case)
        if self.trials.best is not before:
            self._search()

    def _list_simpler(self) -> list[Case]:
        simpler = list(settings.list_simpler(self.trials.best))
        if stage_of(self.bug) is Stage.SCANNING or self.bug.reference_flags:
            # Any missed optimisation is missed at -O0 too.
            levels = [flag for flag in self.trials.best.flags if flag.startswith("-O")]
            return [case for case in simpler if set(levels) <= set(case.flags)]
        return simpler

    def _shrink_extra_sources(self) -> None:
        for index, (name, content) in enumerate(self.trials.best.extra_sources):
            main, language = self.trials.best, find_language(name)
            if language is None:
                continue
            extra = replace(main, name=name, text=content, language=language, extra_sources=())
            test = partial(_test_extra, self.trials.test, main, index)
            inner = Trials(extra, test, self.trials.pool)
            try:
                search(inner, schedule_for(extra), partial(Subject, runs=False))
            finally:
                self.trials.count += inner.count
            if inner.best is not extra and self.attempt(_with_extra(main, index, inner.best)):
                self._search()

    def _polish(self) -> bool:
        """Give C-Vise a turn, and say whether it gained anything."""
        from reducer.passes import cvise

        before, size = self.trials.best, self.trials.key[0]
        if before.language is Language.FORTRAN or size <= _NEARLY_MINIMAL:
            return False
        if not shutil.which("cvise"):
            self._on_note("C-Vise is not installed, so it did not polish the source.")
            return False
        self._on_stage("polishing with C-Vise")
        address = f"reduce-nvptx-{secrets.token_hex(12)}"
        arguments = before, service.client_command(address), self.trials.pool.width, lambda _: None
        threads = ThreadPoolExecutor(1)
        with service.listen(address) as listener:
            running = threads.submit(cvise.polish, *arguments, thorough=size > _STILL_LARGE)
            threads.shutdown(wait=False)
            while not running.done():
                service.serve(listener, self.trials, before, self._offer, 0.02)
        try:
            running.result()
        except cvise.CViseFailed as failure:
            self._on_note(f"C-Vise gave up: {failure}")
        return self.trials.key[0] < size

    def _offer(self, _path: object, _read: Case, tested: Case) -> None:
        self.trials.offer(tested)

    def _describe(self, case: Case) -> Subject:
        bug, lab = self.bug, self.lab
        runs = stage_of(bug) is Stage.RUNNING

        def observe(instrumented: str) -> str | None:
            if not (runs and bug.runs_on_host):
                return None
            return retry(lambda: guards.observe(case.with_text(instrumented), lab.compiler, bug.limits.build))

        @cache
        def wrong_bytes() -> list[tuple[int, int]]:
            with Evidence(case, lab, bug.limits) as evidence:
                if not (evidence.launch and bug.passing and bug.failing and runs):
                    return []
                right, wrong = (retry(partial(evidence.run, n)) for n in (bug.passing[0], bug.failing[-1]))
                buffers = [index for index, each in enumerate(evidence.launch.arguments) if each.is_buffer]
                return [(buffers[index], offset) for index, offset in list_wrong_bytes(right, wrong)]

        return Subject(case, runs, bug.operations, observe, wrong_bytes, bug.signature)


def _shows_in_build(bug: Bug) -> bool:
    stage = stage_of(bug)
    if stage is Stage.JIT:
        # The assembler has ptxas check the PTX at one level, so only a run is sure to show a crash at some.
        return not bug.passing
    if stage is Stage.LINKING:
        # One that fails at some JIT levels is shown by the driver, as the program is loaded.
        return not bug.failing
    return stage not in (Stage.RUNNING, Stage.USER_TEST)


def has_only_standard_includes(case: Case) -> bool:
    """False where it has none at all."""
    includes = _INCLUDE.findall(case.text)
    has_own_folders = any(flag.startswith(("-I", "-i")) for flag in case.flags)
    return bool(includes) and not has_own_folders and all("<" in line for line in includes)


def _with_extra(main: Case, index: int, extra: Case) -> Case:
    sources = list(main.extra_sources)
    sources[index] = extra.name, extra.text
    return replace(main, extra_sources=tuple(sources))


def _test_extra(test: Test, main: Case, index: int, extra: Case) -> Verdict:
    return replace(test(_with_extra(main, index, extra)), case=None)
