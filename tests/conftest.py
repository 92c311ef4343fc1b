import ctypes
import functools
from pathlib import Path

import pytest
from hypothesis import settings

from interestingness.core import scratch

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@functools.cache
def has_gpu():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return any(Path("/dev").glob("nvidia[0-9]*"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs an NVIDIA GPU and its driver")


@pytest.fixture
def folder():
    with scratch.folder() as path:
        yield path


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a driver class in the place of CUDA's, for this process and those that it starts."""

    def use(driver):
        monkeypatch.setenv("REDUCE_NVPTX_DRIVER", f"{driver.__module__}:{driver.__name__}")
        monkeypatch.setenv("PYTHONPATH", str(EXAMPLES.parent), prepend=":")

    return use


@pytest.fixture
def buggy_gpu(stand_in):
    from interestingness.device.pool import open_gpu
    from tests.doubles import BuggyJit

    stand_in(BuggyJit)
    with open_gpu(2) as gpu:
        yield gpu
