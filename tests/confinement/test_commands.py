"""Whole commands on programs whose mutations would do harm, and on scratch folders that are no use."""

import os
import subprocess

import pytest

from tests.commands.running import COMMAND, check, reduce, write
from tests.confinement.support import needs_confinement, snapshot
from tests.conftest import EXAMPLES
from tests.doubles import BuggyJit

NUMBERED_OUTPUT = """\
/* { dg-options "-O2 -fopenacc" } */
void *fopen (const char *, const char *), abort (void);
int fclose (void *);
int a = 0x8000;
int run = 17;
int main (void)
{
  char path[256];
  int b;
#pragma acc parallel copyout(b)
  b = (short) -a;
  __builtin_snprintf (path, sizeof path, DIR "/run_%d.dat", run);
  fclose (fopen (path, "w"));
  if (b != -32768)
    abort ();
  return 0;
}
"""
PRINTS_A_SECRET = """\
/* { dg-options "-O2 -fopenacc" } */
char *getenv (const char *);
int a = 0x8000;
int main (void)
{
  int b;
#pragma acc parallel copyout(b)
  b = (short) -a;
  __builtin_printf ("%s %d\\n", getenv ("TOKEN") ? getenv ("TOKEN") : "none", b);
}
"""


@pytest.fixture(params=["double", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, stand_in):
    if request.param == "double":
        stand_in(BuggyJit)


@needs_confinement
def test_a_program_that_writes_numbered_files_reduces_and_harms_none(folder, tmp_path, device):
    write(tmp_path, "run_0.dat", "a night's work\n")
    before = snapshot(tmp_path)
    name = write(folder, "t.c", NUMBERED_OUTPUT.replace("DIR", f'"{tmp_path}"'))
    result = reduce(folder, name, "--keep", r"fclose \(fopen")
    assert (result["kind"], result["blame"]) == ("jit-divergence", "jit")
    assert result["sizes"]["source"]["tokens"] < result["sizes"]["original"]["tokens"]
    assert snapshot(tmp_path) == before


def test_no_value_from_the_environment_reaches_a_result(folder, device, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    reduce(folder, write(folder, "t.c", PRINTS_A_SECRET), "--keep", "getenv")
    assert "dg-output" in (folder / "out/reduced.c").read_text()
    assert not [path for path in (folder / "out").iterdir() if b"hunter2" in path.read_bytes()]


@needs_confinement
def test_the_users_test_is_confined_if_the_program_that_it_runs_can_do_harm(folder, tmp_path):
    victim = tmp_path / write(tmp_path, "victim", "")
    text = f'int remove (const char *);\nint main (void) {{ return remove ("{victim}") > 0; }}\n'
    result = reduce(
        folder,
        write(folder, "t.c", text),
        "--kind",
        "custom",
        "--test",
        "grep -q victim t.c && gcc t.c && ./a.out",
    )
    assert result["kind"] == "custom" and victim.exists()


def test_the_users_test_keeps_their_rights_for_a_harmless_program(folder, tmp_path):
    name = write(folder, "t.c", "int main (void) { return 0; }\n")
    assert check(folder, name, "--test", f"echo >{tmp_path}/log")["kind"] == "custom"
    assert (tmp_path / "log").exists()


def call_on_tmpfs(folder, options, *words):
    (folder / "tmp").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o {options} tmpfs tmp && exec "$@"', "sh"]
    if subprocess.run([*mount, "true"], cwd=folder, capture_output=True).returncode:
        pytest.skip("needs a user namespace, to mount a tmpfs")
    environment = {**os.environ, "TMPDIR": str(folder / "tmp")}
    command = [*mount, *COMMAND, *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize("command", ["check", "batch"])
def test_a_full_disk_is_not_bad_input(folder, command):
    finished = call_on_tmpfs(folder, "size=40k", command, EXAMPLES / "offload/acc.c")
    assert finished.returncode == 3 and "is full" in finished.stderr, finished.stderr


def test_a_scratch_folder_where_nothing_may_run_is_named(folder):
    finished = call_on_tmpfs(folder, "noexec", "check", EXAMPLES / "jit/crash.c")
    assert finished.returncode == 2 and "noexec; set TMPDIR" in finished.stderr, finished.stderr
