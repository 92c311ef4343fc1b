from tests.passes.c.support import check


def test_a_region_of_one_function_becomes_one_directive():
    check(
        "name_targets",
        "#pragma omp declare target\nvoid f (void) { }\n#pragma omp end declare target\n",
        "void f (void) { }\n#pragma omp declare target (f)\n",
    )
