import pytest

from interestingness.core.case import Case, Language
from interestingness.inputs.loading import load
from interestingness.source.c.excerpt import excerpt
from interestingness.source.directives.guards import complaints
from tests.conftest import EXAMPLES

READONLY = "a write to a, which is readonly"
LOOP = "\nfor (i = 0; i < 8; i++)"


def in_c(body, before="", language=Language.C):
    text = f"int a[8], b[8];\n{before}\nvoid f (int *p, int n) {{\nint i, j, s, t;\n{body}\n}}\n"
    return complaints(Case("a.c", text, language, ("-fopenmp" if " omp " in body else "-fopenacc",)))


def in_fortran(body, after=""):
    text = f"integer a(8), b(8), i, j, s, t\n{body}\nend\n{after}"
    return complaints(Case("a.f90", text, Language.FORTRAN, ("-fopenmp" if "$omp" in body else "-fopenacc",)))


@pytest.mark.parametrize("name", ["acc.c", "acc.f90", "mix.cc", "omp.c"])
def test_the_examples_draw_no_complaint(name):
    assert not complaints(load(EXAMPLES / "offload" / name))


@pytest.mark.parametrize(
    ("statement", "before", "expected"),
    [
        ("a[0] = 1;", "", {READONLY}),
        ("a[1]++;", "", {READONLY}),
        ("int *q = &a[2], *r = q; *(r + 1) = 0;", "", {READONLY}),
        ("g (a);", "void h (int *y) { y[0] = 1; } void g (int *x) { h (x + 1); }", {READONLY}),
        ("g ();", "void h (void) { a[0] = 1; } void g (void) { h (); }", {READONLY}),
        ("__builtin_memset (a, 0, 4);", "", {READONLY}),
        ("b[0] = a[0]; g (a); b[1] = a[0];", "void g (int *);", set()),
        ("g (a, a[0]);", "void g (int *x, int v) { v = x[0]; x++; g (x, v); }", set()),
        ("int *q = a; q = q + 1; b[0] = *q;", "", set()),
        ("g ();", "void g (void) { int a[2]; a[0] = 1; }", set()),
    ],
)
def test_writes_to_readonly_data_in_c(statement, before, expected):
    assert in_c(f"#pragma acc parallel copyin(readonly: a[0:8])\n{{ {statement} }}", before) == expected


def test_a_reference_parameter_can_write():
    body = "#pragma acc serial copyin(readonly: a)\ng (a[0]);"
    assert in_c(body, "void g (int &x) { x = 1; }", Language.CXX) == {READONLY}
    assert not in_c(body, "void g (int x) { x = 1; }", Language.CXX)


def test_readonly_binds_the_device_and_not_the_host():
    data = "#pragma acc data copyin(readonly: a)\n{\n%s\na[0] = 1;\n}"
    assert not in_c(data % "")
    assert in_c(data % "#pragma acc serial") == {READONLY}


def test_a_readonly_cache_lasts_for_its_loop():
    cache = "#pragma acc cache(readonly: a[i:1])"
    body = f"#pragma acc parallel loop{LOOP} {{\n{cache}\n%s[i] = a[i]; }}\na[0] = 1;"
    assert in_c(body % "a") == {READONLY}
    assert not in_c(body % "b")


@pytest.mark.parametrize(("callee", "expected"), [("x(1) = 1", {READONLY}), ("k = x(1)", set())])
def test_writes_to_readonly_data_in_fortran(callee, expected):
    body = "!$ACC PARALLEL COPYIN(READONLY: A)\nCALL G(A)\n!$ACC END PARALLEL"
    assert in_fortran(body, f"subroutine g(x)\ninteger x(8)\n{callee}\nend\n") == expected


@pytest.mark.parametrize(
    ("body", "racing"),
    [
        (f"#pragma acc parallel loop{LOOP} s += i;", "s"),
        (f"#pragma acc parallel loop reduction(+:s){LOOP} s += i;", ""),
        (f"#pragma acc parallel loop seq{LOOP} s += i;", ""),
        (f"#pragma acc kernels loop{LOOP} s += i;", ""),
        (f"#pragma acc kernels loop independent{LOOP} s += i;", "s"),
        (f"#pragma acc parallel loop{LOOP} a[n] = i;", "a"),
        (f"#pragma acc parallel loop{LOOP} {{ int k = 7 - i; a[k] = i; }}", ""),
        (f"#pragma acc parallel loop{LOOP}\n#pragma acc atomic\na[0] += i;", ""),
        (f"#pragma acc parallel loop gang{LOOP} {{ t = i; a[i] = t; }}", ""),
        (f"#pragma acc parallel loop gang copy(t){LOOP} {{ t = i; a[i] = t; }}", "t"),
        (f"#pragma acc parallel loop{LOOP}\n#pragma acc loop\nfor (j = 0; j < 8; j++) a[j] = i;", "a"),
        (f"#pragma acc parallel loop collapse(2){LOOP} for (j = 0; j < 8; j++) a[i] = j;", "a"),
        (f"#pragma acc parallel num_gangs(2){LOOP} a[i]++;", "a"),
        (f"#pragma acc parallel num_gangs(2)\n#pragma acc loop vector{LOOP} a[i]++;", "a"),
        (f"#pragma acc parallel{LOOP} a[i]++;", ""),
        (f"#pragma omp target teams distribute parallel for{LOOP} {{ t = i; a[i] = t; }}", "t"),
        (f"#pragma omp target parallel private(t)\n#pragma omp for{LOOP} {{ t = i; a[i] = t; }}", ""),
        (f"#pragma omp target teams\n#pragma omp parallel for{LOOP} a[i]++;", "a"),
        ("#pragma omp target parallel\na[0]++;", "a"),
        ("#pragma omp target parallel\nif (omp_get_thread_num () == 0) a[0]++;", ""),
        ("#pragma omp target parallel default(firstprivate)\na[0]++;", ""),
        (f"#pragma acc parallel loop{LOOP} if (n && i == 3) a[0] = i;", ""),
        (f"#pragma acc parallel loop{LOOP} if (n == 3) a[0] = i;", "a"),
        (f"#pragma omp for{LOOP} a[0] = i;", ""),
        ("#pragma omp target parallel\na[omp_get_thread_num ()]++;", ""),
        ("#pragma omp target parallel\n#pragma omp single\na[0]++;", ""),
    ],
)
def test_races_in_c(body, racing):
    assert in_c(body) == {f"a race on {name}" for name in racing}


