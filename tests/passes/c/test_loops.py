from tests.passes.c.support import check, errors, results

SUM = "int main (void) { int i, s = 0; for (i = 0; i < 8; i++) { s += i; if (s) break; } return s; }"


def test_a_loop_becomes_its_first_turn():
    check("unwrap_loops", SUM, "int main (void) { int i, s = 0; i = 0; s += i; return s; }")


def test_an_offloaded_loop_stays_offloaded():
    check(
        "unwrap_loops",
        """int a[4]; int main (void) {
        #pragma omp target teams distribute map(from: a) num_teams(2)
        for (int i = 0; i < 4; i++) a[i] = 1;
        return a[0]; }""",
        """int a[4]; int main (void) {
        #pragma omp target map(from: a)
        { { int i = 0; a[i] = 1; } }
        return a[0]; }""",
    )


def test_a_collapsed_loop_keeps_its_form():
    text = """void g (int, int); void f (void) {
    #pragma omp for collapse(2)
    for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) g (i, j); }"""
    for name in ("unwrap_loops", "hoist_operands", "make_constants", "delete_statements", "count_down"):
        assert not [message for each in results(name, text) if (message := errors(each))]


def test_a_count_is_halved():
    check("halve_loops", SUM, SUM.replace("8", "4"))


def test_a_plain_count_becomes_a_while_loop():
    check(
        "count_down",
        "void f (void) { for (int i = 0; i < 3; i++) f (); }",
        "void f (void) { int i = 3; while (i--) f (); }",
    )
