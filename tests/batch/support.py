"""Runs the real command in a sandbox that shows what it leaves behind."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

KERNEL = """\
.version 6.0
.target sm_75
.address_size 64
.visible .func f (.param .u64 p)
{
.reg .u32 %r<9>;
.reg .u64 %a;
ld.param.u64 %a, [p];
ld.u32 %r0, [%a];
add.u32 %r1, %r0, 1;
popc.b32 %r2, %r1;
xor.b32 %r3, %r2, 5;
st.u32 [%a], %r3;
ret;
}
"""
HAS_POPC = ("--test", "grep -q popc")
_MARK = "REDUCE_NVPTX_SANDBOX"
_MAIN = "import sys; from reducer.cli.main import main; sys.exit(main())"
_PATIENCE = 90


def wait_until(condition, what):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.005)
    return found


class Sandbox:
    def __init__(self, root):
        self.root, self.temporary, self.output = root, root / "tmp", root / "out"
        self.temporary.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary), _MARK: str(root)}

    def put(self, name, text=KERNEL):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def gate(self):
        """A `--test` for popc that stalls on a small kernel, and says so, while `closed` exists."""
        closed, reached = self.put("closed", ""), self.root / "reached"
        script = f"""
            grep -q popc "$1" || exit
            grep -q ', 5;' "$1" || while [ -e '{closed}' ]; do : >'{reached}'; sleep 0.02; done
        """
        return ("--test", f"sh '{self.put('gate.sh', script)}'"), reached, closed

    def start(self, *words, prelude=""):
        command = [sys.executable, "-c", f"{prelude}\n{_MAIN}", *map(str, words), "-o", "out", "-j2"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.root, env=self.environment, text=True, **streams)

    def finish(self, child, expected=0):
        output, errors = child.communicate(timeout=_PATIENCE)
        assert child.returncode in (expected if isinstance(expected, tuple) else (expected,)), output + errors
        assert "Traceback" not in errors, errors
        return output, errors

    def run(self, *words, expected=0, prelude=""):
        return self.finish(self.start(*words, prelude=prelude), expected)

    def summary(self):
        return json.loads((self.output / "summary.json").read_text())

    def statuses(self):
        return {Path(case["label"]).name: case["status"] for case in self.summary()["cases"]}

    def processes(self):
        """Those that this sandbox started, however far removed."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get(_MARK) == str(self.root):
                    found.append(process)
        return found

    def assert_clean(self):
        wait_until(lambda: not self.processes(), "every process to end")
        assert list(self.temporary.iterdir()) == []

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
