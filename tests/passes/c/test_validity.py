"""Every pass may propose only what compiles.  A sample of each one's edits is put to the compiler."""

import random
import runpy
import shutil
import subprocess
from itertools import chain, islice, pairwise

import pytest

from interestingness.core.case import Case
from reducer.engine.edit import apply
from reducer.engine.size import size
from reducer.passes.c import SCHEDULE
from reducer.passes.c.tidy import format_text
from tests.conftest import EXAMPLES
from tests.harness import shrink
from tests.passes.c.support import C, errors, spaced, subject_of

generate = runpy.run_path(str(EXAMPLES.parent / "scripts" / "gen_source.py"))["program"]
GUESSES = {"delete_includes", "resolve_conditionals"}
"""These cannot know what a header or a macro holds."""

OLD_STYLE = """extern void abort ();
struct point { int x, y : 3; } origin = { 1, 2 };
enum colour { RED, GREEN = 4 };
int scale (p, n) struct point *p; int n;
{
  int i = 0, table[3];
  while (n--) table[n] = n;
again:
  switch (table[i]) { case RED: i++; goto again; case GREEN: break; default: p->x *= ({ i + 1; }); }
  do { if (!i) continue; p->y = i; } while (--i > 0);
  return p->x;
}
int main () { if (scale (&origin, 3) != 2) abort (); return 0; }
"""


def sample(text, runs, count):
    subject, chooser = subject_of(text, runs=runs), random.Random(0)
    for listed in dict.fromkeys(chain(*SCHEDULE)):
        edits = list(islice(listed(subject), 30)) if listed.__name__ not in GUESSES else []
        for edit in chooser.sample(edits, min(count, len(edits))):
            assert all(first.end <= second.start for first, second in pairwise(edit))
            yield listed.__name__, apply(text, edit)


def rejected(text, runs=True, count=2, flags=()):
    candidates = list(sample(text, runs, count))
    assert len(candidates) > 15
    return [(name, message) for name, each in candidates if (message := errors(each, C, *flags))]


@pytest.mark.parametrize(("style", "runs"), [("c", True), ("acc", True), ("omp", False)])
def test_edits_of_generated_programs_compile(style, runs):
    assert not rejected(generate(7, style, 2), runs)


def test_edits_of_old_style_c_compile():
    assert not rejected(OLD_STYLE, count=4)


@pytest.mark.skipif(not shutil.which("csmith"), reason="needs Csmith")
def test_edits_of_a_csmith_program_compile(folder):
    options = ["-s", "3", "--no-argc", "--max-funcs", "2", "--max-block-depth", "2"]
    text = subprocess.run(["csmith", *options], cwd=folder, text=True, capture_output=True, check=True).stdout
    assert not rejected(text, runs=False, count=1, flags=("-I/usr/include/csmith",))


@pytest.mark.parametrize(
    "text", ["", "}{ int ( ;", "#pragma omp target", "int f( { return é; } \udcff", "main(){"]
)
def test_text_that_does_not_parse_is_no_error(text):
    assert all(isinstance(each, str) for _, each in sample(text, False, 30))


def test_a_long_chain_of_operators_is_no_error():
    text = f"int a; int f (void) {{ return {' + '.join(['a'] * 3000)}; }}"
    assert next(each for name, each in sample(text, False, 1) if name == "make_constants") != text


@pytest.mark.parametrize(
    "body",
    ["if (a) a++; else " * 400 + "a--;", "for (b = 0; b < a; b++) " * 40 + "a += b;"],
    ids=["ifs", "loops"],
)
def test_deep_nesting_is_no_error(body):
    text = f"int f (int a) {{ int b; {body} return a; }}"
    assert next(each for name, each in sample(text, False, 1) if name == "delete_statements") != text
    assert spaced(format_text(Case("test.c", text, C))) == spaced(text)


def test_a_marked_statement_is_found_in_few_candidates():
    def is_marked(case):
        return "__builtin_return_address (1)" in case.text and not errors(case.text)

    text = (EXAMPLES / "no-gpu" / "bad-ptx.c").read_text()
    best, count = shrink(Case("test.c", text, C), SCHEDULE, is_marked, runs=False)
    assert size(best) <= 20
    assert count <= 60
