import pytest

from interestingness.judging.comparison import WRONG_STATUS, WRONG_VALUES
from reducer.passes.fortran.observed import drop_what_never_ran, extract_slices, feed_values_in
from tests.passes.fortran.support import fortran, gfortran, needs_gfortran, observe, results

pytestmark = needs_gfortran

PROGRAM = (
    "integer a(2), r, t, f | real x | a = [5, 7] | !$acc parallel copyout(r) private(t, x) | t = a(2) * 3 | "
    "x = t / 2.0 | r = f(t) + int(x) | !$acc end parallel | print *, r, f(0) | end | "
    "pure integer function f(n) | !$acc routine | integer, intent(in) :: n | k = n - 1 | k = ishftc(k, 4) | "
    "f = max(k, -k) + n | end"
)


def test_slices_are_whole_programs_whose_inputs_the_host_sets():
    found = results(extract_slices, PROGRAM, observe=observe, symptom=WRONG_STATUS)
    assert (
        "integer a | real b | a = 7 | !$acc parallel copyout(b) | b = (a * 3) / 2.0 | !$acc end parallel | "
        "if (b /= 10.5) stop 1 | end"
    ) in found
    assert "ishftc(a - 1, 4)" in found[-1]
    assert gfortran(fortran(found[-1].removesuffix("end") + "print *, 'passed' | end")).strip() == "passed"


@pytest.mark.parametrize(
    ("symptom", "check"), [(WRONG_VALUES, "print '(g0)', b"), ("abort", "if (b /= 10.5) call abort")]
)
def test_a_slice_fails_as_the_input_does(symptom, check):
    found = results(extract_slices, PROGRAM, observe=observe, symptom=symptom)
    assert any(each.endswith(f"b = (a * 3) / 2.0 | !$acc end parallel | {check} | end") for each in found)


def test_the_start_of_a_region_gives_way_to_its_values():
    found = results(feed_values_in, PROGRAM, observe=observe)
    assert "t = 21 | x = 10.5 | !$acc parallel copyout(r) | r = f(t) + int(x) | !$acc end" in found[0]


def test_branches_that_never_ran_go_but_checks_stay():
    branch = "if (i > {0}) then | j = {0} | else | j = -{0} | end if"
    check = "if (j /= -3) then | stop 1 | end if | end"
    program = " | ".join(["i = 2", *map(branch.format, (1, 2, 3)), check])
    assert (
        results(drop_what_never_ran, program, observe=observe)[0]
        == f"i = 2 | j = 1 | j = -2 | j = -3 | {check}"
    )


@pytest.mark.parametrize("each", [extract_slices, feed_values_in, drop_what_never_ran])
def test_nothing_is_proposed_for_a_program_that_cannot_be_observed(each):
    assert not results(each, PROGRAM, symptom=WRONG_STATUS)