@pytest.mark.parametrize(
    ("clauses", "statement", "racing"),
    [
        ("", "a(i) = b(1)", ""),
        ("", "a = i", "a"),
        ("", "t = i; a(i) = t", "t"),
        ("private(t)", "t = i; a(i) = t", ""),
        ("", "do j = 1, 2; a(i) = j; end do", ""),
        ("", "call g(t)", "t"),
        ("", "call g(a(i))", ""),
    ],
)
def test_races_in_fortran(clauses, statement, racing):
    body = f"!$acc parallel loop {clauses}\ndo i = 1, 8\n{statement}\nend do"
    assert in_fortran(body, "subroutine g(k)\nk = 1\nend\n") == {f"a race on {name}" for name in racing}


@pytest.mark.parametrize(
    ("directives", "is_mapped"),
    [
        ("#pragma acc serial", False),
        ("#pragma acc serial copy(p)", False),
        ("#pragma omp target", False),
        ("#pragma acc serial copy(p[0:n])", True),
        ("#pragma acc serial deviceptr(p)", True),
        ("#pragma omp target data map(p[:n])\n#pragma omp target", True),
        ("#pragma acc enter data copyin(p[:n])\n#pragma acc serial", True),
        ("acc_copyin (p, 4);\n#pragma acc serial", True),
        ("p = a;\n#pragma acc serial copy(a)", True),
    ],
)
def test_what_a_pointer_points_to_has_to_be_mapped(directives, is_mapped):
    expected = set() if is_mapped else {"a use of what p points to, which is not mapped"}
    assert in_c(f"{directives}\np[0] = 1;") == expected


@pytest.mark.parametrize(
    ("body", "is_unset"),
    [
        ("#pragma acc serial create(a)\nb[0] = a[0];", True),
        ("#pragma acc serial copyout(a)\na[0] = a[0] + 1;", True),
        ("#pragma omp target map(from: a)\na[0]++;", True),
        ("#pragma acc serial private(a)\nb[0] = a[0];", True),
        ("#pragma acc serial copyout(a)\n;\nb[0] = a[0];", True),
        ("#pragma acc serial copyout(a)\n{ a[0] = 1; a[0]++; }", False),
        ("#pragma acc serial create(zero: a)\nb[0] = a[0];", False),
        ("#pragma acc data copyin(a)\n#pragma acc serial create(a)\nb[0] = a[0];", False),
    ],
)
def test_data_that_is_only_allocated_has_to_be_set_first(body, is_unset):
    assert in_c(body) == ({"a read of a before the region sets it"} if is_unset else set())


def test_a_scalar_result_has_to_be_copied_back():
    body = "!$acc parallel %s\ns = 1\n!$acc end parallel\nif (s /= 1) stop 1"
    assert in_fortran(body % "") == {"a read of s, which only the region's own copy sets"}
    assert not in_fortran(body % "copyout(s)")


def test_directives_of_the_other_model_are_comments():
    text = "int a;\nvoid f (void) {\n#pragma omp parallel\na++;\n}"
    assert not complaints(Case("a.c", text, Language.C, ("-fopenacc",)))


@pytest.mark.parametrize(
    ("definitions", "directive"),
    [
        ("", '_Pragma ("acc parallel loop%s")'),
        ('#define EACH _Pragma ("acc parallel loop%s")', "EACH"),
        ('#if A\n#define EACH _Pragma ("acc parallel loop%s")\n#else\n#define EACH\n#endif', "EACH"),
        ("#define PRAGMA(x) _Pragma (#x)", "PRAGMA (acc parallel loop%s)"),
    ],
)
def test_the_pragma_operator_is_read_like_a_line(definitions, directive):
    for clause, expected in ("", {"a race on s"}), (" reduction(+:s)", set()):
        body = directive.replace("%s", clause) + " for (i = 0; i < 8; i++) s += i;"
        assert in_c(body, definitions.replace("%s", clause)) == expected


def test_a_macro_that_is_not_used_holds_no_directive():
    assert not in_c(f'#define EACH _Pragma ("acc parallel loop"){LOOP} s += i;')


def test_only_what_the_directives_depend_on_is_parsed():
    text = """namespace std { void set (int *p) { } }
typedef int *row;
int total, table[2] = { 1, 2 }, unused;
int pure (int x) { return table[x]; }
void set (row p) { *p = 1; }
void count (void) { total++; }
void relay (void) { count (); }
void prepare (int *p) { }
void f (int *p) { prepare (p); HERE; set (p); relay (); pure (0); }
"""
    kept = excerpt(text, [text.index("HERE")])
    assert len(kept) == len(text)
    assert [word for word in ("std", "return", "void prepare") if word in kept] == []
    assert all(word in kept for word in ("typedef", "*p = 1", "total++", "count ();", "HERE"))
