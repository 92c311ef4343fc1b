"""Kind and blame, and which candidates stay the same, valid bug."""

import random
from dataclasses import replace

import pytest

from interestingness.core.case import Case, Language
from interestingness.core.errors import NeedsGpu, TooLarge
from interestingness.core.outcome import Ending, Outcome
from interestingness.device.pool import open_gpu
from interestingness.inputs.loading import load
from interestingness.judging.comparison import passes
from interestingness.judging.evidence import Evidence
from interestingness.judging.sampling import fails_often_enough
from interestingness.judging.verdict import judge, triage
from reducer.engine.edit import Change
from reducer.options import Options
from reducer.pipeline.reduction import equip
from tests import doubles
from tests.commands.running import KERNEL, NEGATION
from tests.conftest import EXAMPLES
from tests.toolchain.cases import needs_misaligned_store

PTX = Case("k.ptx", KERNEL, Language.PTX)


def source(text, *flags):
    return Case("t.c", text, Language.C, flags or ("-O2",))


def examine(case, gpu=None, **options):
    lab = equip(case, Options(**options), gpu)
    bug = triage(case, lab)
    return bug, lambda text: judge(case.with_text(text), bug, lab)


class WrongAtO0(doubles.SoundJit):
    faults = (lambda module, level: doubles.widen_16_bit_negation(module, level == 0),)


class WrongFromO2(doubles.SoundJit):
    faults = (lambda module, level: doubles.widen_16_bit_negation(module, level - 1),)


class AlwaysWrong(doubles.SoundJit):
    faults = (lambda module, level: doubles.widen_16_bit_negation(module, 4),)


class Flaky(doubles.SoundJit):
    """Wrong in every third run above -O0 of any one text, on all workers together."""

    @staticmethod
    def fault(module, level):
        with open(f"runs-{level}-{abs(hash(module.text))}", "ab", 0) as runs:
            runs.write(b".")
            return doubles.widen_16_bit_negation(module, level * (runs.tell() % 3 == 0))

    faults = (fault,)


def fuse(module, level):
    for (_, mul), (statement, add) in doubles.chains(module, "mul.f32", "add.f32") if level else ():
        other = next(each for each in add.operands[1:] if each != mul.operands[0])
        operands = ", ".join(map(str, (add.operands[0], *mul.operands[1:], other)))
        yield Change(statement.start, statement.end, f"fma.rn.f32 {operands};")


class Fusing(doubles.SoundJit):
    faults = (fuse,)


@pytest.mark.parametrize(
    ("name", "why"),
    [("uninitialised", "unset register %v"), ("approx", "approximate sin"), ("contraction", "fused")],
)
def test_undefined_ptx_is_the_tests_fault_even_without_a_gpu(name, why):
    bug, _ = examine(load(EXAMPLES / "not-bugs" / f"{name}.ptx"))
    assert (bug.blame, bug.is_reducible) == ("test", False)
    assert why in bug.reasons[0]


@pytest.mark.parametrize(
    ("driver", "kind", "passing", "failing"),
    [
        (doubles.BuggyJit, "jit-divergence", (0,), (1, 2, 3, 4)),
        (WrongAtO0, "jit-divergence", (1, 2, 3, 4), (0,)),
        (WrongFromO2, "jit-divergence", (0, 1), (2, 3, 4)),
        (AlwaysWrong, "wrong-code", (), (0, 4)),
    ],
)
def test_the_wrong_levels_are_found(stand_in, driver, kind, passing, failing):
    stand_in(driver)
    with open_gpu(2) as gpu:
        bug, verdict = examine(source(NEGATION), gpu)
        assert (bug.kind, bug.blame, bug.passing, bug.failing) == (kind, "jit", passing, failing)
        assert verdict(NEGATION.replace("mix (4) + ", "")).interesting
        assert not verdict(NEGATION.replace("(short) -x", "-x")).interesting


