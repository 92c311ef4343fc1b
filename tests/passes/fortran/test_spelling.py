from dataclasses import replace

import pytest

from reducer.passes.fortran import SCHEDULE, layout
from reducer.passes.fortran.includes import expand_includes
from reducer.passes.fortran.spelling import delete_lines, drop_optional_words, normalise
from reducer.passes.fortran.tidy import TIDY
from tests.harness import shrink
from tests.passes.fortran.support import fortran, gfortran, needs_gfortran, results

FIXED = """\
C     A comment.
      PROGRAM MAIN
      INTEGER TOTAL, VALUES(8),
     &        I
      TOTAL = 0
C$ACC PARALLEL LOOP REDUCTION(+:TOTAL)
C$ACC& COPYOUT(VALUES)
      DO 10 I = 1, 8
         VALUES(I) = ISHFT(I,
     1      2)
         TOTAL = TOTAL + I
 10   CONTINUE
      IF (TOTAL .NE. 36) STOP 1
      END"""


def tidy(case):
    for each in TIDY:
        case = case.with_text(each(case))
    return case


def test_normalising_leaves_one_statement_to_a_line():
    assert results(normalise, "! a | i = 1 + & ! b |  & 2; print *, 'c ; ! d' | end") == [
        "i = 1 + 2 | print *, 'c ; ! d' | end"
    ]


def test_optional_words_go():
    program = "integer :: i | if (i .ne. (j)) i = (i + 1) | end program"
    assert results(drop_optional_words, program)[0] == "integer i | if (i /= j) i = i + 1 | end"


def test_lines_go_where_the_grammar_fails():
    assert "end" in results(delete_lines, "this ) is no Fortran | end")
    assert not results(delete_lines, "i = 1 | end")


@needs_gfortran
@pytest.mark.parametrize("name", ["a.f", "a.f90"])
def test_long_lines_and_strings_are_continued(name):
    case, words = fortran("", name), "a b " * 50 + "c"
    text = layout.lay_out(case, f"10 k = {' + '.join(['1'] * 80)}\nprint *, k, '{words}'\nend")
    assert gfortran(case.with_text(text)).split(maxsplit=1) == ["80", words + "\n"]


@needs_gfortran
def test_fixed_form_in_upper_case_reduces_and_every_candidate_compiles():
    def is_interesting(case):
        gfortran(case, "-fsyntax-only", "-fopenacc")
        return "ISHFT(I" in case.text and "PARALLEL" in case.text

    best, _ = shrink(fortran(FIXED, "a.f"), SCHEDULE, is_interesting)
    assert tidy(best).text == (
        "      integer a, b\n      b = 1\n!$acc parallel copyout(a)\n      a = ishft(b, 2)\n"
        "!$acc end parallel\n      end\n"
    )


def test_tidy_text_is_as_a_person_would_type_it():
    program = (
        "MODULE Steps | CONTAINS | INTEGER FUNCTION step7 (v3) | INTEGER::v3 | step7=-v3*2+1 | END | "
        "END | USE steps | "
        "REAL big(2) | DO idx=1,2 | IF(idx>1)THEN | big (idx)=step7( idx )-1.0E-3 | ELSE | "
        "PRINT *,'Big=',big | ENDIF | ENDDO | END"
    )
    assert tidy(fortran(program)).text == (
        "module m\ncontains\n  integer function f(a)\n    integer :: a\n    f = -a * 2 + 1\n  end\nend\n\n"
        "use m\nreal b(2)\ndo i = 1, 2\n  if (i > 1) then\n    b(i) = f(i) - 1.0e-3\n  else\n"
        "    print *, 'Big=', b\n  end if\nend do\nend\n"
    )


def test_the_users_includes_are_expanded_and_the_compilers_are_not(folder):
    (folder / "inc").mkdir()
    (folder / "a.h").write_text("include 'b.h'\n")
    (folder / "inc" / "b.h").write_text("integer i\n")
    case = fortran('INCLUDE "a.h" | include "openacc_lib.h" | end', folder=str(folder))
    assert expand_includes(replace(case, flags=("-I", "inc"))) == 'integer i\ninclude "openacc_lib.h"\nend\n'
