from tests.passes.c.support import CXX, check


def test_a_template_becomes_its_instance():
    check(
        "specialise_templates",
        "template <typename T, int N> T f (T a) { return a << N; } int main () { return f<long, 3> (1); }",
        "long f (long a) { return a << 3; } int main () { return f (1); }",
        language=CXX,
    )


def test_a_class_that_is_only_a_namespace_is_dissolved():
    check(
        "dissolve_scopes",
        "struct S { static int f () { return 1; } }; int main () { return S::f (); }",
        "static int f () { return 1; } int main () { return f (); }",
        language=CXX,
    )


def test_a_class_with_objects_stays():
    check("dissolve_scopes", "struct S { int x; }; S a;", language=CXX)
