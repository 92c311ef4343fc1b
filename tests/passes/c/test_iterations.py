from tests.passes.c.support import check


def test_each_later_turn_is_offered():
    check(
        "pick_iterations",
        "int main (void) { int i, s = 0; for (i = 0; i < 3; i++) s += i; return s; }",
        *(f"int main (void) {{ int i, s = 0; i = {turn}; s += i; return s; }}" for turn in (1, 2)),
    )
