from tests.passes.c.support import check


def test_a_typedef_is_spelt_out_in_the_fewest_words():
    check(
        "inline_typedefs", "typedef unsigned int u32; u32 a, b = (u32) -1;", "unsigned a, b = (unsigned) -1;"
    )


def test_a_type_gets_shorter_step_by_step():
    check("shorten_types", "unsigned long long int a;", "unsigned long a;", "long a;", "int a;")


def test_casts_to_int_go_with_unsigned():
    check("shorten_types", "int f (unsigned a) { return (int) a < 0; }", "int f (int a) { return a < 0; }")