def test_fusing_is_gccs_fault_only_where_the_source_forbids_it(stand_in):
    stand_in(Fusing)
    case = load(EXAMPLES / "not-bugs/contraction.c")
    with open_gpu(2) as gpu:
        bug, _ = examine(case, gpu)
        allowed = replace(case, flags=("-O1",))
        assert (bug.blame, examine(allowed, gpu)[0].blame) == ("gcc", "test")
        assert not judge(allowed, bug, equip(case, Options(), gpu)).interesting


def test_source_candidates_must_be_valid(buggy_gpu):
    _, verdict = examine(source(NEGATION), buggy_gpu)
    invalid = {
        "overflow": NEGATION.replace("x * 3", "x * 0x7fffffff"),
        "no return": NEGATION.replace("return x * 3 + 1;", ""),
        "unset": NEGATION.replace("return x * 3 + 1;", "int y; if (x > 9) y = 1; return y;"),
        "implicit": NEGATION.replace("extern void abort (void);", ""),
        "endless": NEGATION.replace("return 0;", "for (;;);"),
        "another symptom": NEGATION.replace("    abort ();", "    return 1;"),
    }
    assert [name for name, text in invalid.items() if verdict(text).interesting] == []


def test_ptx_candidates_must_be_valid(buggy_gpu):
    _, verdict = examine(PTX, buggy_gpu)
    assert verdict(KERNEL.replace("mul.lo.u32 %y, %y, 7;", "")).interesting
    invalid = {
        "unset-register": KERNEL.replace("ld.global.u32 %y, [%data+4];", ""),
        "interpreter found": KERNEL.replace("[%data+4]", "[%data+8]"),
        "divided by zero": KERNEL.replace("mul.lo.u32 %y, %y, 7", "div.u32 %y, %y, 0"),
        "address": KERNEL.replace("mul.lo.u32 %y, %y, 7", "cvt.u32.u64 %y, %data"),
        "no kernel": KERNEL.replace("entry k", "entry j"),
        "line": KERNEL[:-2],
    }
    assert {why: why in verdict(text).reason for why, text in invalid.items()} == dict.fromkeys(invalid, True)


def test_a_flaky_failure_is_measured_and_still_found(stand_in):
    stand_in(Flaky)
    with open_gpu(2) as gpu:
        bug, verdict = examine(PTX, gpu)
        assert (bug.kind, round(bug.failure_rate, 1)) == ("jit-divergence", 0.3)
        assert verdict(KERNEL.replace("mul.lo.u32 %y, %y, 7;", "")).interesting


def test_a_rarer_failure_is_turned_down():
    dice = random.Random(1)
    same, rarer = (
        sum(fails_often_enough(0.3, lambda _, p=p: dice.random() < p) for _ in range(200)) for p in (0.3, 0.1)
    )
    assert same > 140
    assert rarer < 5


def test_undefined_behaviour_on_the_host_is_the_tests_fault():
    bug, _ = examine(source("volatile int x = 2147483647; int main (void) { return x + 1 == 0; }\n"))
    assert bug.blame == "test"


def test_a_difference_that_the_language_allows_is_no_bug():
    order = """int n;
int next (void) { return ++n; }
int main (void) { __builtin_printf ("%d %d", next (), next ()); }
"""
    with pytest.raises(NeedsGpu):
        examine(source(order))


@pytest.mark.parametrize(
    ("text", "blame"),
    [
        ("int nowhere (void);\nint main (void) { return nowhere (); }", "test"),
        ("int getpagesize (void);\nint main (void) { return getpagesize () < 0; }", "unknown"),
        ("int daemon (int, int);\nint main (int n, char **v) { return n > 5 && daemon (0, 0); }", "unknown"),
        ("int main (void) { return 0; }", "gcc"),
    ],
)
def test_a_link_error_is_gccs_only_if_gcc_asks_for_the_symbol(text, blame):
    bug, _ = examine(source(text, "-finstrument-functions" if blame == "gcc" else "-O0"))
    assert (bug.kind, bug.blame) == ("link-error", blame)


