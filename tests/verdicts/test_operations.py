"""The operations that go wrong."""

from interestingness.core.case import Case, Language
from interestingness.judging import operations
from interestingness.judging.lab import Lab
from interestingness.judging.verdict import triage
from tests.commands.running import KERNEL


def test_a_large_module_gives_the_same_operations_in_fewer_runs(buggy_gpu, monkeypatch):
    opcodes = ["add", "sub", "min", "max", "mul.lo", "mul.hi", "div", "rem"]
    types = ["u16", "s16", "u32", "s32", "u64", "s64"]
    idle = "".join(f"{each}.{kind} %v{kind[1:]}, 3, 2;\n" for each in opcodes for kind in types)
    kernel = f"{KERNEL}.func idle()\n{{\n.reg .b16 %v16; .reg .b32 %v32; .reg .b64 %v64;\n{idle}}}\n"
    runs, run = [], operations.run_shielded
    monkeypatch.setattr(operations, "run_shielded", lambda *given: runs.append(given) or run(*given))

    def count_runs(text):
        runs.clear()
        bug = triage(Case("k.ptx", text, Language.PTX), Lab(gpu=buggy_gpu))
        assert bug.operations == ("cvt.s32.s16", "neg.s16")
        return len(runs)

    assert count_runs(kernel + "//\n" * 10_000) < count_runs(kernel) / 2
