import pytest

from interestingness.judging.bug import Bug
from interestingness.judging.kinds import Blame, Kind
from interestingness.ptx.launch import find_launch
from interestingness.ptx.parser import parse
from reducer.lifting import kernels
from reducer.lifting.endings import ABORTED
from tests.lifting.faulty import DIVERGENCE, assert_assembles, diverges, evidence_for, run_alone, words

HEAD = """
extern int printf (const char *, ...), puts (const char *), putchar (int);
extern void abort (void), exit (int);
volatile unsigned short a = 6, b = 3;
unsigned short c, d;
#define MIX() (c = a, d = b, ({ asm ("" ::: "memory"); }), c ^= d, ({ asm ("" ::: "memory"); }), c)
"""


def lift(source, folder):
    with evidence_for(HEAD + source, "-O1") as evidence:
        assert "xor.b16" in evidence.build.image
        cases = list(kernels(evidence, DIVERGENCE))
    for case in cases:
        assert_assembles(case, folder)
    return cases


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("int main (void) { return MIX (); }", [5], [7]),
        ("int main (int n, char **v) { exit (MIX () + n); }", [6], [8]),
        ("int main (void) { if (MIX () != 5) abort (); return 0; }", [0], [ABORTED]),
        ("int main (void) { if (MIX () != 5) __builtin_trap (); return 0; }", [0], [ABORTED]),
        ('int main (void) { if (MIX () != 5) puts ("no"); return 0; }', [0, 0], [0, 1]),
        (
            'int main (void) { printf ("%d%% %s %4lx", 9, "s", 1L << 32 | MIX ()); return 0; }',
            [0, 9, 5, 1],
            [0, 9, 7, 1],
        ),
        (
            "__attribute__ ((noinline)) void show (void) { putchar (MIX ()); }"
            "int main (void) { show (); show (); return 0; }",
            [0, 5 * 34],
            [0, 7 * 34],
        ),
    ],
)
def test_results_go_to_a_buffer(folder, source, right, wrong):
    *bare, stock = lift(source, folder)
    for case in bare:
        (good, undefined), (bad, _) = run_alone(case, 0), run_alone(case, 4)
        assert (words(good.buffers[0]), words(bad.buffers[0]), undefined) == (right, wrong, [])
        assert "printf" not in case.text and "trap" not in case.text
    assert find_launch(stock.text).kernel == "__main" and diverges(stock)


def test_the_call_that_goes_wrong_is_offered_first(folder):
    source = """
    __attribute__ ((noinline)) int fine (int x) { return x + 1; }
    __attribute__ ((noinline)) long k (long wide, unsigned short *x, int y)
    { x[2] ^= x[1]; return wide + y; }
    int main (void)
    {
      long sum = 0;
      for (int i = 0; i < 9; i++)
        {
          unsigned short x[3] = { 0, i, 4 };
          sum += k (1L << 40, x, fine (i));
          sum += x[2];
        }
      return sum;
    }"""
    first = lift(source, folder)[0]
    launch = find_launch(first.text)
    assert list(parse(first.text).definitions) == [launch.kernel] and launch.grid == (1, 1, 1)
    assert words(launch.arguments[0].data)[:5] == [0, 256, 4 << 16, 4, 5]
    assert words(run_alone(first, 0)[0].buffers[1]) == [5, 256] and diverges(first)


def test_a_function_that_needs_the_programs_addresses_is_not_run_alone(folder):
    source = """
    unsigned short table[4] = { 1, 3, 5, 7 };
    __attribute__ ((noinline)) void f (unsigned short *x, int i) { x[i] ^= x[0]; }
    int main (void) { f (table, b); return table[3]; }"""
    assert all(map(diverges, lift(source, folder)))


def test_a_callee_can_be_hidden_from_the_jit(folder):
    source = """
    __attribute__ ((noinline)) int f (void) { return MIX (); }
    __attribute__ ((noinline)) int (*choose (void)) (void) { return f; }
    int main (void) { return choose () () + f (); }"""
    plain, hidden, _ = lift(source, folder)
    assert "f$address" in hidden.text and run_alone(hidden, 4) == run_alone(plain, 4)


@pytest.mark.parametrize("kind", [Kind.JIT_CRASH, Kind.INVALID_PTX])
def test_a_failure_to_compile_gives_the_module_alone(folder, kind):
    with evidence_for(HEAD + 'int main (void) { return puts ("x"); }', "-O1") as evidence:
        alone, merged, *libraries = kernels(evidence, Bug(kind, Blame.JIT, ""))
        assert [alone.text] == evidence.own_modules and libraries
    assert {"main", "puts"} <= set(parse(merged.text).definitions) and find_launch(merged.text) is None
    assert_assembles(merged, folder)
