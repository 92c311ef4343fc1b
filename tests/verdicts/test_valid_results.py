"""A result is no less valid than its input, and is a test that passes once the bug is fixed."""

import shutil
from dataclasses import replace

import pytest

from interestingness.compilers.host import unset
from interestingness.core.case import Case, Language
from interestingness.inputs.loading import load
from interestingness.judging import unset_memory, validity
from interestingness.judging.bug import Bug
from interestingness.judging.evidence import Evidence
from interestingness.judging.kinds import Blame, Kind
from interestingness.judging.symptoms import ice
from interestingness.judging.verdict import judge, triage
from reducer.engine.size import size, size_with_includes
from reducer.options import Options
from reducer.passes import settings
from reducer.pipeline import reduction
from reducer.pipeline.examiner import Examiner, FailedMemcheck

SETTING = "heap[0] = 7;"
NEGATION = f"""\
/* {{ dg-options "-O2 -fopenacc" }} */
__attribute__ ((noipa)) int *allocate (void) {{ return __builtin_malloc (8); }}
int main (void)
{{
  int x = 32768, *heap = allocate ();
  {SETTING}
  heap[1] = heap[0];
#pragma acc serial copy(x)
  x = (short) -x;
  if (heap[0] != heap[1])
    return 2;
  return x != -32768;
}}
"""
QUEUE = """\
struct Queue
{
  long *slots;
  long front ()
  {
    long got = -1;
#pragma omp target map(slots[:1], got) nowait
    got = slots[0];
    return got;
  }
};
"""
BOTH_MODELS = """\
int getpagesize (void);
#pragma acc routine (getpagesize) seq
int main (void)
{
  int r = 0;
#pragma omp target \\
  map(from: r)
#pragma acc serial copyout(r)
  r = getpagesize ();
  return r == 0;
}
"""
SCAN = r"""/* { dg-do compile } */
char a[] = { 1, 2 };
int wanted[] = { 3, 4 };
int also[] = { 5 };
/* { dg-final { scan-assembler "a\\\[2\\\] = \{ 1, 2 \}" } } */
"""


def examine(folder, name, text, gpu=None):
    (folder / name).write_text(text)
    case = load(folder / name)
    lab = reduction.equip(case, Options(), gpu)
    return case, triage(case, lab), lab


def without(case, old, new=""):
    assert old in case.text
    return case.with_text(case.text.replace(old, new))


def test_a_result_does_not_branch_on_unset_heap(folder, buggy_gpu):
    case, bug, lab = examine(folder, "t.c", NEGATION, buggy_gpu)
    assert bug.kind is Kind.JIT_DIVERGENCE
    sound, unsound = Examiner(bug, lab).examine([case, without(case, SETTING)])
    assert unset_memory.FILLS in sound.bug.checks
    assert (unset_memory.MEMCHECK in sound.bug.checks) == bool(shutil.which("valgrind"))
    assert unset_memory.OBJECTION in str(unsound)
    assert not isinstance(unsound, FailedMemcheck)
    # Where the run is too long for the interpreter, the search does not go there at all.
    too_long = replace(bug, interpretable=False, limits=replace(bug.limits, steps=1))
    assert judge(case, too_long, lab).interesting
    verdict = judge(without(case, SETTING), too_long, lab)
    assert verdict.reason == unset_memory.OBJECTION


def test_without_valgrind_the_checks_say_less(folder, buggy_gpu, monkeypatch):
    case, bug, lab = examine(folder, "t.c", NEGATION, buggy_gpu)
    which = shutil.which
    monkeypatch.setattr(unset.shutil, "which", lambda name: None if name == "valgrind" else which(name))
    strict = replace(bug, strict=True)
    assert judge(case, strict, lab, memcheck=True).checks == (unset_memory.FILLS,)
    assert not judge(without(case, SETTING), strict, lab, memcheck=True).interesting


def test_what_the_input_does_a_result_may(folder, buggy_gpu):
    case, bug, lab = examine(folder, "t.c", NEGATION.replace(SETTING, ""), buggy_gpu)
    strict = replace(bug, strict=True)
    with Evidence(case, lab, bug.limits) as evidence:
        allowed = unset_memory.allow_for_input(evidence, strict)
    assert not judge(case, strict, lab).interesting
    assert judge(case, allowed, lab).interesting


