from interestingness.core.case import Case, Language
from reducer.engine.edit import Subject, apply
from reducer.passes.tokens import delete_tokens


def results(text):
    edits = delete_tokens(Subject(Case("t.c", text, Language.C)))
    return {" ".join(apply(text, edit).split()) for edit in edits}


def test_what_is_left_parses():
    assert results("int a = -b + 1;") >= {"int a = b + 1;", "int a = - 1;", "int a = -b ;"}
    assert "int a = -b + 1" not in results("int a = -b + 1;")


def test_directives_and_literals_stay_whole():
    left = results('void f () {\n#pragma omp target map(a)\ng ("x y", 1); }')
    assert left
    assert all("#pragma omp target map(a)" in text and text.count('"') % 2 == 0 for text in left)
