"""file -> triage -> reduce the source -> reduce its PTX -> verify -> report."""

import contextlib
import itertools
import json
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from interestingness.compilers import releases
from interestingness.compilers.choice import find_compiler
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError, VerificationFailed
from interestingness.device.remote import Gpu
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Kind
from interestingness.judging.lab import Lab
from interestingness.judging.symptoms import list_symptoms, symptom_of
from interestingness.judging.verdict import triage
from reducer.engine.budget import Budget, OutOfTime
from reducer.engine.deadline import run_until
from reducer.engine.size import unit
from reducer.engine.workers import Pool, Workers, retry
from reducer.options import Options
from reducer.pipeline import handover, store
from reducer.pipeline.examiner import Examiner, is_same_program
from reducer.pipeline.phase import Phase
from reducer.pipeline.watcher import Watcher
from reducer.result import Reproducer, Result

_SOURCE_SHARE = 0.75
"""Of a time limit; the rest is for the PTX, which gives back what it does not need."""
_CHECKPOINT_SECONDS = 1.0
_MOST_KERNELS = 24
_UNREDUCED = (
    "There was no time to verify a smaller case, so this is the input; "
    "the same command with a longer --time-limit goes on from the checkpoint."
)


class NothingToReduce(Exception):
    def __init__(self, bug: Bug) -> None:
        super().__init__(bug)
        self.bug = bug


def equip(case: Case, options: Options, gpu: Gpu | None) -> Lab:
    is_source = case.language is not Language.PTX
    against = options.against
    return Lab(
        toolchain=find_compiler(case, options.cc) if is_source else None,
        gpu=gpu,
        levels=options.levels,
        timeout=options.timeout,
        test=options.test,
        input_name=case.name,
        against=find_compiler(case, against) if against and is_source else None,
        keep=options.keep,
        kind=Kind(options.kind) if options.kind else None,
    )


def check(case: Case, options: Options, gpu: Gpu | None) -> Bug:
    return retry(partial(triage, case, equip(case, options, gpu)))


def reduce(
    case: Case,
    options: Options,
    folder: Path,
    gpu: Gpu | None,
    watcher: Watcher | None = None,
    started: float | None = None,
) -> Result:
    """Reduce `case` into `folder`, going on from a checkpoint there.  `started` is by `time.monotonic`.

    Raises `OutOfTime` if no result can be verified within the time limit.
    """
    budget = Budget(time.monotonic() if started is None else started, options.time_limit)
    with store.locked(folder):
        return reduce_locked(case, options, folder, gpu, watcher or Watcher(), budget)


def reduce_locked(
    case: Case, options: Options, folder: Path, gpu: Gpu | None, watcher: Watcher, budget: Budget
) -> Result:
    handover.refuse_to_overwrite(case, folder)
    if options.ptxas_versions is not None:
        # A mistyped release should be refused now, not after the reduction.
        releases.choose_releases(options.ptxas_versions)
    watcher.stage("triage")
    # Imported once here, and not again in each step's process.
    list_symptoms()
    started = time.monotonic()
    try:
        lab, bug, identity = run_until(budget.end, partial(_triage, case, options, gpu))
    except OutOfTime:
        raise OutOfTime(f"the time ran out during the triage of {case.name}") from None
    cost = budget.sealing = time.monotonic() - started
    watcher.note(f"{bug.kind}, blame {bug.blame}: {bug.summary}")
    for reason in bug.reasons:
        watcher.note(reason)
    with Workers(options.jobs) as pool:
        opened = store.Store(folder, identity)
        reduction = Reduction(Reproducer(case, bug), lab, opened, pool, budget, watcher)
        try:
            reduction.run(cost)
            pool.close()
            return reduction.hand_over(options)
        except BaseException:
            reduction.save()
            raise


def _triage(case: Case, options: Options, gpu: Gpu | None) -> tuple[Lab, Bug, dict[str, str]]:
    lab = equip(case, options, gpu)
    bug = retry(partial(triage, case, lab))
    if not bug.is_reducible:
        raise NothingToReduce(bug)
    return lab, bug, identify(case, options, lab)


