"""What a worker needs of a GPU driver, and which one it uses."""

import contextlib
import ctypes
import os
import pkgutil
from dataclasses import dataclass
from typing import Protocol

from interestingness.core.machine import Machine

STAND_IN = "REDUCE_NVPTX_DRIVER"
"""Names a `Driver` class, as `module:Class`, to use in the place of CUDA's.  The tests do."""


@dataclass(frozen=True)
class Card:
    ordinal: int
    name: str
    architecture: str
    is_exclusive: bool = False
    """In exclusive-process mode, a card takes one context."""


class NoDevice(Exception):
    """The driver is there, but it has no GPU to offer."""


class Driver(Protocol):
    """Constructing one initialises the driver, after which the process must not fork."""

    version: str
    cuda: str
    cards: list[Card]

    def attach(self, ordinal: int) -> int:
        """Open this card, and give the number of further workers that its free memory has room for."""

    def session(self, deep_stack: bool) -> contextlib.AbstractContextManager[Machine]:
        """A machine whose modules and memory are released at the end."""

    def is_running_a_kernel(self) -> bool:
        """Whether a launch under way is really at work on the card.  Another thread than its own asks."""

    def is_spent(self) -> bool:
        """Whether an earlier session could affect a later one, so that this process must end."""


def find_driver() -> type[Driver]:
    driver: type[Driver] = pkgutil.resolve_name(
        os.environ.get(STAND_IN) or "interestingness.device.cuda:Cuda"
    )
    return driver


def may_have_gpu() -> bool:
    try:
        return bool(os.environ.get(STAND_IN) or ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False
