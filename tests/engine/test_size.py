from interestingness.core.case import Case, Language
from reducer.engine.size import size


def test_instructions_count_after_labels_guards_and_line_information():
    body = ".reg .b32 %r;\n.loc 1 2 3\nmov.u32 %r, 0; // add;\n$L: @!%p bra $L;\n{ ret; }"
    assert size(Case("k.ptx", f".entry k() {{ {body} }}", Language.PTX)) == 3


def test_directives_count_as_tokens_and_comments_do_not():
    assert size(Case("t.f90", "!$acc parallel\nx = 1 ! one\n", Language.FORTRAN)) == 7
    assert size(Case("t.c", 'x <<= f ("a // b"); /* c */', Language.C)) == 7
