import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fake_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).with_name("fake_driver.c")
    fault = f'-DFAULT="{folder}/fault"'
    subprocess.run(["cc", "-shared", "-fPIC", fault, source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def fake_driver(fake_library, monkeypatch):
    """Gives programs a libcuda with the named fault."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(fake_library), prepend=":")
    return lambda fault: (fake_library / "fault").write_text(fault)
