from tests.passes.c.support import check


def test_an_array_becomes_its_first_element_in_clauses_too():
    check(
        "make_scalars",
        "int a[2] = { 5, 6 };\nint main (void) { int i = 1;\n"
        "#pragma acc parallel copy(a[0:2])\na[i]++;\nreturn a[0]; }",
        "int a = 5;\nint main (void) {\n#pragma acc parallel copy(a)\na++;\nreturn a; }",
    )


def test_an_array_that_is_used_whole_stays():
    check("make_scalars", "int a[2], *p = a;")