def test_a_test_that_should_fail_is_not_blamed_for_its_misuse():
    text = "#include <openacc.h>\nint main (void) { acc_free ((char *) acc_malloc (8) + 4); }\n"
    with pytest.raises(NeedsGpu):
        examine(replace(source(text, "-fopenacc"), should_fail=True))


def test_a_race_on_gccs_broadcast_buffer_is_not_an_unset_variable():
    text = """
#pragma acc routine vector
__attribute__ ((noinline, noclone)) void fill_row (int *row, const int &value)
{
#pragma acc loop vector
  for (int i = 0; i < 4; i++) row[i] = value;
}
#pragma acc routine worker
__attribute__ ((noinline, noclone)) void fill (int *rows, const int &value)
{
#pragma acc loop worker
  for (int i = 0; i < 32; i++) fill_row (rows + 4 * i, value);
}
int main (void)
{
  int out[128], wrong = 0;
#pragma acc parallel copyout (out)
  fill (out, 7);
  for (int i = 0; i < 128; i++) wrong |= out[i] != 7;
  return wrong;
}
"""
    bug, _ = examine(case := Case("t.cc", text, Language.CXX, ("-O2", "-fopenacc")))
    assert (bug.kind, bug.blame, bug.findings[0].kind) == ("wrong-code", "gcc", "race")
    with Evidence(case, equip(case, Options(), None)) as evidence:
        assert evidence.own_modules[0].split("\n")[bug.findings[0].line - 1].lstrip().startswith("st.")


def test_a_program_that_counts_on_shared_memory_is_not_blamed_on_gcc():
    text = """
#pragma omp declare target
int x;
#pragma omp end declare target
void set (void)
{
#pragma omp target
  x = 1;
}
int main (void) { set (); return x != 1; }
"""
    bug, _ = examine(source(text, "-O2", "-fopenmp"))
    assert (bug.kind, bug.blame) == ("wrong-code", "unknown")


def test_the_devices_output_may_come_between_the_hosts_errors():
    case = replace(source(""), output_pattern="one\\ntwo\\nthree")
    assert passes(case, Outcome(Ending.EXIT, output=b"two\n", errors=b"one\nthree\n"))
    assert not passes(case, Outcome(Ending.EXIT, output=b"one\n", errors=b"three\ntwo\n"))


@pytest.mark.parametrize(
    "failure", [Outcome(Ending.JIT_HANG), Outcome(Ending.JIT_ERROR, detail="Memory allocation failure")]
)
def test_a_large_kernel_that_meets_our_limits_is_no_crash(monkeypatch, failure):
    def compile_in(seconds):
        passing = Outcome(Ending.EXIT, jit_seconds=seconds)
        monkeypatch.setattr(Evidence, "compile", lambda _, level: failure if level else passing)

    compile_in(0.1)
    assert examine(PTX)[0].kind == "jit-crash"
    compile_in(10)
    with pytest.raises(TooLarge):
        examine(PTX)


@needs_misaligned_store
def test_a_fault_does_not_hide_a_new_unset_variable():
    text = """struct s { int x, y; };
int f (int a, struct s b) { return b.y; }
int main (void) { struct s v = { 1 }; f (1, v); }
"""
    case = source(text, "-O0")
    lab = equip(case, Options(), None)
    bug = replace(triage(case, lab), strict=True)
    assert judge(case, bug, lab).interesting
    assert "not set" in judge(case.with_text(text.replace(" = { 1 }", "")), bug, lab).reason


def test_a_function_that_another_file_keeps_on_the_host_is_not_blamed_on_gcc():
    case = source("void f (void);\nint main (void) {\n#pragma omp target\nf ();\n}\n", "-fopenmp")
    bug, _ = examine(replace(case, extra_sources=(("f.c", "void f (void) {}\n"),)))
    assert (bug.kind, bug.blame) == ("link-error", "unknown")
