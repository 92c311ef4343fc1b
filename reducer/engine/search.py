"""The search: try edits in parallel, merge those that succeed, and list anew as the text shrinks."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from interestingness.core.case import Case
from interestingness.judging.bug import Verdict
from reducer.engine.agenda import Agenda, Proposal
from reducer.engine.edit import Edit, Schedule, Subject, apply
from reducer.engine.merging import combine
from reducer.engine.size import sort_key
from reducer.engine.trials import Trials

_STALE_BELOW = 0.75
"""A listing is out of date once the text is down to this share of what it was made for."""


def search(trials: Trials, schedule: Schedule, describe: Callable[[Case], Subject]) -> Agenda:
    """Shrink `trials.best` until no single edit of any pass succeeds."""
    agenda = Agenda(patience=max(2 * trials.pool.width, 12))
    stage, size_at_first_stage = 0, trials.key[0]
    while True:
        before = trials.best
        stage = Sweep(trials, agenda, describe(before), schedule, stage).run()
        if trials.best is before:
            return agenda
        if stage == 0 or trials.key[0] <= size_at_first_stage // 2:
            stage, size_at_first_stage = 0, trials.key[0]


@dataclass(frozen=True)
class Patch:
    """Proposals, and the one edit that they make together."""

    proposals: tuple[Proposal, ...] = ()
    edit: Edit = ()

    def plus(self, proposal: Proposal) -> "Patch | None":
        edit = combine(self.edit, proposal.edit)
        return None if edit is None or edit == self.edit else Patch((*self.proposals, proposal), edit)


class Sweep:
    """One listing of edits, all against one text.

    Invariant: `accepted`, applied to that text, is the best case, until a trial that an earlier sweep left
    running beats it.  `proven` holds proposals that succeeded, but not together with all of `accepted`.
    """

    def __init__(
        self, trials: Trials, agenda: Agenda, subject: Subject, schedule: Schedule, stage: int
    ) -> None:
        self.trials, self.agenda, self.base, self.stage = trials, agenda, subject.case, stage
        self.base_size = trials.key[0]
        self.best = trials.best
        self.accepted = Patch()
        self.proven: list[Proposal] = []
        self.again: deque[Proposal] = deque()
        self.queue = self._list(subject, schedule)
        self.flying = self.merging = self.failures_in_a_row = 0
        self.is_exhausted = False

    def run(self) -> int:
        """Go on until the listing is used up or out of date.  Gives the stage of the last success."""
        closing_time = None
        while self.trials.best is self.best:
            if closing_time is None and self._is_stale():
                closing_time = time.monotonic() + 1.5 * self.trials.latency
            self._merge()
            while closing_time is None and self.trials.has_room and not self._is_stale() and self._draw():
                pass
            if closing_time is not None:
                # Trials under way may still add to this sweep, but it does not wait for a slow one.
                if not self.merging and (not self.flying or time.monotonic() > closing_time):
                    break
            elif self.is_exhausted and not (self.flying or self.proven or self.again):
                break
            self.trials.wait(0.02)
        return self.stage

    def _list(self, subject: Subject, schedule: Schedule) -> Iterator[Proposal]:
        failed_before: list[Proposal] = []
        yield from self.agenda.propose(subject, schedule, self.stage, failed_before)
        # Only a sweep that may be the last goes back to old failures.
        for proposal in failed_before:
            if self.accepted.proposals:
                return
            yield proposal

    def _is_stale(self) -> bool:
        if not self.accepted.proposals:
            return False
        return (
            self.is_exhausted
            or self.trials.key[0] < _STALE_BELOW * self.base_size
            or self.failures_in_a_row >= max(2 * self.trials.pool.width, 10)
        )

    def _draw(self) -> bool:
        proposal = self.again.popleft() if self.again else next(self.queue, None)
        if proposal is None:
            self.is_exhausted = True
            return False
        if patch := self.accepted.plus(proposal):
            self._start(patch, partial(self._hear_single, proposal))
        return True

    def _merge(self) -> None:
        """Try all that is proven on top of what is accepted, and beside that its better half, quarter..."""
        if self.merging or not self.proven:
            return
        patches = [self.accepted]
        for proposal in sorted(set(self.proven) - set(self.accepted.proposals), key=_by_gain):
            if patch := patches[-1].plus(proposal):
                patches.append(patch)
        self.proven.clear()
        group = patches[-1].proposals[len(self.accepted.proposals) :]
        counts = [len(group) >> halvings for halvings in range(max(self.trials.pool.width // 4, 1))]
        self.merging = 1
        for count in filter(None, counts):
            self.merging += 1
            if not self._start(patches[count], partial(self._hear_merge, group)):
                self.merging -= 1
        self._hear_merge(group, False)

    def _start(self, patch: Patch, listener: Callable[[bool], None]) -> bool:
        case = self.base.with_text(apply(self.base.text, patch.edit))
        if sort_key(case) >= self.trials.key:
            return False
        self.flying += 1
        self.trials.start(case, partial(self._hear, patch, case, listener))
        return True

    def _hear(self, patch: Patch, case: Case, listener: Callable[[bool], None], verdict: Verdict) -> None:
        self.flying -= 1
        succeeded = verdict.interesting
        if succeeded and self.trials.offer(verdict.case or case):
            patch, self.accepted = self.accepted, patch
            self.best, self.stage = self.trials.best, self.accepted.proposals[-1].stage
        elif set(self.accepted.proposals) <= set(patch.proposals):
            # Nothing has overtaken it, so putting its golden values right has undone its gain.
            succeeded = False
        if succeeded:
            self.failures_in_a_row = 0
            kept = set(self.accepted.proposals)
            self.proven += [proposal for proposal in patch.proposals if proposal not in kept]
        listener(succeeded)

    def _hear_single(self, proposal: Proposal, succeeded: bool) -> None:
        self.agenda.note(proposal, succeeded)
        self.failures_in_a_row += not succeeded

    def _hear_merge(self, group: Sequence[Proposal], _: bool) -> None:
        self.merging -= 1
        if not self.merging and len(group) > 1:
            settled = {*self.accepted.proposals, *self.proven}
            self.again += [proposal for proposal in group if proposal not in settled]


def _by_gain(proposal: Proposal) -> tuple[int, Edit]:
    return -proposal.gain, proposal.edit