def test_an_error_behind_a_crash_is_seen(folder):
    case, bug, lab = examine(folder, "t.cc", QUEUE + "int main () {}\n// { dg-do compile }\n")
    if bug.kind is not Kind.ICE:
        pytest.skip("needs a g++ that crashes on a deferred target region in a member function, as 12 does")
    assert ice.SYMPTOM.keyword(bug) == "ice-on-valid-code"
    invalid = without(case, "struct Queue", "struct")
    assert "less valid" in judge(invalid, bug, lab).reason
    assert ice.SYMPTOM.keyword(triage(invalid, lab)) == "ice-on-invalid-code"


def test_source_that_no_build_reads_to_its_end_is_not_called_valid(folder):
    crashing = folder / "gcc"
    crashing.write_text(
        '#!/bin/sh\ncase " $* " in *" -Wmain "*)\n'
        'echo "t.c:1:1: internal compiler error: in f" >&2; exit 4;;\n'
        'esac\nexec gcc "$@"\n'
    )
    crashing.chmod(0o755)
    case = Case("t.c", "int f (void);\n", Language.C, ("-fopenacc",), action="compile")
    with Evidence(case, reduction.equip(case, Options(cc=str(crashing)), None)) as evidence:
        complaints = validity.find_syntax_complaints(evidence)
    assert validity.NEVER_READ_IN_FULL in complaints
    assert ice.SYMPTOM.keyword(Bug(Kind.ICE, Blame.GCC, "", complaints=complaints)) == ""


def test_a_crash_at_link_time_leaves_no_undefined_reference():
    case = Case("t.c", "int f (void);\nint main (void) { return f (); }\n", Language.C, ("-fopenacc",))
    lab, bug = reduction.equip(case, Options(), None), Bug(Kind.ICE, Blame.GCC, "")
    for text, links in ((case.text, False), (case.text + "int f (void) { return 0; }\n", True)):
        with Evidence(case.with_text(text), lab) as evidence:
            assert (ice.SYMPTOM.confirm(evidence, bug) is None) == links


def test_a_bug_of_the_build_gives_a_test_of_one_model_that_is_not_run(folder, monkeypatch):
    monkeypatch.setattr("reducer.passes.cvise.polish", lambda *_, **__: None)
    # As when a time limit leaves no time for it.
    monkeypatch.setattr("reducer.pipeline.shrinking.Shrinker.tidy", lambda _: None)
    (folder / "t.c").write_text(BOTH_MODELS)
    result = reduction.reduce(load(folder / "t.c"), Options(jobs=2), folder / "out", None)
    assert "OpenMP directives are ignored" in result.original.bug.reasons[0]
    assert "{ dg-do link }" in result.source.case.text
    assert "omp" not in result.source.case.text
    assert "map" not in result.source.case.text


def test_a_test_that_must_run_to_show_a_link_error_stays_fit_to_run(folder):
    case, bug, lab = examine(folder, "t.c", BOTH_MODELS)
    in_the_driver, failing = replace(bug, failing=(0,)), without(case, "return r == 0", "return 1")
    assert judge(failing, bug, lab).interesting
    assert judge(case, in_the_driver, lab).interesting
    assert "fails-on-the-host" in judge(failing, in_the_driver, lab).reason


def test_a_test_that_is_not_run_expects_nothing_of_a_run():
    case = Case("t.c", "int main () {}\n", Language.C, output_pattern="1", should_fail=True)
    assert list(settings.list_shorter_actions(case, needs_assembler=True)) == [
        Case("t.c", case.text, Language.C, action=action) for action in ("assemble", "link")
    ]


def test_a_scan_keeps_what_it_is_about(folder):
    text = SCAN + '/* { dg-final { scan-assembler ".align 64 .u32 wanted" } } */\n'
    case, bug, lab = examine(folder, "t.c", text)
    assert judge(without(case, "int also[] = { 5 };"), bug, lab).interesting
    assert "`wanted`" in judge(without(case, "int wanted[] = { 3, 4 };"), bug, lab).reason
    assert "`u32`" in judge(without(case, "int wanted", "char wanted"), bug, lab).reason


def test_a_scan_that_counts_too_few_keeps_its_matches(folder):
    text = SCAN + r'/* { dg-final { scan-assembler-times "\[345\] \}" 3 } } */' + "\n"
    case, bug, lab = examine(folder, "t.c", text)
    assert bug.scan.subject.matches == 2
    assert "a match" in judge(without(case, "int also[] = { 5 };"), bug, lab).reason


def test_included_text_counts_in_the_size_of_an_input(folder):
    (folder / "body.c").write_text("#include <stdio.h>\nint main (void) { return 0; }\n")
    (folder / "t.c").write_text('#include "body.c"\n')
    case = load(folder / "t.c")
    assert size_with_includes(case) == size(case) + size(load(folder / "body.c"))
