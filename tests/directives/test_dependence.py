import pytest

from interestingness.core.case import Case, Language
from interestingness.source.directives.guards import complaints

ROUTINES = """
struct pair { int x, y; } r[64];
int total;
static void add (int *p, int v) { *p += v; }
static void put (int *p, int at, int v) { p[at] = v; }
static void relay (int *p, int v) { add (p + 1, v); }
static void count (int v) { total += v; }
static void mark (int at) { r[at].x = 1; }
static void tally (int v) { count (v); }
static void safely (int *p) {
#pragma FAMILY atomic
  *p += 1;
}
"""
PROCEDURES = """
module counters
  integer total
contains
  subroutine add(x, v)
    integer x, v
    x = x + v
  end
  subroutine put(x, at, v)
    integer x(64), at, v
    x(at) = v
  end
  subroutine count(v)
    integer v
    total = total + v
  end
end
"""
LOOPS = {"acc": "acc parallel loop", "omp": "omp target teams distribute parallel for"}


def find_races(name, text, language, family):
    found = complaints(Case(name, text, language, ("-fopenacc" if family == "acc" else "-fopenmp",)))
    return " ".join(sorted(each.split()[-1] for each in found if each.startswith("a race on")))


@pytest.mark.parametrize(("family", "language"), [("acc", Language.C), ("omp", Language.CXX)])
@pytest.mark.parametrize(
    ("loop", "racing"),
    [
        ("for (int i = 1; i < 64; i++) a[i] = a[i - 1] + 1;", "a"),
        ("for (int i = n; i > 0; i--) { int k = i + 2; p[k] = *(p + i); }", "p"),
        ("for (int i = 0; i < n; i++) if (i > 0) a[i] += a[i - 1];", "a"),
        ("for (int i = 0; i < n; i++) a[i] = a[n - 1 - i];", "a"),
        ("for (int i = 0; i < n / 2; i++) a[i] = a[n - 1 - i];", ""),
        ("for (int i = 0; i < n; i++) a[i] -= a[0];", "a"),
        ("for (int i = 1; i < n; i++) a[i] -= a[0];", ""),
        ("for (int i = 0; i < 32; i++) a[i] += a[i + 32];", ""),
        ("for (int i = 0; i < n; i++) a[i] += a[i + n];", ""),
        ("for (int i = 1; i < n; i += 2) a[i] = a[i - 1];", ""),
        ("for (int i = 1; i < n; i++) { if (i % 2) continue; a[i] = a[i - 1]; }", ""),
        ("for (int i = 1; i < n; i++) if (data[i] == n) a[i] = a[i - 1];", ""),
        ("for (int i = 1; i < n; i++) r[i].x = r[i - 1].x;", "r"),
        ("for (int i = 1; i < n; i++) r[i].x = r[i - 1].y;", ""),
        ("for (int i = 1; i < 8; i++) for (int j = 0; j < 7; j++) m[i][j] = m[i - 1][j + 1];", "m"),
        ("for (int i = 0; i < 8; i++) for (int j = 1; j < 8; j++) m[i][j] = m[i][j - 1];", ""),
        ("for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) m[i][j] = m[j][i];", "m"),
        ("for (int i = 0; i < 8; i++) for (int j = 0; j < i; j++) m[i][j] = m[j][i];", ""),
        ("for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) p[i * n + j] = p[(i - 1) * n + j];", "p"),
        ("for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) p[i * n + j] = p[i * n + j - 1];", ""),
        ("for (int i = 0; i < 64; i++) a[i / 2] = i;", "a"),
        ("for (int i = 0; i < 64; i++) a[i & 15] += i;", "a"),
        ("for (int i = 0; i < 64; i++) a[(i + 5) % 64] += i;", ""),
        ("for (int i = 0; i < 64; i++) a[repeats[i]] = i;", "a"),
        ("for (int i = 0; i < 64; i++) a[mirror[i]]++;", ""),
        ("for (int i = 0; i < n; i++) { int bin = data[i] >> 4; a[bin]++; }", "a"),
        ("for (int i = 0; i < 100; i++) a[data[i]] += i;", "a"),
        ("for (int i = 0; i < n; i++) a[data[i]] += i;", ""),
        ("for (int i = 0; i < n; i++) m[i][data[i]]++;", ""),
        ("for (int i = 0; i < n; i++) a[i * 4 + data[i]]++;", ""),
        ("for (int i = 0; i < n; i++)\n#pragma FAMILY atomic\na[data[i]]++;", ""),
        ("for (int i = 0; i < n; i++) add (a, i);", "a"),
        ("for (int i = 0; i < n; i++) add (&a[i], 1);", ""),
        ("for (int i = 0; i < n; i++) add (m[i], 1);", ""),
        ("for (int i = 0; i < n; i++) add (&r[i].y, 1);", ""),
        ("for (int i = 0; i < n; i++) put (a, i, 0);", ""),
        ("for (int i = 0; i < n; i++) put (a, 0, i);", "a"),
        ("for (int i = 0; i < n; i++) relay (a, i);", "a"),
        ("for (int i = 0; i < n; i++) relay (a + i, i);", ""),
        ("for (int i = 0; i < n; i++) relay (a + i, a[i]);", "a"),
        ("for (int i = 0; i < n; i++) tally (i);", "total"),
        ("for (int i = 0; i < n; i++) mark (i);", ""),
        ("for (int i = 0; i < n; i++) safely (a);", ""),
    ],
)
def test_dependences_in_c(family, language, loop, racing):
    text = f"""{ROUTINES}
void f (int *p, int *data, int n) {{
  int a[64], m[8][8], repeats[64], mirror[64];
  for (int i = 0; i < 64; i++) {{ repeats[i] = i % 4; mirror[i] = 63 - i; }}
#pragma {LOOPS[family]}
  {loop}
}}
"""
    assert find_races("a.c", text.replace("FAMILY", family), language, family) == racing


