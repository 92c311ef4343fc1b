import subprocess
from pathlib import Path

import pytest

from interestingness.core.case import Case
from interestingness.core.errors import UserError
from interestingness.dejagnu import bodies, tcl
from interestingness.dejagnu.directives import strip_directives, with_header
from interestingness.inputs import library
from interestingness.inputs.loading import load
from interestingness.judging.kinds import Kind
from reducer.options import Options
from reducer.pipeline import reduction
from tests.dejagnu import test_directives
from tests.dejagnu.test_dump_scan import examine

CHECK = '/* { dg-do compile } */\n/* { dg-final { check-function-bodies "**" "" } } */\n'
TEST = (
    CHECK
    + r"""
int other (int y) { return y * 7; }
/*
** other:
**	...
**	ret;
*/
int f (int x) { return x + 1; }
/*
** f:
**	...
**	not\.b32	%value, %r[0-9]+;
**	...
*/
"""
)
PTX = """// BEGIN PREAMBLE
// BEGIN GLOBAL FUNCTION DEF: f
.func f
{
\t// a remark
\t\tmov.u32\t%r1, 0;
$L2:
\tadd.u32\t%r1, %r1, 1;
}
"""
HOST = "f:\n.LFB0:\n\t.cfi_startproc\n\tret\n\t.size\tf, .-f\n"


@pytest.mark.parametrize(
    ("assembly", "kept", "lines", "matches"),
    [
        (PTX, "", r"\.func f ~ { ~ mov\.u32\t(%r\d), 0; ~ \$L2: ~ add.u32\t\1, \1, 1;", True),
        (PTX, "", r"\.func f ~ { ~ mov\.u32\t%r1, 0;", False),
        (PTX, "", r"... ~ ( ~ sub.* ~ | ~ add.* ~ )", True),
        (PTX, "", r"... ~ // a remark ~ ...", False),
        (PTX, "remark", r"... ~ // a remark ~ ...", True),
        (HOST, "", "ret", True),
        (HOST, r"^\.L", r"\.LFB0: ~ ret", True),
        (HOST.replace("f:", "g:"), "", "...", False),
    ],
)
def test_a_body_matches_whole_lines(assembly, kept, lines, matches):
    assert bodies.Body("f", kept, tuple(lines.split(" ~ "))).is_in(assembly) is matches


def test_a_back_reference_may_have_two_digits():
    assert tcl.search("(a)" * 10 + r"(b)\11\10$", "a" * 10 + "bba")
    assert tcl.search(r"(a)\11$", "a\t")


def test_selectors_and_flags_choose_the_bodies():
    labels = ["a:", "b: { target ia32 }", "c: { xfail *-*-* }", "d: { target nvptx-*-* }"]
    blocks = "".join(f"/*\n** {label}\n** ret;\n*/\n" for label in labels)

    def choose(arguments):
        text = f'/* {{ dg-final {{ check-function-bodies "**" "" {arguments} }} }} */\n{blocks}'
        return "".join(scan[1] for scan in test_directives.load(text).scans)

    assert [choose(each) for each in ("", "-O2", "-O1", '"" { target ia32 }')] == ["ad", "ad", "", ""]


@pytest.mark.parametrize(
    ("blocks", "message"),
    [("", "no line starts"), ("/*\n** ret;\n*/\n", "function's name"), ("/*\n** f:\n", "ends 'f:'")],
)
def test_a_bad_body_is_named(blocks, message):
    with pytest.raises(UserError, match=message):
        test_directives.load(CHECK + blocks)


@pytest.mark.parametrize(
    ("name", "text"), [("t.c", "int\n**p;\n"), ("t.f", "      END\n"), ("t.C", "int a;\n")]
)
@pytest.mark.parametrize("kept", ["", r"^\t\.p2align"])
def test_written_bodies_load_as_themselves(name, text, kept):
    scans = bodies.Body("f", "", ("...", "}", r"a*\/")).words, bodies.Body("g", kept, ("ret;",)).words
    language = test_directives.LANGUAGES[Path(name).suffix]
    case = Case(name, text, language, ("-O2",), action="compile", scans=scans)
    assert strip_directives(test_directives.load(with_header(case), name)) == case


def test_the_function_keeps_its_code_and_all_else_may_go(folder):
    bug, verdict = examine(folder, TEST)
    assert bug.summary == "check-function-bodies f fails: its code is not the expected"
    assert len(verdict("int other (int y) { return y * 7; }", "").case.scans) == 1
    assert "the code of f" in verdict("x + 1", "x").reason
    assert "the code of f" in verdict("int f", "int g").reason
    assert examine(folder, TEST.replace("x + 1", "~x"))[0].kind is Kind.NONE


@pytest.mark.skipif(not library.find_tclsh(), reason="needs tclsh")
def test_a_body_outlives_a_reduction(folder):
    (folder / "t.c").write_text(TEST)
    case = load(folder / "t.c")
    reduction.reduce(case, Options(), folder / "out", None)
    reduced = folder / "out/reduced.c"
    assert load(reduced).scans == case.scans[1:]
    assert "other" not in reduced.read_text()

    def run():
        return subprocess.run(["sh", folder / "out/run.sh"], capture_output=True, text=True)

    assert (shown := run()).returncode == 0, shown.stdout
    assert "add.u32" in shown.stdout
    reduced.write_text("int f (int x) { return ~x; }\n")
    assert run().returncode == 1
