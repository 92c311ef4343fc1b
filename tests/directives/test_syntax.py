import pytest
from hypothesis import given
from hypothesis import strategies as st

from interestingness.core.case import Case, Language
from interestingness.source.c.program import Program
from interestingness.source.directives import forms, guards, syntax
from interestingness.source.directives.constructs import constructs_of


def fortran(text, name="a.f90", flags=("-fopenacc",)):
    return Case(name, text, Language.FORTRAN, flags)


def c(text, language=Language.C):
    return Case("a.c", text, language, ("-fopenacc",))


def outline(case):
    return [
        (directive.name, [(c.name, c.modifiers, [item.text for item in c.items]) for c in directive.clauses])
        for directive in syntax.parse(case)
    ]


@pytest.mark.parametrize(
    "case",
    [
        c("#pragma acc parallel loop gang(static:1) copyin(readonly: a, b)\n"),
        c(" # pragma acc parallel /* x */ loop \\\n gang (static:1), copyin (readonly : a, \\\r\n b) // y\n"),
        fortran("!$acc parallel loop gang(static:1) copyin(readonly: a, b) ! seq\n"),
        fortran(
            "  !$ACC PARALLEL & ! x\n! y\n  !$ACC& LOOP GANG(STATIC:1) &\n!$acc COPYIN(READONLY: A, B)\n"
        ),
        fortran("C$ACC PARALLELLOOP GANG(STATIC:1)\nC x\n*$ACC& COPYIN(READONLY: A,\n!$ACC1 B)\n", "a.F"),
        fortran("!$ACC PARALLEL LOOP GANG(STATIC:1) COPYIN(READONLY: A, B)".ljust(72) + "SEQ00010\n", "a.f"),
    ],
)
def test_every_spelling_of_a_directive_reads_the_same(case):
    clauses = [("gang", (), ["static:1"]), ("copyin", ("readonly",), ["a", "b"])]
    assert outline(case) == [(("parallel", "loop"), clauses)]
    (directive,) = syntax.parse(case)
    assert [case.text[item.start : item.end].lower() for item in directive.clauses[1].items] == ["a", "b"]
    assert case.text[directive.end - 1] == ")"


def test_colons_of_sections_and_scopes_part_no_modifiers():
    case = c("#pragma omp target map(always, to: a[0:n], s.p[:N::m]) map(b[1:2]) linear(i: 2) novel(x)\n")
    assert outline(case)[0][1] == [
        ("map", ("always", "to"), ["a[0:n]", "s.p[:N::m]"]),
        ("map", (), ["b[1:2]"]),
        ("linear", (), ["i"]),
        ("novel", (), ["x"]),
    ]


def test_a_directive_may_take_a_list_itself():
    (directive,) = syntax.parse(c("#pragma acc cache (readonly: a[0:4])\n"))
    assert directive.name == ("cache",)
    assert directive.clauses[0].is_argument and directive.clauses[0].modifiers == ("readonly",)


def test_comments_and_strings_hold_no_directives():
    assert not syntax.parse(c('/*\n#pragma acc loop\n*/ char *s = "\\\n#pragma omp for";'))
    assert not syntax.parse(fortran("! !$acc loop\nprint *, '!$acc loop'\nend\n"))


def test_split_words_and_strings_are_joined():
    case = fortran("pri&\n  &nt *, 'a ! &\n &b' ! c\n")
    assert forms.joined_lines(case) == ["print *, 'a ! b' "]


@pytest.mark.parametrize(("flag", "lines"), [("-fopenmp", ["x = 1"]), ("-fopenacc", [])])
def test_conditional_lines_are_code_only_for_openmp(flag, lines):
    assert [line.strip() for line in forms.joined_lines(fortran("!$ x = 1\n", flags=(flag,)))] == lines


def test_an_end_directive_closes_its_own_construct():
    case = fortran(
        "!$acc data copy(a)\n!$acc parallel loop\ndo i = 1, 2\nend do\n"
        "!$acc parallel loop\ndo j = 1, 2\nend do\n!$acc endparallel loop\n!$acc wait\n!$acc end data\nend\n"
    )
    data, first, second, wait = constructs_of(case)
    assert case.text[data.end :] == "\nend\n"
    assert first.closing is None and case.text[slice(*first.body)].strip() == "do i = 1, 2\nend do"
    assert second.closing.name == ("end", "parallel", "loop")
    assert wait.is_standalone


def test_a_pragma_governs_the_next_statement():
    case = c("void f (void) {\n#pragma acc parallel\n#pragma acc loop\nfor (;;) g ();\nh ();\n}")
    assert [case.text[construct.end :] for construct in constructs_of(case)] == ["\nh ();\n}"] * 2


PIECES = ["!$acc ", "c$omp ", "#pragma acc ", "parallel ", "loop ", "end ", "copyout", "do i=1,2", "a=b", "İ"]


@given(st.lists(st.sampled_from([*PIECES, *"\n\n&(),:'\"\\ \t!"])), st.sampled_from(["a.c", "a.f", "a.f90"]))
def test_any_text_parses_and_keeps_its_positions(pieces, name):
    text = "".join(pieces)
    case = c(text) if name == "a.c" else fortran(text, name)
    assert len(syntax.code_of(case)) == len(text)
    assert all(0 <= each.start < each.end <= len(text) for each in syntax.parse(case))
    assert isinstance(guards.complaints(case), frozenset)


def test_a_pragma_operator_belongs_to_its_statement_in_the_tree():
    text = 'void f (int n) { _Pragma ("acc wait") _Pragma ("acc loop gang(n)") for (;;) ; }'
    program = Program(text, Language.C, runs=False)
    (loop,) = program.nodes("for_statement")
    assert [program[pragma] for pragma in loop.pragmas] == ['_Pragma ("acc loop gang(n)")']
    assert [len(symbol.uses) for symbol in program.symbols if symbol.name == "n"] == [1]
