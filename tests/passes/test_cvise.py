import shutil
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from interestingness.core import scratch
from interestingness.core.case import Case, Language
from interestingness.core.errors import MissingTool
from reducer.passes.cvise import CViseFailed, polish
from tests.conftest import EXAMPLES
from tests.processes import is_running

needs_cvise = pytest.mark.skipif(not shutil.which("cvise"), reason="needs cvise")
CASE = Case("my file.c", "typedef int number;\nnumber kept;\n", Language.C)


def shell(script, *arguments):
    return ["sh", "-c", script, "sh", *map(str, arguments)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@needs_cvise
def test_the_test_sees_each_success_whatever_its_paths_and_output(folder, monkeypatch):
    temporary, best = folder / ("a long name with spaces " * 6), folder / "the best; so far"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    command = shell(
        r'printf "\377"; grep -q "int  *kept;\|number kept;" "$2" && grep -q "int " "$2" && cat "$2" >> "$1"',
        best,
    )
    news = []

    with scratch.session():
        polish(CASE, command, 1, news.append)

    assert "int kept;" in best.read_text()
    assert any("bytes" in line for line in news)
    assert not list(temporary.iterdir())


@needs_cvise
def test_a_failing_first_test_is_an_error():
    with pytest.raises(CViseFailed, match="uninteresting"):
        polish(CASE, ["false"], 1, print)


def test_a_missing_cvise_says_how_to_install_it(monkeypatch, folder):
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(MissingTool, match="apt-get install cvise"):
        polish(CASE, ["true"], 1, print)


@needs_cvise
def test_nothing_is_left_when_we_are_killed(folder):
    (folder / "tmp").mkdir()
    command = shell('trap "" HUP; echo $$ > "$1.new"; mv "$1.new" "$1"; exec sleep 600', folder / "pid")
    program = (
        "from tests.passes.test_cvise import *\n"
        f"tempfile.tempdir = {str(folder / 'tmp')!r}\n"
        f"with scratch.session(): polish(CASE, {command!r}, 1, print)"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=EXAMPLES.parent) as child:
        try:
            wait_until((folder / "pid").exists)
        finally:
            child.send_signal(signal.SIGKILL)
    wait_until(
        lambda: not is_running(int((folder / "pid").read_text())) and not list((folder / "tmp").iterdir())
    )
