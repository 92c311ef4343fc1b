import pytest

from interestingness.core.case import Case, Language
from interestingness.dejagnu import bounds
from interestingness.dejagnu.promises import find_promises, may_promise


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("int *__restrict p;", {"restrict"}),
        ("int *__restrict__ p;", {"restrict"}),
        ("const int *p;", {"const"}),
        ("const int *q; int *p;", set()),
        ("__attribute__ ((pure)) int g (int);", {"pure"}),
        ("int g (int) __attribute__ ((__const__, leaf));", {"const", "leaf"}),
        ("int __attribute__ ((pure)) g (int x) { return x; }", {"pure"}),
        ('int *p, pure; char *g = "const";', set()),
    ],
)
@pytest.mark.parametrize("language", [Language.C, Language.CXX])
def test_a_promise_in_c_counts_where_its_name_is_used(declaration, expected, language):
    case = Case("a.c", f"{declaration}\nint f (void) {{\n  return g (*p);\n}}\n", language)
    assert find_promises(case, [(3, 10)]) == expected


def test_a_promise_in_fortran_is_an_attribute_and_not_a_name():
    text = "subroutine f(a, b)\ninteger, intent( in ) :: a\ninteger b, value\nvalue = b\nb = a\nend\n"
    case = Case("a.f90", text, Language.FORTRAN)
    assert find_promises(case, [(4, 1)]) == set()
    assert find_promises(case, [(5, 1)]) == {"intent(in)"}
    assert not may_promise(case.with_text(text.replace(", intent( in )", "")))


@pytest.mark.parametrize(("element", "is_outside"), [("a[3]", False), ("a[0x4]", True), ("(a)[-1]", True)])
def test_constant_subscripts_are_held_to_the_extent(element, is_outside):
    case = Case("a.c", f"int a[4];\nint f (void) {{ return {element}; }}\n", Language.C)
    assert bool(bounds.complaints(case)) == is_outside
