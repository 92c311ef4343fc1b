import contextlib
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.core.errors import UserError
from interestingness.dejagnu import tcl
from interestingness.inputs.library import find_tclsh


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r'scan "a\\(b\[0\]" 2 {x {y} \} z}', ["scan", r"a\(b[0]", "2", r"x {y} \} z"]),
        (r'"\n\t\x41\101\u00e9\q"  a\ b', ["\n\tAAéq", "a b"]),
        ('"" {}', ["", ""]),
        ('-DX="1" [exec rm] $HOME', ['-DX="1"', "[exec", "rm]", "$HOME"]),
    ],
)
def test_words(text, expected):
    assert tcl.words(text) == expected


@pytest.mark.parametrize("text", ['"open', "{open {x}", 'a "b\\"'])
def test_an_unclosed_word_is_refused(text):
    with pytest.raises(UserError, match="never closed"):
        tcl.words(text)


@given(st.lists(st.text() | st.text('\\"{}[]$*/ \n\0a1')))
def test_quoted_words_read_back_and_suit_a_comment(items):
    line = tcl.join(tuple(items))
    assert tcl.words(line) == items
    assert tcl.words(f"{{{line}}}") == [line]
    assert len(line.splitlines()) <= 1
    assert "*/" not in line
    assert "/*" not in line


@given(st.text(r"\^$.|?*+()[]{}ab" + "\n"))
def test_escaped_text_matches_just_itself(text):
    assert tcl.search(f"^{tcl.escape(text)}$", text)
    assert not tcl.search(f"^{tcl.escape(text)}$", text + "\n")


TEXT = "add.u32 %r1, a[3];\n  _5 = x_1(D) * 2;\n{ call\tFOO }\b\\\nadd_done a-b]\n"
LISTED = r"""
    add.*done (?n)add.*done ^add (?n)^add \]$ (?n)\]$ (?w)^add.*$ (?p)^add.* \madd\M \yadd\y d\Yd
    [[:<:]]add[[:>:]] [[:digit:]]+ [^[:alnum:][:space:]] []] [^]]+ (?n)[^]]+ [a\-b] [-a] [a-] [[]
    \b \B { {\s } d{2} d{1,} (?i)foo ***=a[3] ***:a\[ \x25r \u0025 \011 \cI (d)\1 a(?=dd) a(?!dd)
    _\d+\s= [\d\s]+ (?n)\D+ .*done .*nothing .* x* \Aadd .\Z a.*?; (?q)x_1(D) [[.-.]] (a|x_)[d1] [&&~~]
"""
PATTERNS = [
    *LISTED.split(),
    "(?x) add \\. # the operation\n u32",
    *["(", "[a", "a**", "\\", r"\k", "(?P<x>a)", "(?<=a)d", "[[:nothing:]]", "[z-a]"],
]


@pytest.mark.skipif(not find_tclsh(), reason="needs tclsh, which DejaGnu brings")
def test_regular_expressions_count_as_in_real_tcl():
    script = "".join(
        f"if [catch {{regexp -all -- {tcl.quote(pattern)} {tcl.quote(TEXT)}}} n] {{set n error}}; puts $n\n"
        for pattern in PATTERNS
    )
    real = subprocess.run(
        [find_tclsh()], input=script, capture_output=True, text=True, check=True
    ).stdout.split()

    def count(pattern):
        try:
            return str(len(list(tcl.matches(pattern, TEXT))))
        except UserError:
            return "error"

    assert {pattern: count(pattern) for pattern in PATTERNS} == dict(zip(PATTERNS, real, strict=True))


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'\\[]{}()?*+|^$.:-=",0 1aximM#\n', "[:alpha:]", "(?n)", "(?x)", "{9999999999}"])
    )
)
@pytest.mark.filterwarnings("error")
def test_any_text_gives_an_answer_or_a_clear_error(pieces):
    text = "".join(pieces)
    with contextlib.suppress(UserError):
        assert tcl.words(tcl.join(tuple(tcl.words(text)))) == tcl.words(text)
    with contextlib.suppress(UserError):
        assert tcl.search(text, "a1 x") in (True, False)
