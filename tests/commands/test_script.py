import shutil
import subprocess

import psutil
import pytest

from tests.commands.running import NEGATION, call, check, measure, write
from tests.doubles import BuggyJit
from tests.processes import is_running, read_command


@pytest.fixture
def script(folder, stand_in):
    stand_in(BuggyJit)
    (folder / "test.sh").write_text(call(folder, "script", write(folder, "t.c", NEGATION)).stdout)
    (folder / "test.sh").chmod(0o755)
    return folder / "test.sh"


def test_it_judges_files_repairs_golden_values_and_ends_its_workers(folder, script):
    def judge(content, *words):
        write(folder, words[0] if words else "t.c", content)
        return subprocess.run([script, *words], cwd=folder, capture_output=True).returncode

    assert judge(NEGATION) == 0
    assert judge(NEGATION.replace("32768", "5")) == 1
    assert judge(NEGATION.replace("{ return x * 3 + 1; }", "{ }")) == 1
    assert judge(NEGATION.replace("mix (4) + ", ""), "other.c") == 0
    assert "sum != -32755" not in (folder / "other.c").read_text()
    servers = [each for each in psutil.process_iter() if read_command(each)[-1:] == [str(script)]]
    family = [*servers, *(child for server in servers for child in server.children(recursive=True))]
    assert family
    left = psutil.wait_procs(family, 60)[1]
    assert [each for each in left if is_running(each.pid)] == []


@pytest.mark.skipif(not shutil.which("cvise"), reason="needs C-Vise")
def test_stock_cvise_reduces_with_it(folder, script):
    group = '{"first": [], "main": [{"pass": "clang", "arg": "callexpr-to-value"}], "last": []}'
    before = measure(folder / "t.c")
    options = [
        "--n",
        "2",
        "--tidy",
        "--skip-key-off",
        "--pass-group-file",
        write(folder, "passes.json", group),
    ]
    subprocess.run(["cvise", *options, script, "t.c"], cwd=folder, check=True, capture_output=True)
    assert measure(folder / "t.c") < before
    assert check(folder, "t.c")["blame"] == "jit"
