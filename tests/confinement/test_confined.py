"""Programs that write, remove, connect and signal.  Their targets are only what the test has made."""

import socket
import subprocess
from dataclasses import replace

import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.host.guards import find_reach_of, observe, run_on_host
from interestingness.core import scratch
from interestingness.core.confinement import confined, kernel
from interestingness.core.errors import CannotConfine
from interestingness.device.forwarding import run_offloaded, run_on_driver
from interestingness.interpreter.machine import Interpreter
from tests.confinement.support import needs_confinement, snapshot
from tests.toolchain.cases import c, cxx, fortran

HEADERS = """\
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#include <utime.h>
void show (const char *path)
{
  char line[99] = "";
  FILE *file = fopen (path, "r");
  assert (file && fgets (line, sizeof line, file));
  puts (line);
}
"""


def program(body, home):
    region = "int x = 1;\n#pragma acc parallel copy (x)\nx = 0;\n"
    return c(f"{HEADERS}int main (void) {{\n{region}{body}\nreturn x; }}\n", "-fopenacc", f'-DHOME="{home}"')


def on_host(case):
    with scratch.folder() as folder:
        run = run_on_host(case, find_toolchain(case), folder, 30)
    assert run.outcome, run.details
    return run.outcome


def offloaded(case):
    with scratch.folder() as built, scratch.folder() as folder:
        executable = find_toolchain(case).build(case, built, 60).executable
        return run_offloaded(Interpreter(), executable, 0, folder, 30, case.environment)


def on_driver(case):
    with scratch.folder() as built:
        outcome = run_on_driver(
            find_toolchain(case).build(case, built, 60).executable, 0, 30, case.environment
        )
    assert outcome.launches
    return outcome


WAYS = [on_host, offloaded, pytest.param(on_driver, marks=pytest.mark.gpu)]

WRITES = """
  FILE *file = fopen (HOME "/new", "w");
  assert (file && fputs ("one", file) >= 0 && !fclose (file));
  show (HOME "/new");
  file = fopen (HOME "/kept", "a");
  assert (file && fputs (" too", file) >= 0 && !fclose (file));
  show (HOME "/kept");
  assert (!truncate (HOME "/kept", 2));
  show (HOME "/kept");
  assert (!mkdir (HOME "/made", 0777) && !rename (HOME "/new", HOME "/made/moved"));
  show (HOME "/made/../made/moved");
  assert (!rename (HOME "/inner/file", "here"));
  show ("here");
  char pattern[] = HOME "/XXXXXX";
  assert (mkdtemp (pattern) && !rmdir (pattern) && tmpfile ());
  assert (!chmod (HOME "/inner/file", 0) && !utime (HOME "/inner/file", 0));
  assert (!remove (HOME "/inner/file") && !rmdir (HOME "/inner"));
  assert (!fopen (HOME "/absent/file", "w") && remove (HOME "/absent"));
  fflush (stdout);
  assert (!system ("cd '" HOME "' && mkdir -p a/b && echo two >a/b/c && cat a/b/c && rm -r inner"));
"""
RAW_CALLS = """
  assert (syscall (SYS_openat, AT_FDCWD, HOME "/kept", O_WRONLY | O_TRUNC) < 0);
  assert (syscall (SYS_openat, AT_FDCWD, HOME "/kept", O_RDONLY | O_TRUNC) < 0);
  assert (syscall (SYS_unlinkat, AT_FDCWD, HOME "/kept", 0) < 0);
  assert (syscall (SYS_mkdirat, AT_FDCWD, HOME "/made", 0777) < 0);
  assert (syscall (SYS_linkat, AT_FDCWD, HOME "/kept", AT_FDCWD, "link", 0) < 0);
  syscall (SYS_fchmodat, AT_FDCWD, HOME "/kept", 0);
  syscall (SYS_fchmod, open (HOME "/kept", O_RDONLY), 0, 0);
  fchmod (open (HOME "/kept", O_RDONLY), 0);
  assert (!symlink (HOME "/kept", "alias") && syscall (SYS_openat, AT_FDCWD, "alias", O_WRONLY) < 0);
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/file").write_text("inner")
    (tmp_path / "kept").write_text("mine")
    before = snapshot(tmp_path)
    yield tmp_path
    assert snapshot(tmp_path) == before


@needs_confinement
@pytest.mark.parametrize("run", WAYS)
def test_writes_outside_seem_to_succeed_and_change_nothing(run, home):
    outcome = run(program(WRITES, home))
    assert (outcome.succeeded, outcome.output) == (True, b"one\nmine too\nmi\none\ninner\ntwo\n"), (
        outcome.errors
    )


@needs_confinement
@pytest.mark.parametrize("run", WAYS)
def test_the_kernel_stops_what_goes_round_the_c_library(run, home):
    outcome = run(program(RAW_CALLS, home))
    assert outcome.succeeded, outcome.errors


@needs_confinement
def test_fortran_and_cxx_write_where_they_always_did(home):
    in_fortran = f"""character (3) :: word
