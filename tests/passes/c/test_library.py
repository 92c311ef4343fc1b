from tests.passes.c.support import CXX, check


def test_a_prototype_gives_way_to_the_builtin():
    check(
        "use_builtins",
        "extern void abort (void); int main (void) { abort (); }",
        "int main (void) { __builtin_abort (); }",
    )


def test_standard_headers_give_way_to_builtins():
    check(
        "replace_includes",
        "#include <cassert>\n#include <cstdint>\n#include <cstdio>\n"
        'std::uint64_t a;\nint main () { assert (a < 1); std::puts (""); }',
        'unsigned long a; int main () { if (!(a < 1)) __builtin_abort (); __builtin_puts (""); }',
        language=CXX,
    )


def test_headers_stay_for_what_has_no_builtin():
    check("replace_includes", "#include <stdio.h>\nFILE *a;")


def test_headers_are_tried_one_by_one():
    check(
        "delete_includes",
        "#include <stdio.h>\n#include <math.h>\n",
        "#include <math.h>",
        "#include <stdio.h>",
    )
