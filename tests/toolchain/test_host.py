import pytest

from interestingness.compilers.gcc.find import find_toolchain
from interestingness.compilers.host import guards
from interestingness.core import scratch
from interestingness.core.outcome import Ending, Outcome
from tests.toolchain.cases import ACC, ACC_FORTRAN, MAJOR, OMP, c, cxx, fortran, main

VOLATILE = "volatile int big = 2147483647, zero, two = 2;"


def run(case, timeout=20):
    with scratch.folder() as folder:
        return guards.run_on_host(case, find_toolchain(case), folder, timeout)


def check(case):
    with scratch.folder() as folder:
        return guards.check_syntax(case, find_toolchain(case), folder, 20)


@pytest.mark.parametrize(
    "case", [c(ACC, "-fopenacc"), c(OMP, "-fopenmp"), cxx(OMP, "-fopenmp"), fortran(ACC_FORTRAN, "-fopenacc")]
)
def test_a_valid_program_draws_no_complaint(case):
    result = run(case)
    assert (result.outcome, result.details) == (Outcome(Ending.EXIT, output=b"42\n"), {})
    assert "a run on the host under UBSan" in result.checks
    assert check(case) == set()


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ("big = big + 1;", "signed-overflow"),
        ("big = big / zero;", "bad-division"),
        ("big = 1u << (two + 30);", "shift-count"),
        ("int a[2] = {0}; big = a[two];", "out-of-bounds"),
        ("int *p = __builtin_malloc (8); big = p[two];", "out-of-bounds"),
        ("int *volatile p; { int x = 1; p = &x; } big = *p;", "dangling-pointer"),
        ("int *volatile p = 0; big = *p;", "bad-pointer"),
        ("big = big * 4.0;", "float-cast-overflow"),
        ("big = __builtin_clz (zero);", "bad-builtin-argument"),
    ],
)
def test_undefined_behaviour_at_run_time_is_a_fault(body, word):
    result = run(c(main(body, VOLATILE), "-O2"))
    assert word in result.faults
    assert result.details[word]


def test_the_case_s_flags_decide_what_is_undefined():
    assert run(c(main("big = big + 1;", VOLATILE), "-fwrapv")).complaints == set()


def test_what_gcc_defines_is_a_complaint_but_no_fault():
    result = run(c(main("big = big << two;", VOLATILE)))
    assert (result.complaints, result.faults, result.outcome.succeeded) == ({"shift-base"}, set(), True)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("struct s { int a } v;", "no-semicolon-at-end-of-struct-or-union"),
        ("x;", "implicit-int"),
        ("int f (void) { return g (); }", "implicit-function-declaration"),
        ("int f (int x) { if (x) return 1; }", "return-type"),
        ("int f (void) { int x; return x; }", "uninitialized"),
        ("int f (int c) { int x; if (c) return x; return 0; }", "uninitialized"),
        ('void f (void) { __builtin_printf ("%d"); }', "format"),
        ("int *p = 1;", "int-conversion"),
        ("int i; float *p = &i;", "incompatible-pointer-types"),
        ("int f (int *p) { return (int) p; }", "pointer-to-int-cast"),
        ("int f (int x) { return x++ + x; }", "sequence-point"),
        ("int f (float x) { return *(int *) &x; }", "strict-aliasing"),
        ("int abort (int);", "builtin-declaration-mismatch"),
        ("#pragma acc routine\nint x;", "unknown-pragmas"),
        ("void main (void) {}", "main"),
        ("int f (void) { return y; }", "error"),
    ],
)
def test_invalid_code_is_told_without_a_run(source, word):
    # Since GCC 14, some of these are errors unless the test asks for leave.
    assert word in check(c(source + "\n", "-O2", *(["-fpermissive"] if MAJOR >= 14 else [])))


def test_complaints_are_free_of_names_and_places():
    first = check(c("enum { a = 1 }; int f (void) { int g (void) { return 1; } return g (); }\n"))
    assert first == check(c("\n\nint other (void) { int h (void) { return 2; } return h (); }\n")) != set()


def test_a_read_that_may_be_harmless_is_only_a_doubt():
    case = c(main("int v; for (int i = 0; i < two; i++) { if (zero) big = v; v = big; }", VOLATILE), "-O1")
    result = run(case)
    assert (result.complaints, result.doubts) == (set(), {"maybe-uninitialized"})
    assert check(case) == set()


def test_fortran_has_its_own_checks():
    beyond = run(fortran("integer :: a(2)\ninteger, volatile :: i = 3\na(i) = 1\nend\n", "-fopenacc"))
    assert "fortran-check" in beyond.faults
    unset = run(fortran("integer :: i\nprint '(i0)', i + 1\nend\n", "-fopenacc"))
    assert "uninitialized" in unset.complaints
    assert unset.outcome.output == b"-1515870810\n"


@pytest.mark.parametrize(
    ("body", "ending", "status"),
    [("abort ();", Ending.ABORT, 0), ("return 3;", Ending.EXIT, 3), ("for (;;);", Ending.HANG, 0)],
)
def test_endings(body, ending, status):
    assert run(c(main(body)), timeout=0.3 if ending is Ending.HANG else 20).outcome == Outcome(ending, status)


@pytest.mark.parametrize(
    "case",
    [
        c(main("if (!__builtin_acc_on_device (5)) abort ();"), "-fopenacc"),
        c(main("missing ();", "void missing (void);")),
        c("int f (void) { return 1; }\n", action="compile"),
    ],
)
def test_what_cannot_run_on_the_host_has_no_outcome(case):
    result = run(case)
    assert (result.outcome, result.checks) == (None, ("the host compiler's warnings",))


def test_a_test_that_links_only_when_optimised_still_runs():
    source = main(
        "if (one () != 1) abort ();", "inline int one (void) { volatile int a = 1, b = a; return b; }"
    )
    assert run(c(source, "-O2")).outcome == Outcome(Ending.EXIT)


def test_without_asan_the_other_guards_remain(monkeypatch):
    monkeypatch.setattr(guards, "_has_asan", lambda driver: False)
    result = run(c(main("big = big + 1;", VOLATILE)))
    assert result.faults == {"signed-overflow"}
    assert not any("ASan" in phrase for phrase in result.checks)


def test_observing_goes_past_stale_checks_and_keeps_the_output_of_an_abort():
    body = 'for (int i = 0; i < 3; i++) { if (i != 7) abort (); __builtin_printf ("%d", i); } abort ();'
    case = c(main(body))
    assert guards.observe(case, find_toolchain(case), 20) == "012"
    assert guards.observe(c("error"), find_toolchain(case), 20) is None


@pytest.mark.gpu
def test_the_guards_work_beside_a_gpu():
    for case in (c(ACC, "-fopenacc"), c(OMP, "-fopenmp"), fortran(ACC_FORTRAN, "-fopenacc")):
        result = run(case)
        assert result.outcome == Outcome(Ending.EXIT, output=b"42\n") and not result.details, result
        print(result.checks, result.outcome.seconds)
