"""Bad input gets one clear message and the right exit status, and leaves nothing behind."""

import os
import subprocess
import sys

import pytest

from interestingness.judging.kinds import Kind
from reducer.cli.arguments import KINDS, parse
from tests.commands.running import KERNEL, call, write
from tests.conftest import EXAMPLES, has_gpu
from tests.doubles import SoundJit

BARE = KERNEL.partition("\n")[2]


def assert_refused(folder, status, message, *words, **options):
    before = set(folder.iterdir())
    finished = call(folder, *words, **options)
    assert (finished.returncode, "Traceback" in finished.stderr) == (status, False), finished.stderr
    assert message in finished.stderr
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.c", " \n", "empty.c is empty"),
        ("binary.c", "\x7fELF\0\0\1", "binary file"),
        ("notes.txt", "hello\n", "cannot tell the language"),
        ("broken.c", "int main (void) { return x; }\n", "'x' undeclared"),
        ("words.ptx", "hello\n", "not PTX"),
        ("cut.ptx", KERNEL[:-3], "lacks its closing brace"),
        ("invalid.ptx", KERNEL.replace("%y, 7", "%z, 7"), "line 14"),
        ("bare.ptx", BARE, "add --launch"),
        ("garbled.ptx", f"// launch: k<<1>>()\n{BARE}", "bad launch line"),
        ("other.ptx", f"// launch: j<<<1, 1>>>()\n{BARE}", "there is no kernel j (kernels: k)"),
        ("short.ptx", f"// launch: k<<<1, 1>>>(u32 = 1)\n{BARE}", "data takes 8 bytes"),
        ("macro.c", "#ifdef __nvptx__\n#endif\nint main (void) { return 0; }\n", "--cc"),
    ],
)
def test_a_bad_file(folder, name, content, message):
    assert_refused(folder, 2, message, write(folder, name, content))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.c"], "cannot read missing.c: No such file"),
        (["."], "is a folder"),
        ([EXAMPLES / "no-gpu/ice.c", "--cc", "no-such-gcc"], "no-such-gcc is not a program"),
        ([EXAMPLES / "no-gpu/ice.c", "-o", "/proc/out"], "cannot write to /proc/out"),
        ([EXAMPLES / "no-gpu/ice.c", "--test", "no-such-test"], "cannot run --test"),
        (["t.c", "--levels", "0,7"], "levels from 0 to 4"),
        (["t.c", "--time-limit", "soon"], "not a time"),
        (["t.c", "--keep", "("], "not a regular expression"),
        (["t.c", "-j", "0"], "above 0"),
    ],
)
def test_bad_usage(folder, words, message):
    assert_refused(folder, 2, message, *words)


def test_a_missing_compiler_comes_with_the_command_that_installs_it(folder):
    tools = folder / "bin"
    tools.mkdir()
    for name in ("mktemp", "mkdir", "rm"):
        (tools / name).symlink_to(f"/bin/{name}")
    environment = {**os.environ, "PATH": str(tools)}
    assert_refused(
        folder, 2, "apt-get install gcc gcc-offload-nvptx", EXAMPLES / "jit/crash.c", env=environment
    )


@pytest.mark.skipif(has_gpu(), reason="this host has a GPU")
def test_a_jit_bug_needs_a_gpu(folder):
    assert_refused(folder, 2, "needs a GPU", EXAMPLES / "jit/crash.c")


def test_a_test_that_passes_has_nothing_to_reduce(folder, stand_in):
    stand_in(SoundJit)
    assert_refused(folder, 1, "it passes on the GPU", write(folder, "k.ptx", KERNEL))


def test_the_input_is_never_replaced(folder):
    assert_refused(folder, 2, "would replace the input", write(folder, "reduced.ptx", KERNEL), "-o", ".")


def test_options_are_read():
    arguments, options = parse(["-j3", "t.c", "--time-limit", "1h30m", "--levels", "4,1", "--", "-O1", "--x"])
    assert (arguments.command, arguments.file) == ("reduce", "t.c")
    assert (options.jobs, options.time_limit, options.levels, options.flags) == (
        3,
        5400,
        (1, 4),
        ("-O1", "--x"),
    )
    assert set(KINDS) == set(Kind) - {Kind.NONE}


def test_help_imports_nothing_heavy():
    code = "import sys, reducer.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "rich", "tree_sitter", "cuda", "interestingness.judging.evidence"} & set(modules)
