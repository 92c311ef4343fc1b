"""Fortran reserves no word, and the grammar parses a variable named like a keyword in a way of its own."""

import pytest

from reducer.passes.fortran import SCHEDULE
from reducer.passes.fortran.tidy import rename
from tests.passes.fortran.support import fortran, results

PROGRAM = (
    "program p | implicit none | integer :: NAME, r | NAME = 2 | r = NAME + 1 | call s(NAME) | print *, r"
    " | contains | subroutine s(NAME) | integer :: NAME | r = r * NAME | end subroutine | end program"
)


@pytest.mark.parametrize("keyword", ["device", "value", "data"])
def test_a_keyword_is_a_name_like_any_other(keyword):
    usual, odd = (PROGRAM.replace("NAME", name) for name in ("dummy", keyword))
    assert rename(fortran(odd)) == rename(fortran(usual))
    for each in (each for stage in SCHEDULE for each in stage):
        found = {text.replace(keyword, "dummy") for text in results(each, odd)}
        assert found == set(results(each, usual)), each.__name__
