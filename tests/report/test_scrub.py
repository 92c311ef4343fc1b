import os
import subprocess

import pytest

from interestingness.core.case import Case, Language
from reducer.report.scrub import holds_home_path, quote_for_shell, scrub_case, scrub_text


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    monkeypatch.setenv("LOGNAME", "al")
    monkeypatch.setattr("socket.gethostname", lambda: "node7.lab.example")


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("COLLECT_GCC=/home/al/gcc/xgcc -B/home/al/gcc/", "COLLECT_GCC=~/gcc/xgcc -B~/gcc/"),
        ("--prefix=/home/al --with-x=file:///home/al/x", "--prefix=~ --with-x=file://~/x"),
        ("/scratch/al/node7/t.c:3: error", "/scratch/user/host/t.c:3: error"),
        ("/tmp/build-of-al/x ../al/y -I/mnt/home/al", "/tmp/build-of-user/x ../user/y -I/mnt/home/user"),
        ("al@node7.lab.example node7:/srv Host: node7", "user@host host:/srv Host: host"),
        ("--with-pkgversion='by al on node7' al", "--with-pkgversion='by user on host' al"),
        ("gcc version 15.0 (al build)", "gcc version 15.0 (user build)"),
    ],
)
def test_paths_and_host_fields_are_scrubbed(text, scrubbed):
    assert scrub_text(text) == scrubbed


@pytest.mark.parametrize("text", ["/home/alice/x /usr/local/x /usr/lib/al/cc1", "'al' undeclared; node7 too"])
def test_other_text_stays(text):
    assert scrub_text(text) == text


def test_code_stays_while_line_markers_strings_and_comments_change():
    code = "int al, home, node7; int f () { return 8 /home/al + '\"' /al/ 2; } //al\n"
    case = Case("t.i", f'# 1 "/home/al/t.c"\n{code}/* /data/al/x */ char *s = "al /home/al/f";\n', Language.C)
    assert scrub_case(case).text == f'# 1 "~/t.c"\n{code}/* /data/user/x */ char *s = "al ~/f";\n'


def test_fortran_and_extra_sources():
    text = "C /home/al/t.f\n      data al /al/ ! /x/al\n"
    case = scrub_case(Case("t.f", text, Language.FORTRAN, extra_sources=(("u.f90", "s = '/home/al/u'"),)))
    assert case.text == "C ~/t.f\n      data al /al/ ! /x/user\n"
    assert case.extra_sources == (("u.f90", "s = '~/u'"),)


def test_ptx_file_lines_and_strings_spelt_as_bytes():
    def ptx(path, data):
        return f'.file 1 "{path}"\n.const .u8 al[{len(data)}] = {{{",".join(map(str, data))}}};\n'

    case = Case("t.ptx", ptx("/home/al/t.cu", b"at /home/al/t.cu\0"), Language.PTX)
    assert scrub_case(case).text == ptx("~/t.cu", b"at /xxxxxxx/t.cu\0")


def test_headers_in_private_folders_are_expanded():
    case = Case("t.c", '#include "a.h"\n', Language.C, ("-O2", "-I", "/home/al/a", "-I/home/al/b", "-g"))
    scrubbed = scrub_case(case, lambda _: '# 1 "/home/al/a/a.h"\nint a;\n')
    assert (scrubbed.text, scrubbed.flags) == ('# 1 "~/a/a.h"\nint a;\n', ("-O2", "-g"))


@pytest.mark.parametrize("word", ["-B/home/al/my gcc/", "", "$(echo a) 'b' `c`", "/home/al", "/home/alice"])
def test_quoted_words_come_back_from_the_shell(word):
    quoted = quote_for_shell(word)
    assert not holds_home_path(quoted)
    assert subprocess.check_output(["sh", "-c", f"printf %s {quoted}"], env=os.environ, text=True) == word


def test_names_in_other_paths_are_looked_up_by_the_shell():
    assert quote_for_shell("/scratch/al/gcc") == '/scratch/"$(id -un)"/gcc'
