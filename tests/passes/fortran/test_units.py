from reducer.passes.fortran.arguments import drop_arguments
from reducer.passes.fortran.inlining import inline_calls
from reducer.passes.fortran.units import delete_units, dissolve_modules, keep_one_procedure
from tests.passes.fortran.support import results


def test_a_procedure_goes_with_its_calls_and_declarations():
    program = (
        "external s | integer f, k | k = 2 | k = k + f(1) | call s | print *, f(k) | end | "
        "subroutine s | end | integer function f(i) | f = i | end"
    )
    assert "integer k | k = 2 | print *, 1 | end" in results(delete_units, program)


def test_a_module_goes_with_its_use_and_a_last_procedure_with_its_contains():
    found = results(delete_units, "module m | contains | subroutine s | end | end | use m | call s | end")
    assert found == ["module m | end | use m | end", "end"]


def test_a_procedure_that_sets_a_variable_stays():
    assert not results(delete_units, "call s(k) | print *, k | end | subroutine s(i) | i = 1 | end")


def test_one_procedure_is_kept_in_one_step():
    calls = " | ".join(f"call s{k}" for k in range(5))
    bodies = " | ".join(f"subroutine s{k} | end" for k in range(5))
    expected = [f"call s{k} | end | subroutine s{k} | end" for k in range(5)]
    assert results(keep_one_procedure, f"{calls} | end | {bodies}") == expected


def test_a_module_becomes_part_of_the_main_program():
    program = (
        "module m | integer k | contains | subroutine s | k = 1 | end | end | program p | use m | "
        "call s | end"
    )
    expected = "program p | integer k | call s | contains | subroutine s | k = 1 | end | end"
    assert results(dissolve_modules, program) == [expected]


def test_arguments_go_from_the_procedure_and_from_each_call():
    program = "call s(7, j=2) | end | subroutine s(i, j) | integer i, j | print *, i | end"
    assert results(drop_arguments, program) == [
        "call s(7) | end | subroutine s(i) | integer i | print *, i | end",
        "call s(j=2) | end | subroutine s(j) | integer j | print *, 7 | end",
    ]


def test_an_inlined_function_gets_private_variables_of_its_own():
    program = (
        "integer a(4), t, f | t = 1 | !$acc parallel loop | do i = 1, 4 | a(i) = f(i, t + 1) | end do | "
        "end | "
        "integer function f(x, y) | !$acc routine | integer, value :: x, y | integer t | t = x * y | "
        "f = -t | end"
    )
    assert results(inline_calls, program) == [
        "integer a(4), t | integer :: y | integer :: b | integer c | t = 1 | "
        "!$acc parallel loop private(y, b, c) | "
        "do i = 1, 4 | y = t + 1 | b = i * y | c = -b | a(i) = c | end do | end"
    ]
