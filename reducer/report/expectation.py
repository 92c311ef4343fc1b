"""What a stock tool must show for a bug to count as reproduced."""

import math
import re

from interestingness.compilers.build import COMPILER_HANG
from interestingness.compilers.ptxas import diagnose
from interestingness.core.outcome import Ending
from interestingness.judging.bug import Bug
from interestingness.judging.symptom import Stage
from interestingness.judging.symptoms import stage_of

_DRIVERS_LEVEL = 4
_MOST_TRIES = 50


def choose_levels(bug: Bug) -> tuple[int | None, int]:
    """A JIT level that passes, if one does, and one that fails: as far apart as they come."""
    bad = max(bug.failing, default=_DRIVERS_LEVEL)
    return max(bug.passing, key=lambda level: abs(level - bad), default=None), bad


def is_in_jit(bug: Bug) -> bool:
    """Whether the failure comes before anything runs, after GCC is done."""
    return stage_of(bug) is Stage.JIT or (stage_of(bug) is Stage.LINKING and bool(bug.failing))


def levels_differ(bug: Bug) -> bool:
    """Whether a run at one JIT level shows what another should give."""
    return stage_of(bug) is Stage.RUNNING and bool(bug.passing)


def count_tries(bug: Bug) -> int:
    """Enough runs to miss a flaky bug once in a thousand times."""
    if bug.failure_rate >= 1:
        return 1
    return min(math.ceil(math.log(0.001) / math.log(1 - max(bug.failure_rate, 0.01))) + 2, _MOST_TRIES)


def list_jit_phrases(bug: Bug) -> list[str]:
    """Words of the JIT's message that hold no line or register number."""
    if bug.actual and bug.actual.ending not in (Ending.JIT_ERROR, Ending.JIT_CRASH):
        return []
    message = bug.actual.detail if bug.actual else bug.signature
    if re.fullmatch(r"SIG\w+|CUDA_ERROR_\w+", message):
        return []
    pieces = re.split(r"(?<=[a-z_L])N\b", diagnose(message))
    return [piece for piece in pieces if len(piece) > 3 and piece in message]


def list_compiler_phrases(signature: str) -> list[tuple[str, ...]]:
    """For each part of a signature, the ways in which a tool may print it.  A hang prints nothing.

    Line numbers in GCC's own source are left out, so that another build of it can be tried.
    """
    if symbol := re.fullmatch(r"unresolved symbol (.*)", signature):
        return [(signature, f"undefined reference to `{symbol[1]}'")]
    if signature == COMPILER_HANG:
        return []
    head, *rest = re.split(r", (?=at \S+:\d+|during \w+ pass: |in [\w:~]+(?: < |$))", signature)
    places = [re.sub(r"^(?:at|in) |(?<=:)\d+$", "", each).split(" < ") for each in rest]
    return [(head,), *((name,) for names in places for name in names)]
