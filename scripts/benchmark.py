#!/usr/bin/env python3
"""Times reductions from the command line, beside C-Vise and Shrink Ray, and draws size over time.

Each run starts in an empty folder, so with empty caches.  Results go to OUTPUT/figures.json and curves.png.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil
from fresh_cases import find_divergent

from interestingness.core import text
from interestingness.device.driver import may_have_gpu
from interestingness.inputs.loading import load
from reducer.engine.size import size

HERE = Path(__file__).absolute().parent
EXAMPLES = HERE.parent / "examples"


@dataclass
class Run:
    case: str
    reducer: str
    seconds: float = 0.0
    finished: bool = False
    tests: int = 0
    peak_mib: float = 0.0
    """Of the reducer's own process."""
    history: list[tuple[float, int]] = field(default_factory=list)
    ptx: int | None = None
    operations: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        sizes = f"{self.history[0][1]} -> {self.history[-1][1]}" if self.history else "no result"
        sizes += f", PTX {self.ptx}" if self.ptx is not None and not self.case.endswith(".ptx") else ""
        seconds = f"{self.seconds:.1f} s" + " (unfinished)" * (not self.finished)
        cells = self.case, self.reducer, seconds, sizes, f"{self.tests} tests", f"{self.peak_mib:.0f} MiB"
        return " | ".join((*cells, " ".join(self.operations)))


def watch(command: list[str], folder: Path, limit: float, run: Run, look: Callable[[], None]) -> None:
    started = time.monotonic()
    with (folder / "log").open("wb") as log:
        child = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    while child.poll() is None and run.seconds < limit:
        with contextlib.suppress(psutil.Error):
            run.peak_mib = max(run.peak_mib, psutil.Process(child.pid).memory_info().rss / 2**20)
        look()
        time.sleep(0.05)
        run.seconds = time.monotonic() - started
    run.finished = child.poll() == 0
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, number)
            child.wait(10)


def run_ours(case: Path, folder: Path, limit: float, flags: list[str]) -> Run:
    run = Run(case.name, "reduce-nvptx")
    watch([sys.executable, "-m", "reducer", str(case), "-o", "out", *flags], folder, limit, run, lambda: None)
    for name in ("checkpoint.json", "result.json"):
        if (folder / "out" / name).exists():
            record = json.loads((folder / "out" / name).read_text())
            run.history, run.tests = record["history"], record["candidates"]
    if run.finished:
        run.seconds, run.finished, run.operations = (
            record["seconds"],
            record["complete"],
            record["operations"],
        )
        run.ptx = record["sizes"].get("ptx", {}).get("instructions")
    return run


def run_peer(name: str, case: Path, folder: Path, limit: float) -> Run:
    run, original, copy = Run(case.name, name), load(case), folder / case.name
    shutil.copyfile(case, copy)
    test = folder / "test.sh"
    test.write_bytes(subprocess.check_output([HERE / "peers" / "write-test", case], cwd=folder))
    test.chmod(0o755)
    cores = str(len(os.sched_getaffinity(0)))
    options = {
        "cvise": ["--n", cores, "--tidy", "--skip-key-off", *["--not-c"] * (case.suffix == ".ptx")],
        "shrinkray": ["--parallelism", cores, "--ui", "basic", "--no-llm"],
    }
    seen = [""]

    def look() -> None:
        with contextlib.suppress(OSError):
            if (now := text.read(copy)) and now != seen[0]:
                seen[0] = now
                run.history.append((round(run.seconds, 2), size(original.with_text(now))))

    watch([name, *options[name], str(test), case.name], folder, limit, run, look)
    run.tests = (folder / "tests.log").stat().st_size
    return run


def draw(runs: list[Run], path: Path) -> None:
    from matplotlib.figure import Figure

    cases = list(dict.fromkeys(run.case for run in runs))
    rows = -(-len(cases) // 3)
    figure = Figure(figsize=(12, 3 * rows), layout="constrained")
    for index, case in enumerate(cases):
        axes = figure.add_subplot(rows, 3, index + 1, title=case, xlabel="seconds", yscale="log")
        axes.set_ylabel("instructions" if case.endswith(".ptx") else "tokens")
        for run in runs:
            if run.case == case and run.history:
                points = [*run.history, (run.seconds, run.history[-1][1])]
                axes.step(*zip(*points, strict=True), where="post", label=run.reducer)
        axes.legend()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="default: the examples that this host can run")
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmark.reduced"))
    parser.add_argument("--fresh", nargs=2, action="append", default=[], metavar=("STYLE", "COUNT"))
    parser.add_argument("--seed", type=int, default=10_000, help="where the search for fresh cases starts")
    parser.add_argument("--scale", type=int, default=1, help="make fresh cases this many times larger")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--limit", type=float, default=900, help="seconds for each run")
    parser.add_argument("--flag", action="append", default=[], help="pass this to reduce-nvptx")
    arguments = parser.parse_args()
    output = arguments.output.absolute()
    output.mkdir(parents=True)
    cases = [case.absolute() for case in arguments.cases]
    for style, count in arguments.fresh:
        cases += find_divergent(style, int(count), arguments.seed, arguments.scale, output)
    groups = ("no-gpu", "jit", "ptx", "offload") if may_have_gpu() else ("no-gpu",)
    runs = []
    for case in cases or [case for group in groups for case in sorted((EXAMPLES / group).iterdir())]:
        has_test = case.parent.name != "offload" and not arguments.no_peers
        for name in ("reduce-nvptx", *filter(shutil.which, ("cvise", "shrinkray") * has_test)):
            folder = output / f"{case.name}-{name}"
            folder.mkdir()
            if name == "reduce-nvptx":
                runs.append(run_ours(case, folder, arguments.limit, arguments.flag))
            else:
                runs.append(run_peer(name, case, folder, arguments.limit))
            print(runs[-1], flush=True)
            (output / "figures.json").write_text(json.dumps([asdict(run) for run in runs]))
    draw(runs, output / "curves.png")


if __name__ == "__main__":
    main()