class Reduction:
    """Invariant: `_sealed` is fit to hand over, and no later step can take it away."""

    def __init__(
        self,
        original: Reproducer,
        lab: Lab,
        opened: store.Store,
        pool: Pool,
        budget: Budget,
        watcher: Watcher,
    ) -> None:
        self._original, self._lab, self._pool, self._budget = original, lab, pool, budget
        self._store, self._checkpoint, self._watcher = opened, opened.checkpoint, watcher
        self._earlier_seconds = self._checkpoint.seconds
        self._main = "ptx" if original.case.language is Language.PTX else "source"
        self._phases: dict[str, Phase] = {}
        self._notes: list[str] = []
        self._was_cut_short = False
        self._sealed: Result | None = None
        self._spare_report: dict[str, bytes] = {}
        """On `_sealed`, for when there is no time to write a better one."""
        self._saved_at, self._saved = -math.inf, dict(self._checkpoint.best)
        self._pass_on_notices()

    def run(self, cost: float) -> None:
        """`cost` is the seconds that triage took."""
        earlier = self._store.read_result()
        try:
            if not (earlier or self._budget.is_ample(cost)):
                self._seal_input()
            self._reduce(cost)
        except OutOfTime:
            self.save()
            if self._sealed is None:
                if earlier:
                    self._write(earlier)
                raise OutOfTime("the time ran out before a result could be verified") from None
            self._was_cut_short = True
            self._notes.append(_UNREDUCED)

    def hand_over(self, options: Options) -> Result:
        from reducer.report import files

        assert self._sealed
        self._watcher.stage("writing the report")
        result, end = self._bring_up_to_date(self._sealed), self._budget.end
        try:
            report = run_until(
                end, partial(files.render, result, self._lab, options, end - self._budget.sealing)
            )
        except OutOfTime:
            report = self._spare_report
        self._saved = dict(self._checkpoint.best)
        self._write(handover.render(result, report))
        return result

    def _seal_input(self) -> None:
        """Something to fall back on, and a measure of what the last steps take."""
        self._watcher.stage("verifying")
        original, end = self._original, self._budget.end
        examiner = Examiner(original.bug, self._lab)
        # An input that cannot be handed over as it is may still have a reduction that can.
        with contextlib.suppress(VerificationFailed, UserError):
            case = run_until(end, partial(retry, partial(examiner.write_out, original.case)))
            if is_same_program(case, original.case):
                verdict = partial(retry, partial(examiner.require_verdict, case))
                self._seal({self._main: Reproducer(case, original.bug)}, beside=verdict)
                return
            (examined,) = run_until(end, partial(examiner.examine, [original.case]))
            if isinstance(examined, Reproducer):
                self._seal({self._main: examined})

    def _reduce(self, cost: float) -> None:
        bug = self._original.bug
        main = self._begin(self._main, self._original.case, Examiner(bug, self._lab), cost)
        if self._main == "ptx" or not symptom_of(bug).is_in_ptx(bug):
            self._seal({self._main: self._take_turn(self._main, 1)})
        else:
            source = self._take_turn("source", _SOURCE_SHARE)
            if self._budget.is_limited:
                self._seal({"source": source})
            with self._doing_without("a kernel that shows the bug alone"):
                self._reduce_ptx(source, main.cost)
            if self._sealed is None:
                self._seal({"source": source})
        self._use_time_left(self._main)

    def _reduce_ptx(self, source: Reproducer, cost: float) -> None:
        bug = self._original.bug
        self._watcher.stage("lifting the PTX out")
        lift = partial(_lift, self._phases["source"].best, bug, self._lab)
        lifted = run_until(self._budget.end_lifting(cost), lift)
        if lifted is None:
            self._notes.append("No kernel that we could lift out of the program shows the bug alone.")
            return
        kernel, cost = lifted
        self._begin("ptx", kernel.case, Examiner(kernel.bug, handover.ptx_lab(self._lab, bug), bug), cost)
        self._seal({"source": source, "ptx": self._take_turn("ptx", 1)})
        self._use_time_left("ptx")

    def _use_time_left(self, name: str) -> None:
        """What was kept for the last steps, or for the PTX, may not have been needed."""
        phase = self._phases[name]
        with self._doing_without("a smaller case"):
            while not phase.is_complete and self._budget.can_search(phase.cost):
                self._seal({name: self._take_turn(name, 1)})

    @contextlib.contextmanager
    def _doing_without(self, what: str) -> Iterator[None]:
        try:
            yield
        except OutOfTime:
            self._was_cut_short = True
            self._notes.append(f"There was no time for {what}.")
        except VerificationFailed as failure:
            reason = str(failure).partition("\n")[0].rstrip(":.")
            self._notes.append(f"The last checks refused {what}: {reason}.")

    def _begin(self, name: str, case: Case, examiner: Examiner, cost: float) -> Phase:
        checkpoint = self._checkpoint
        stored, on_change = checkpoint.best.get(name), partial(self._note_change, name)
        phase = self._phases[name] = Phase(
            case, examiner, cost, self._pool, self._budget, self._watcher, on_change
        )
        phase.is_complete = phase.begin(stored) and name in checkpoint.finished
        if not phase.is_complete and name == "source":
            checkpoint.best.pop("ptx", None)
            checkpoint.finished.clear()
        return phase

    def _take_turn(self, name: str, share: float) -> Reproducer:
        phase, finished = self._phases[name], self._checkpoint.finished
        if name in finished:
            finished.remove(name)
        examined = phase.run(share)
        if phase.is_complete:
            finished.append(name)
        return examined

    def _note_change(self, name: str, phase: Phase, tested: int) -> None:
        checkpoint = self._checkpoint
        checkpoint.candidates += tested
        # Until the checkpoint's own case has had its verdict, the phase still holds the input.
        if phase.has_begun:
            checkpoint.best[name] = phase.best
            if name == self._main and (not checkpoint.history or phase.size != checkpoint.history[-1][1]):
                checkpoint.history.append((round(self._measure_seconds(), 3), phase.size))
        self._watcher.progress(phase.size, unit(phase.best.language), checkpoint.candidates)
        if time.monotonic() > self._saved_at + _CHECKPOINT_SECONDS:
            self.save()

    def _seal(self, examined: dict[str, Reproducer], beside: Callable[[], None] = lambda: None) -> None:
        """Put these, by the name of their phase, into the result, if stock tools show the bug in it.

        `beside` is a further check, which runs at the same time.
        """
        from reducer.report import files

        def verify() -> tuple[Result, dict[str, bytes]]:
            with ThreadPoolExecutor(1) as thread:
                checked = thread.submit(beside)
                result = handover.verify(draft, self._lab)
                report = files.render_without_studies(result, self._lab) if self._budget.is_limited else {}
            checked.result()
            return result, report

        source, ptx = (self._sealed.source, self._sealed.ptx) if self._sealed else (None, None)
        draft = Result(
            self._original, examined.get("source", source), examined.get("ptx", ptx), False, 0, 0, ()
        )
        draft, started = self._bring_up_to_date(draft), time.monotonic()
        self._watcher.stage("verifying")
        self._sealed, self._spare_report = run_until(self._budget.end, verify)
        self._budget.sealing = time.monotonic() - started

    def _bring_up_to_date(self, result: Result) -> Result:
        phases = self._phases.values()
        is_complete = bool(phases) and all(phase.is_complete for phase in phases) and not self._was_cut_short
        notes = [note for phase in phases for note in phase.notes] + self._notes
        return replace(
            result,
            complete=is_complete,
            seconds=self._measure_seconds(),
            candidates=self._checkpoint.candidates,
            history=tuple(self._checkpoint.history),
            notes=tuple(dict.fromkeys(notes)),
        )

    def _measure_seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._budget.started

    def save(self) -> None:
        if self._checkpoint.best != self._saved:
            self._saved_at, self._saved = time.monotonic(), dict(self._checkpoint.best)
            self._write(handover.render_drafts(self._saved))

    def _write(self, files: dict[str, bytes]) -> None:
        self._checkpoint.seconds = self._measure_seconds()
        self._store.write(files)
        self._pass_on_notices()

    def _pass_on_notices(self) -> None:
        while self._store.notices:
            self._watcher.note(self._store.notices.pop(0))


