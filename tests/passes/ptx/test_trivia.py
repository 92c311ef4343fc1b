from reducer.passes.ptx.trivia import delete_comments, delete_debugging, delete_hints
from tests.passes.ptx.support import HEADER, results, sample


def test_debugging_information_goes_at_once():
    text = results(delete_debugging, sample("calls-debug.ptx"))[0]
    assert not any(word in text for word in (".loc\t", ".file", ".section", "debug"))


def test_the_launch_line_stays():
    text = results(delete_comments, sample("gcc.ptx"))[0]
    assert text.count("//") == 1
    assert text.startswith("// launch:")


def test_an_image_keeps_its_marks():
    marks = '// BEGIN GLOBAL VAR DEF: x\n//:VAR_MAP "x"\n'
    assert results(delete_comments, f"{HEADER}// #APP\n{marks}\0")[0] == f"{HEADER}{marks}\0"


def test_attributes_go():
    assert ".maxntid" not in results(delete_hints, sample("calls-lineinfo.ptx"))[0]
