from tests.passes.c.support import check, check_first


def test_attributes_go_or_become_one():
    check(
        "delete_attributes",
        "void __attribute__ ((noinline, noclone)) f (void) { }",
        "void f (void) { }",
        *(f"void __attribute__ (({word})) f (void) {{ }}" for word in ("noipa", "noinline", "noclone")),
    )


def test_each_qualifier_goes_everywhere():
    check("delete_qualifiers", "static const int a, *const b;", "const int a, *const b;", "static int a, *b;")


def test_a_static_loses_its_initialiser_or_its_last_elements():
    check("delete_initialisers", "int a[2] = { 1, 2 };", "int a[2];", "int a[2] = { 1 };")


def test_a_field_goes_from_initialisers_too():
    check_first(
        "delete_fields",
        "struct S { int x, y; } a[1] = { { 1, 2 } }; int f (void) { return a[0].y; }",
        "struct S { int y; } a[1] = { { 2 } }; int f (void) { return a[0].y; }",
    )


def test_a_structure_is_defined_where_it_is_first_used():
    check("fold_records", "struct S { int x; }; struct S a, b;", "struct S { int x; } a, b;")