@pytest.mark.parametrize(("argument", "racing"), [("a[i / 2]", "a"), ("a[i]", "")])
def test_an_update_through_a_reference_in_a_namespace(argument, racing):
    text = f"""namespace util {{ template <typename T> void add (T &x, T v) {{ x += v; }} }}
void f () {{ int a[8];
#pragma acc parallel loop
  for (int i = 0; i < 8; i++) util::add<int> ({argument}, i);
}}"""
    assert find_races("a.cc", text, Language.CXX, "acc") == racing


@pytest.mark.parametrize("family", LOOPS)
@pytest.mark.parametrize(
    ("bounds", "statement", "racing"),
    [
        ("2, n", "a(i) = a(i-1) + 1", "a"),
        ("2, n, 2", "a(i) = a(i-1) + 1", ""),
        ("n, 2, -1", "if (i .gt. 2) a(i) = a(i-2)", "a"),
        ("2, n", "if (mod(i, 2) == 0) cycle\na(i) = a(i-1)", ""),
        ("2, n", "if (mod(i, 2) == 0) then\nm(1,i) = 0\nelse\na(i) = a(i-1)\nend if", ""),
        ("2, 8", "m(:,i) = m(:,i-1)", "m"),
        ("1, 8", "do j = 2, 8\nm(j,i) = m(j-1,i)\nend do", ""),
        ("1, n", "a(mod(i, 4) + 1) = i", "a"),
        ("1, n", "a(repeats(i)) = a(repeats(i)) + i", "a"),
        ("1, n", "a(mirror(i)) = a(mirror(i)) + 1", ""),
        ("1, n", "a(data(i)) = a(data(i)) + 1", "a"),
        ("1, n", "call add(a(1), i)", "a"),
        ("1, n", "call add(a(i), i)", ""),
        ("1, n", "call put(a, 1, i)", "a"),
        ("1, n", "call put(a, v=1, at=i)", ""),
        ("1, n", "call count(i)", "total"),
    ],
)
def test_dependences_in_fortran(family, bounds, statement, racing):
    text = f"""{PROCEDURES}
subroutine f(data)
use counters
integer, parameter :: n = 64
integer a(n), m(8,8), repeats(n), mirror(n), data(n), i, j
do i = 1, n
  repeats(i) = mod(i, 4) + 1
  mirror(i) = n + 1 - i
end do
!${LOOPS[family].replace("for", "do")}
do i = {bounds}
{statement}
end do
end
"""
    assert find_races("a.f90", text, Language.FORTRAN, family) == racing
