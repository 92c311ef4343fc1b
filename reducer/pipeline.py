"""file -> triage -> reduce the source -> reduce its PTX -> verify -> report."""

import itertools
import json
import math
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from interestingness.bug import Blame, Bug, Kind
from interestingness.case import Case, Language
from interestingness.dejagnu.directives import strip_directives
from interestingness.device.remote import Gpu
from interestingness.errors import UserError
from interestingness.evidence import Evidence
from interestingness.lab import Lab
from interestingness.toolchain import releases
from interestingness.toolchain.find import find_toolchain
from interestingness.verdict import triage
from reducer import handover, store
from reducer.engine.size import unit
from reducer.engine.trials import Trials
from reducer.engine.workers import Pool, Workers, retry
from reducer.options import Options
from reducer.phase import Phase
from reducer.result import Reproducer, Result
from reducer.watcher import Watcher

_SOURCE_SHARE = 0.75
"""Of a time limit; the rest is for the PTX."""
_CHECKPOINT_SECONDS = 1.0
_MOST_KERNELS = 24
_HAS_PTX = (Kind.JIT_DIVERGENCE, Kind.WRONG_CODE, Kind.JIT_CRASH, Kind.INVALID_PTX)


class NothingToReduce(Exception):
    def __init__(self, bug: Bug) -> None:
        super().__init__(bug)
        self.bug = bug


def equip(case: Case, options: Options, gpu: Gpu | None) -> Lab:
    is_source = case.language is not Language.PTX
    against = options.against
    return Lab(
        toolchain=find_toolchain(case, options.cc) if is_source else None,
        gpu=gpu,
        levels=options.levels,
        timeout=options.timeout,
        test=options.test,
        input_name=case.name,
        against=find_toolchain(case, against) if against and is_source else None,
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
    """Reduce `case` into `folder`, going on from a checkpoint there.  `started` is by `time.monotonic`."""
    started = time.monotonic() if started is None else started
    with store.locked(folder):
        return reduce_locked(case, options, folder, gpu, watcher or Watcher(), started)


def reduce_locked(
    case: Case, options: Options, folder: Path, gpu: Gpu | None, watcher: Watcher, started: float
) -> Result:
    handover.refuse_to_overwrite(case, folder)
    if options.ptxas_versions is not None:
        # A mistyped release should be refused now, not after the reduction.
        releases.choose_releases(options.ptxas_versions)
    watcher.stage("triage")
    lab = equip(case, options, gpu)
    bug = retry(partial(triage, case, lab))
    if not bug.is_reducible:
        raise NothingToReduce(bug)
    watcher.note(f"{bug.kind}, blame {bug.blame}: {bug.summary}")
    for reason in bug.reasons:
        watcher.note(reason)
    reduction = Reduction(Reproducer(case, bug), lab, options, folder, watcher, started)
    with Workers(options.jobs) as pool:
        draft = reduction.run(pool)
    watcher.stage("verifying")
    result = handover.verify(draft, lab)
    result = replace(result, seconds=reduction.measure_seconds())
    watcher.stage("writing the report")
    reduction.write(handover.render(result, lab, options))
    return result


class Reduction:
    def __init__(
        self, original: Reproducer, lab: Lab, options: Options, folder: Path, watcher: Watcher, started: float
    ) -> None:
        self.original, self.lab, self.watcher, self.started = original, lab, watcher, started
        self.limit = options.time_limit or math.inf
        self.store = store.Store(folder, identify(original.case, options, lab))
        self.checkpoint = self.store.checkpoint
        self.earlier_seconds = self.checkpoint.seconds
        self.notes: list[str] = []
        self.is_complete = True
        self._saved_at, self._saved = -math.inf, dict(self.checkpoint.best)
        self._pass_on_notices()

    def run(self, pool: Pool) -> Result:
        source = ptx = None
        try:
            if self.original.case.language is Language.PTX:
                ptx = self._reduce("ptx", self.original, self.lab, pool, 1)
            else:
                source = self._reduce("source", self.original, self.lab, pool, _SOURCE_SHARE)
                if kernel := self._lift(source, pool):
                    ptx = self._reduce("ptx", kernel, handover.ptx_lab(self.lab, source.bug), pool, 1)
        finally:
            self._save()
        history, candidates = tuple(self.checkpoint.history), self.checkpoint.candidates
        return Result(self.original, source, ptx, self.is_complete, 0, candidates, history, tuple(self.notes))

    def measure_seconds(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.started

    def write(self, files: dict[str, bytes]) -> None:
        self.checkpoint.seconds = self.measure_seconds()
        self.store.write(files)
        self._pass_on_notices()

    def _reduce(self, name: str, start: Reproducer, lab: Lab, pool: Pool, share: float) -> Reproducer:
        checkpoint, counted = self.checkpoint, self.checkpoint.candidates
        is_main = start is self.original

        def note_change(trials: Trials) -> None:
            checkpoint.best[name], checkpoint.candidates = trials.best, counted + trials.count
            if is_main and (not checkpoint.history or trials.key[0] != checkpoint.history[-1][1]):
                checkpoint.history.append((round(self.measure_seconds(), 3), trials.key[0]))
            self.watcher.progress(trials.key[0], unit(trials.best.language), checkpoint.candidates)
            if time.monotonic() > self._saved_at + _CHECKPOINT_SECONDS and checkpoint.best != self._saved:
                self._save()

        stored = checkpoint.best.get(name)
        phase = Phase(start.case, start.bug, lab, pool, self.watcher, note_change)
        is_resumed = stored is not None and phase.shrinker.attempt(stored)
        if not is_resumed:
            # The fields say what the comments did, and a reduced test prints other values.
            phase.trials.adopt(bare := strip_directives(start.case))
            phase.shrinker.attempt(replace(bare, output_pattern=None))
        note_change(phase.trials)
        if not (is_resumed and name in checkpoint.finished):
            checkpoint.finished = [each for each in checkpoint.finished if each == "source" != name]
            if name == "source":
                checkpoint.best.pop("ptx", None)
            if phase.run(self.started + share * self.limit):
                checkpoint.finished.append(name)
            else:
                self.is_complete = False
        self.notes += dict.fromkeys(phase.shrinker.notes)
        return Reproducer(phase.trials.best, start.bug)

    def _lift(self, source: Reproducer, pool: Pool) -> Reproducer | None:
        """The first self-contained kernel, made from the source's PTX, that shows the same bug."""
        from reducer import lifting

        bug = source.bug
        if bug.kind not in _HAS_PTX or (
            bug.kind is Kind.WRONG_CODE and bug.blame is not Blame.JIT and not bug.findings
        ):
            return None
        self.watcher.stage("lifting the PTX out")
        examine = partial(_examine_kernel, lab=handover.ptx_lab(self.lab, bug), source=bug)
        with Evidence(source.case, self.lab, bug.limits) as evidence:
            kernels = itertools.islice(lifting.kernels(evidence, bug), _MOST_KERNELS)
            for kernel in kernels:
                if found := retry(partial(examine, kernel)):
                    return Reproducer(kernel, found)
        self.notes.append("No kernel that we could lift out of the program shows the bug alone.")
        return None

    def _save(self) -> None:
        self._saved_at, self._saved = time.monotonic(), dict(self.checkpoint.best)
        if self._saved:
            self.write(handover.render_drafts(self._saved, self.original.bug))

    def _pass_on_notices(self) -> None:
        while self.store.notices:
            self.watcher.note(self.store.notices.pop(0))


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
