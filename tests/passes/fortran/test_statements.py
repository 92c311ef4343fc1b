from reducer.passes.fortran.loops import keep_one_iteration, lower_bounds
from reducer.passes.fortran.statements import delete_dead, delete_statements, return_early, unwrap
from tests.passes.fortran.support import results


def test_no_deletion_leaves_a_variable_unset():
    assert set(results(delete_statements, "i = 1; j = i | print *, j | end")) == {
        "end",
        "i = 1 | end",
        "i = 1; j = i | end",
    }


def test_a_function_keeps_setting_its_result():
    assert results(delete_statements, "function k() | k = 1 | print *, 2 | end") == [
        "function k() | k = 1 | end"
    ]


def test_a_loop_and_its_directives_are_one_statement():
    program = "!$acc parallel loop | do i = 1, 2 | end do | !$acc end parallel loop | stop | end"
    found = results(delete_statements, program, runs=False)
    assert found == ["end", "stop | end", program.replace("stop | ", "")]


def test_dead_code_goes_at_once_but_what_a_loop_carries_stays():
    program = "i = 0 | k = 5 | do n = 1, 3 | j = i | i = n | if (j > 0) k = 1 | end do | print *, j | end"
    assert results(delete_dead, program) == [
        "i = 0 | do n = 1, 3 | j = i | i = n | end do | print *, j | end"
    ]


def test_each_intermediate_value_is_returned_with_only_what_leads_to_it():
    assert results(return_early, "function k(n) | i = n + 1 | j = -n | k = i * j | end") == [
        "function k(n) | i = n + 1 | k = i | end",
        "function k(n) | j = -n | k = j | end",
    ]


def test_branches_blocks_and_loops_unwrap():
    assert results(unwrap, "if (a > 0) then | i = 1 | else | i = 2 | end if | end") == [
        "i = 1 | end",
        "i = 2 | end",
    ]
    assert "if (a > 0) i = 1 | end" in results(unwrap, "if (a > 0) then | i = 1 | end if | end")
    assert results(unwrap, "block | integer j | j = 1 | end block | end") == ["integer j | j = 1 | end"]
    assert results(unwrap, "do 10 i = 3, n | j = i | 10 continue | end") == ["i = 3 | j = i | end"]


def test_a_check_does_not_unwrap_to_its_stop_nor_a_loop_round_its_exit():
    assert not results(unwrap, "if (i /= 1) stop 1 | do i = 1, 2 | exit | end do | end")


LOOPS = (
    "integer a(0:{0}) | !$acc parallel num_gangs(2) copyout(a) | !$acc loop gang private(t) | "
    "do i = 0, {0} | "
    "t = i | a(i) = t | end do | !$acc end parallel | do j = 0, {0} | print *, a(j) | end do | end"
)


def test_one_iteration_is_kept_of_all_loops_alike_and_the_host_sets_its_number():
    assert results(keep_one_iteration, LOOPS.format(3))[1] == (
        "integer a(0:3) | i = 2 | !$acc parallel copyout(a) private(t) | t = i | a(i) = t | "
        "!$acc end parallel | j = 2 | print *, a(j) | end"
    )


def test_a_combined_construct_gains_an_end_when_its_loop_goes():
    program = "integer a(1) | !$acc parallel loop gang | do i = 1, 1 | a(i) = 1 | end do | end"
    expected = "integer a(1) | i = 1 | !$acc parallel | a(i) = 1 | !$acc end parallel | end"
    assert results(keep_one_iteration, program) == [expected]


def test_long_loops_end_earlier_together():
    assert LOOPS.format(31).replace("(0:31)", "(0:63)") in results(lower_bounds, LOOPS.format(63))