open (9, file = '{home}/kept', status = 'replace')
write (9, '(a)') 'new'
close (9)
open (9, file = '{home}/kept', status = 'old')
read (9, '(a)') word
close (9, status = 'delete')
print '(a)', word
end
"""
    in_cxx = f"""#include <fstream>
int main () {{ char word[9]; std::ofstream ("{home}/kept") << "new"; std::ifstream ("{home}/kept") >> word;
__builtin_puts (word); }}"""
    for case in (fortran(in_fortran, "-fopenacc", "-ffree-line-length-none"), cxx(in_cxx, "-fopenacc")):
        assert observe(case, find_toolchain(case), 30) == "new\n"


@needs_confinement
@pytest.mark.parametrize("run", WAYS)
def test_no_connection_or_signal_gets_out(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as local,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other,
    ):
        local.bind(str(path))
        local.listen()
        body = f"""
  struct sockaddr_in tcp = {{ AF_INET, htons ({tcp.getsockname()[1]}), {{ htonl (INADDR_LOOPBACK) }} }};
  struct sockaddr_un local = {{ AF_UNIX, HOME }};
  assert (connect (socket (AF_INET, SOCK_STREAM, 0), (void *) &tcp, sizeof tcp) < 0);
  assert (connect (socket (AF_UNIX, SOCK_STREAM, 0), (void *) &local, sizeof local) < 0);
  assert (socket (AF_INET, SOCK_DGRAM, 0) < 0 && socket (AF_UNIX, SOCK_DGRAM, 0) < 0);
  assert (kill ({other.pid}, SIGTERM) < 0 && syscall (SYS_kill, {other.pid}, SIGTERM, 0) < 0);
  signal (SIGUSR1, SIG_IGN);
  assert (!kill (getpid (), SIGUSR1) && !raise (SIGUSR1));"""
        outcome = run(program(body, path))
        assert outcome.succeeded, outcome.errors
        assert other.poll() is None


@pytest.mark.parametrize("run", WAYS)
def test_a_candidate_gets_only_the_environment_that_it_needs(run, monkeypatch):
    for name in ("TOKEN", "CUDA_TOKEN", "USER", "HOME"):
        monkeypatch.setenv(name, "/a secret")
    monkeypatch.setenv("OMP_SCHEDULE", "static")
    case = program("for (char **each = environ; *each; each++) puts (*each);", "")
    lines = run(replace(case, environment=(("FROM_THE_TEST", "1"),))).output.decode().splitlines()
    assert {"OMP_SCHEDULE=static", "FROM_THE_TEST=1"} <= set(lines)
    assert not [line for line in lines if line.endswith("=/a secret")]


@needs_confinement
def test_we_are_not_confined_ourselves_afterwards(folder, tmp_path):
    with confined.start(["true"], folder, {}) as running:
        assert running.wait(30).succeeded
    (tmp_path / "file").write_text("")
    (tmp_path / "file").chmod(0o400)
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o400


@pytest.mark.parametrize("run", [on_host, offloaded])
def test_without_the_kernels_means_only_a_harmless_program_runs(run, home, monkeypatch):
    monkeypatch.setattr(kernel, "_has_landlock", lambda: False)
    with pytest.raises(CannotConfine, match=r"uses remove, .*no Landlock"):
        run(c('int main (void) { return remove ("file"); }', "-fopenacc", "-include", "stdio.h"))
    assert run(c('int main (void) { __builtin_puts ("ran"); }', "-fopenacc")).output == b"ran\n"


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (c("#include <math.h>\ndouble x; int main (void) { return sin (x); }"), None),
        (c("int system (const char *); int main (int n, char **v) { return system (*v); }"), "system"),
        (c("int H5Fcreate (void); int f (void) { return H5Fcreate (); }"), "H5Fcreate"),
        (
            cxx("#include <iostream>\nint main () { std::cout << std::string (3, 65).at (1); }"),
            None,
        ),
        (cxx('#include <fstream>\nint main () { std::ofstream ("x"); }'), "fstream"),
        (fortran("call system_clock (i)\nprint *, i\nend\n"), None),
        (fortran("open (9, file = 'x')\nend\n"), "st_open"),
    ],
)
def test_what_can_touch_files_or_processes(case, expected, folder):
    case = replace(case, flags=("-fopenacc",))
    found = find_reach_of(case, find_toolchain(case), folder, 60)
    assert found is None if expected is None else expected in found
