"""The order in which edits are tried: by what they would gain, and by how their pass has fared."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from reducer.engine.edit import Edit, Pass, Schedule, Subject

_CONTEXT = 16
"""How many characters on each side tell an edit from its look-alikes."""


@dataclass(frozen=True, eq=False)
class Proposal:
    source: Pass
    stage: int
    edit: Edit
    gain: int
    identity: int
    """The same in a later listing, if the text round the edit has not changed."""


@dataclass
class Record:
    """How one pass has fared."""

    tried: int = 0
    succeeded: int = 0
    rate: float = 0.5
    """A moving average of its success."""
    failures_in_a_row: int = 0


@dataclass
class Agenda:
    """Remembers, from one listing to the next, which edits failed and which passes stall."""

    patience: int
    """After so many failures in a row, the rest of a pass waits behind all other passes."""
    records: dict[Pass, Record] = field(default_factory=lambda: defaultdict(Record))
    failed: set[int] = field(default_factory=set)

    def note(self, proposal: Proposal, succeeded: bool) -> None:
        record = self.records[proposal.source]
        record.tried += 1
        record.succeeded += succeeded
        record.rate += 0.12 * (succeeded - record.rate)
        record.failures_in_a_row = 0 if succeeded else record.failures_in_a_row + 1
        if not succeeded:
            self.failed.add(proposal.identity)

    def propose(
        self, subject: Subject, schedule: Schedule, first_stage: int, failed_before: list[Proposal]
    ) -> Iterator[Proposal]:
        """Every edit of every pass, once.  Those that failed in an earlier listing go to `failed_before`."""
        stalled: list[tuple[Proposal, Iterator[Proposal]]] = []
        for stage in [*range(first_stage, len(schedule)), *range(first_stage)]:
            queues = [self._list(each, stage, subject, failed_before) for each in schedule[stage]]
            heads = [(head, queue) for queue in queues if (head := next(queue, None))]
            for head, _ in heads:
                self.records[head.source].failures_in_a_row //= 2
            yield from self._draw(heads, stalled)
        yield from self._draw(stalled, None)

    def _list(self, source: Pass, stage: int, subject: Subject, failed: list[Proposal]) -> Iterator[Proposal]:
        text = subject.text
        for edit in source(subject):
            identity = hash(
                tuple((text[max(start - _CONTEXT, 0) : end + _CONTEXT], new) for start, end, new in edit)
            )
            gain = sum(end - start - len(new) for start, end, new in edit)
            proposal = Proposal(source, stage, edit, max(gain, 1), identity)
            if identity in self.failed:
                failed.append(proposal)
            else:
                yield proposal

    def _draw(
        self,
        heads: list[tuple[Proposal, Iterator[Proposal]]],
        stalled: list[tuple[Proposal, Iterator[Proposal]]] | None,
    ) -> Iterator[Proposal]:
        drawn: dict[Pass, int] = defaultdict(int)

        def promise(index: int) -> float:
            # Results lag behind draws, so each draw not yet answered counts a little against its pass.
            head = heads[index][0]
            record = self.records[head.source]
            waiting = max(drawn[head.source] - record.tried + tried_before[head.source], 0)
            return head.gain * (record.rate + 0.01) / (1 + waiting / 4)

        tried_before = {head.source: self.records[head.source].tried for head, _ in heads}
        while heads:
            head, queue = heads.pop(max(range(len(heads)), key=promise))
            if stalled is not None and self.records[head.source].failures_in_a_row >= self.patience:
                stalled.append((head, queue))
                continue
            drawn[head.source] += 1
            yield head
            if following := next(queue, None):
                heads.append((following, queue))
