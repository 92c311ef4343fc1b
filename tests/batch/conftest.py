import pytest

from tests.batch.support import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    box = Sandbox(tmp_path)
    yield box
    box.close()
