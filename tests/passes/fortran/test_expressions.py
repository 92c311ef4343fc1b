from reducer.passes.fortran.expressions import to_constants, to_operands
from tests.passes.fortran.support import results


def test_operands_take_the_place_of_expressions_of_their_type():
    found = results(to_operands, "i = merge(j, 1, j < k) * (m - n) | end")
    assert {
        "i = j | end",
        "i = m - n | end",
        "i = j * (m - n) | end",
        "i = merge(j, 1, j < k) * n | end",
    } < set(found)
    assert not [each for each in found if each == "i = j < k | end" or "1, j)" in each]


def test_kinds_stay_where_an_intrinsic_needs_them():
    found = results(to_operands, "integer(8) m | m = iand(m, int(i, 8)) | end")
    assert "integer(8) m | m = iand(m, i) | end" not in found
    assert "integer(8) m | m = i | end" in found


def test_constants_have_the_type_of_what_they_replace():
    assert results(to_constants, "real(8) x | if (i > j) print *, x * x | end") == [
        "real(8) x | if (.true.) print *, x * x | end",
        "real(8) x | if (i > j) print *, 1.0_8 | end",
    ]


def test_the_copies_of_an_expression_in_a_statement_change_together():
    found = results(to_operands, "integer a, b | b = merge(a * a, b, a*a > b) | end")
    assert "integer a, b | b = merge(a, b, a > b) | end" in found


def test_targets_and_golden_values_are_left_alone():
    assert not results(to_constants, "integer a(2) | a(i) = j | if (j /= 12345) stop 1 | end")
