"""How a time limit is shared out, by what the last steps were measured to take on this input."""

import math
import time

LEAST_GRACE = 10.0
_USABLE_GRACE = 0.8
"""The rest is for starting, for writing the files and for clearing up."""
_START_SECONDS = 1.5
"""For the processes of the last steps."""
_AMPLE = 200


class OutOfTime(TimeoutError):
    """A step did not end by its deadline."""


def find_grace(limit: float) -> float:
    """How long after its limit a command may go on."""
    return max(LEAST_GRACE, limit / 10)


class Budget:
    """Moments are by `time.monotonic`, and infinite without a limit.

    A `cost` is the seconds that it takes to examine the case at hand: a triage, with the slow checks.
    """

    def __init__(self, started: float, limit: float | None) -> None:
        self.started, self.is_limited = started, limit is not None
        seconds = math.inf if limit is None else limit
        self._grace = find_grace(seconds)
        self.limit = started + seconds
        """No search goes on after this."""
        self.end = self.limit + _USABLE_GRACE * self._grace
        """No step at all does."""
        self.sealing = 0.0
        """The seconds that `run.sh` and a report without experiments take."""

    def is_ample(self, cost: float) -> bool:
        """Whether the grace alone would cover the last steps many times over."""
        return self.limit - time.monotonic() > _AMPLE * cost

    def can_search(self, cost: float) -> bool:
        """Whether another turn of the search would be worth its verification."""
        return min(self.limit, self.end - self._need(cost)) - time.monotonic() > max(cost, _START_SECONDS)

    def end_search(self, cost: float, share: float) -> float:
        """`share` is of the time that is left."""
        now = time.monotonic()
        return min(now + share * (self.limit - now), self.end - self._reserve(cost))

    def end_tidying(self, cost: float) -> float:
        return self.end - 0.85 * self._reserve(cost)

    def end_lifting(self, cost: float) -> float:
        return self.end - max(self._need(cost), self._reserve(cost))

    def end_examining(self) -> float:
        return self.end - self.sealing

    def _need(self, cost: float) -> float:
        """For tidying and verifying, if all goes well."""
        return 1.3 * cost + 1.2 * self.sealing + _START_SECONDS

    def _reserve(self, cost: float) -> float:
        """The time to keep from a search.  It allows for stepping back, if half of what is left does."""
        if not self.is_limited:
            return 0
        left, need = self.end - time.monotonic(), self._need(cost)
        if left < need:
            # The only hope is that a smaller case costs less.
            return left / 2
        generous = max(3 * cost + 1.5 * self.sealing + _START_SECONDS, self._grace / 2)
        return max(need, min(generous, left / 2))