def _lift(source: Case, bug: Bug, lab: Lab) -> tuple[Reproducer, float] | None:
    """The first self-contained kernel from the source's PTX that shows the bug, and its triage's seconds."""
    from reducer import lifting

    with Evidence(source, lab, bug.limits) as evidence:
        for kernel in itertools.islice(lifting.kernels(evidence, bug), _MOST_KERNELS):
            started = time.monotonic()
            if found := retry(partial(_examine_kernel, kernel, handover.ptx_lab(lab, bug), bug)):
                return Reproducer(kernel, found), time.monotonic() - started
    return None


def _examine_kernel(kernel: Case, lab: Lab, source: Bug) -> Bug | None:
    try:
        bug = handover.triage_ptx(kernel, lab, source)
    except UserError:
        return None
    return bug if handover.is_same_in_ptx(bug, source) else None


def identify(case: Case, options: Options, lab: Lab) -> dict[str, str]:
    def digest(value: object) -> str:
        return store.digest(json.dumps(value).encode())

    conditions = options.levels, options.test, options.kind, options.keep, options.against
    return {
        "input": digest(asdict(replace(case, folder=""))),
        "options": digest(conditions),
        "compiler": digest(str(lab.toolchain.identity) if lab.toolchain else ""),
        "driver": f"{lab.gpu.name}, {lab.gpu.driver}" if lab.gpu else "none",
    }
