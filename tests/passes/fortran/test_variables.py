from reducer.passes.fortran.declarations import (
    drop_attributes,
    drop_specifications,
    drop_unused,
    inline_constants,
    join_declarations,
)
from reducer.passes.fortran.variables import (
    arrays_to_scalars,
    delete_variables,
    merge_variables,
    substitute_forward,
)
from tests.passes.fortran.support import results


def test_unused_variables_go_from_declarations_and_directives():
    program = (
        "integer a(2), b | !$acc data copy(a) | !$acc serial copy(a, b) | b = 1 | !$acc end serial | "
        "!$acc end data | end"
    )
    assert results(drop_unused, program) == [
        "integer b | !$acc serial copy(b) | b = 1 | !$acc end serial | end"
    ]


def test_constants_are_inlined_in_directives_too():
    program = "integer, parameter :: n = 2 * 4 | integer a(n) | !$acc update host(a(1:n)) | end"
    assert results(inline_constants, program) == ["integer a(8) | !$acc update host(a(1:8)) | end"]


def test_only_specifications_that_are_not_in_use_go():
    program = "use openacc | use omp_lib | type t | end type | type(t) x | call acc_wait_all | end"
    assert results(drop_specifications, program) == [program.replace("use omp_lib | ", "")]


def test_attributes_kinds_and_implied_declarations_go():
    assert results(drop_attributes, "integer(8), volatile :: a | integer i | end") == [
        "integer(8) :: a | integer i | end",
        "integer, volatile :: a | integer i | end",
        "integer(8), volatile :: a | end",
    ]


def test_declarations_of_one_type_join():
    assert results(join_declarations, "integer a | real b | integer :: c | end") == [
        "real b | integer :: a, c | end"
    ]


def test_a_value_moves_to_its_use_unless_an_operand_changes_first():
    assert results(substitute_forward, "integer t | t = i + 1 | print *, 2 * t | end") == [
        "print *, 2 * (i + 1) | end"
    ]
    assert not results(substitute_forward, "integer t | t = i + 1 | read *, i | print *, t | end")


def test_a_variable_goes_with_what_sets_it():
    assert results(delete_variables, "integer t | t = n | print *, t + n | end") == ["print *, 1 + n | end"]


def test_a_variable_takes_over_only_from_one_that_is_done():
    program = "integer a, b | a = 1 | b = -a | print *, b%s | end"
    assert results(merge_variables, program % "") == ["integer a | a = 1 | a = -a | print *, a | end"]
    assert not results(merge_variables, program % ", a")


def test_an_array_becomes_a_scalar_that_is_copied_back():
    program = "integer a(4) | !$acc serial | a(i) = 1 | !$acc end serial | print *, a(i) | end"
    expected = "integer a | !$acc serial copy(a) | a = 1 | !$acc end serial | print *, a | end"
    assert results(arrays_to_scalars, program) == [expected]


def test_an_array_that_a_parallel_loop_writes_stays():
    assert not results(
        arrays_to_scalars, "integer a(4) | !$acc parallel loop | do i = 1, 4 | a(i) = 1 | end do | end"
    )


def test_a_value_moves_although_its_variable_is_used_again_afresh():
    program = "read *, i | if (i > 0) then | i = -i | j = i | end if | %sprint *, i, j | end"
    moved = "read *, i | if (i > 0) then | j = -i | end if | i = n | print *, i, j | end"
    assert moved in results(substitute_forward, program % "i = n | ")
    assert not results(substitute_forward, program % "")
