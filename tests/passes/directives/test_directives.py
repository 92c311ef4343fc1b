from interestingness.core.case import Case, Language
from reducer.engine.edit import Subject, apply
from reducer.passes.directives import PASSES
from reducer.passes.directives.bounds import shrink_bounds, shrink_dimensions
from reducer.passes.directives.dropping import (
    drop_clauses,
    drop_constructs,
    drop_items,
    drop_words,
    serialise,
)
from reducer.passes.directives.spelling import spell_as_lines
from tests.harness import shrink

LOOP = "for (i = 0; i < 64; i++) a[i] = i;"


def c(body, action="compile"):
    text = f"int a[64], b[64];\nvoid f (int *p) {{ int i, t;\n{body}\n}}\n"
    return Case("a.c", text, Language.C, ("-fopenmp" if " omp " in body else "-fopenacc",), action=action)


def fortran(text, name="a.f90"):
    return Case(name, text, Language.FORTRAN, ("-fopenacc",), action="compile")


def texts(each, case):
    return [apply(case.text, edit) for edit in each(Subject(case))]


def pragmas(each, case):
    return [
        [line[8:] for line in text.splitlines() if line.startswith("#pragma")] for text in texts(each, case)
    ]


def test_plain_source_gets_no_edit():
    assert not [text for each in PASSES for text in texts(each, c(LOOP))]


def test_a_construct_goes_with_its_end():
    case = fortran("!$acc data copy(x)\n!$acc serial\nx = 1\n!$acc end serial\n!$acc end data\nend\n")
    assert texts(drop_constructs, case) == [
        "x = 1\nend\n",
        "!$acc serial\nx = 1\n!$acc end serial\nend\n",
        "!$acc data copy(x)\nx = 1\n!$acc end data\nend\n",
    ]


def test_a_test_that_runs_keeps_a_region():
    case = c(f"#pragma acc parallel\n#pragma acc loop\n{LOOP}", action="run")
    assert pragmas(drop_constructs, case) == [["acc parallel"]]


def test_parts_of_a_combined_construct_go_with_their_clauses():
    case = c(f"#pragma omp target teams distribute parallel for num_teams(2) schedule(static) map(a)\n{LOOP}")
    assert pragmas(drop_words, case) == [
        ["omp target map(a)"],
        ["omp target parallel for schedule(static) map(a)"],
        ["omp target teams distribute num_teams(2) map(a)"],
    ]


def test_a_fortran_loop_construct_that_becomes_a_block_gains_an_end():
    case = fortran("!$acc serial loop gang copy(s)\ndo i = 1, 2\ns = i\nend do\nend\n")
    assert texts(drop_words, case) == [
        "!$acc serial copy(s)\ndo i = 1, 2\ns = i\nend do\n!$acc end serial\nend\n"
    ]


def test_serialising_keeps_the_result_of_a_reduction():
    case = c("#pragma acc parallel loop gang num_gangs(4) reduction(+:t)\nfor (i = 0; i < 9; i++) t += i;")
    assert pragmas(serialise, case) == [["acc parallel copy(t)"]]


def test_clauses_that_prevent_a_race_or_map_a_pointer_stay():
    case = c("#pragma acc parallel loop async private(t) copy(p[:9])\nfor (i = 0; i < 9; i++) p[i] = t = i;")
    assert pragmas(drop_clauses, case) == [["acc parallel loop private(t) copy(p[:9])"]]


def test_a_data_construct_keeps_a_data_clause():
    assert pragmas(drop_clauses, c("#pragma acc data copy(a) if(1)\n;")) == [["acc data copy(a)"]]


def test_a_clause_takes_its_continuation_line_along_in_fixed_form():
    case = fortran("C$ACC SERIAL\nC$ACC& ASYNC\nC$ACC END SERIAL\n      END\n", "a.f")
    assert texts(drop_clauses, case) == ["C$ACC SERIAL\nC$ACC END SERIAL\n      END\n"]


def test_items_modifiers_and_arguments():
    assert pragmas(
        drop_items, c(f"#pragma acc kernels loop gang(static:1) copyin(readonly: t, b[:2])\n{LOOP}")
    ) == [
        ["acc kernels loop gang copyin(readonly: t, b[:2])"],
        ["acc kernels loop gang(static:1) copyin(readonly: b[:2])"],
        ["acc kernels loop gang(static:1) copyin(readonly: t)"],
        ["acc kernels loop gang(static:1) copyin(t, b[:2])"],
    ]


def test_dimensions_shrink_but_a_vector_stays_a_warp():
    assert pragmas(shrink_dimensions, c("#pragma acc parallel num_gangs(16) vector_length(128)\n;")) == [
        ["acc parallel num_gangs(1) vector_length(128)"],
        ["acc parallel num_gangs(2) vector_length(128)"],
        ["acc parallel num_gangs(16) vector_length(32)"],
    ]


def test_bounds_shrink_with_arrays_and_sections_but_other_numbers_stay():
    case = c("#pragma acc parallel loop copy(a[0:64])\nfor (i = 0; i <= 63; i++) a[i] = 64;")
    expected = c("#pragma acc parallel loop copy(a[0:8])\nfor (i = 0; i <= 7; i++) a[i] = 64;")
    assert expected.text.replace("[64]", "[8]") in texts(shrink_bounds, case)


def test_together_they_leave_what_the_bug_needs():
    case = c(
        f"#pragma acc data copy(b)\n#pragma acc parallel num_gangs(8) copy(a, b)\n"
        f"#pragma acc loop gang(static:1) vector\n{LOOP}"
    )
    best, _ = shrink(case, (PASSES,), lambda each: "parallel" in each.text and "static" in each.text)
    expected = c(f"#pragma acc parallel\n#pragma acc loop gang(static:1)\n{LOOP}")
    assert best.text == expected.text.replace("64", "1")


def test_a_pragma_operator_is_edited_like_a_line():
    case = c(f'_Pragma ("acc parallel loop gang copy(a)") {LOOP}')
    assert c(f'_Pragma ("acc parallel loop copy(a)") {LOOP}').text in texts(drop_clauses, case)
    assert texts(drop_constructs, case) == [c(f" {LOOP}").text]
    assert texts(spell_as_lines, case) == [c(f"#pragma acc parallel loop gang copy(a)\n {LOOP}").text]


def test_a_clause_goes_from_the_macro_that_holds_it():
    body = '#define EACH _Pragma ("acc parallel loop%s")\nEACH ' + LOOP
    assert texts(drop_clauses, c(body % " gang")) == [c(body % "").text]
