import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.ptx.dataflow import unset_reads
from interestingness.ptx.parser import PtxSyntaxError, blank_comments, parse, parse_instruction, parse_operand
from interestingness.ptx.syntax import Address, Group, Label, Name, Offset, Opaque, join_image, split_image
from tests.conftest import EXAMPLES
from tests.passes.ptx.support import SAMPLES

FILES = sorted([*EXAMPLES.glob("*/*.ptx"), *SAMPLES.glob("*.ptx")])
PIECES = """.entry .func .visible .section .reg .param .b32 .v2 .align .pragma .loc .branchtargets
    k %r %r1 <4> ( ) { } [ ] ; , : | @ ! + - " // /* */ = 0 0x1 0f3F800000 1.5e3
    bra brx ret call st.param ld mov.b32 _"""
soup = st.lists(st.sampled_from([*PIECES.split(), "\n", "\\", "\0", "é"]), max_size=30).map(" ".join)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_instructions_are_written_back_as_they_were_read(path):
    module = parse(path.read_text())
    instructions = [instruction for _, instruction in module.instructions()]
    assert instructions
    assert all(parse_instruction(str(each)) == each for each in set(instructions))


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("!%p1", Name("%p1", "!")),
        ("%tid.x", Name("%tid.x")),
        ("[ %rd1 + -8 ]", Address("%rd1", -8)),
        ("[16]", Address(None, 16)),
        ("stack$0+131072", Offset("stack$0", 131072)),
        ("%r1|%p1", Group("|", (Name("%r1"), Name("%p1")))),
        ("{ %r1 }", Group("{", (Name("%r1"),))),
        ("[%rd1, {%r2}]", Opaque("[%rd1, {%r2}]", ("%rd1", "%r2"))),
    ],
)
def test_operands(text, operand):
    assert parse_operand(text) == operand


@pytest.mark.parametrize(
    ("text", "value"), [("010", 8), ("-0x10U", -16), ("0b11", 3), ("-0f00000001", 0x80000001)]
)
def test_numbers(text, value):
    assert parse_operand(text).value == value


def test_a_double_colon_is_no_label():
    (function,) = parse(".entry k() { a: ld.shared::cta.u32 %r, [x]; }").functions
    label, load = (statement.node for statement in function.body)
    assert (label, load.suffixes) == (Label("a"), ("shared::cta", "u32"))


def test_comments_are_blanked_but_not_in_strings():
    assert blank_comments('.file 1 "a//b" /* c */ // d') == '.file 1 "a//b"' + " " * 13


def test_images_split_and_join():
    assert split_image(join_image(["a", "b"]) + "\n") == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nmov.u32 %r, 1;", "line 3 of the PTX: 'mov.u32' stands outside any function"),
        (".entry k() {\nret;", "line 1 of the PTX: this function lacks its closing brace"),
        (".entry k() {\n.reg %r;}", "line 2 of the PTX: cannot read the declaration"),
        (".entry k() " + "{" * 5000, "nested more than 200 deep"),
    ],
)
def test_errors_name_their_line(text, message):
    with pytest.raises(PtxSyntaxError, match=message):
        parse(text)


def read_all(text):
    with contextlib.suppress(PtxSyntaxError):
        module = parse(text)
        assert module.text == text
        assert all(str(instruction).endswith(";") for _, instruction in module.instructions())
        assert all(":" in name for name in unset_reads(module))


@settings(max_examples=300)
@given(st.text() | soup | soup.map(lambda body: f".func f() {{ .reg .b32 %r<4>; {body}; }} .entry k() {{}}"))
def test_any_text_is_read_or_refused(text):
    read_all(text)


@pytest.mark.parametrize(
    "start", ["", '"', ".entry k(", ".entry k() { mov.b32 a, ", ".entry k() { mov.b32 a, [b+0x"]
)
@pytest.mark.parametrize(
    "piece", ['\\"', ".section a;", ".section {;", '.entry "";', "/*", "(", " ", "[", "f", ".weak "]
)
def test_long_repeats_end(start, piece):
    """A search that started anew at each piece would not end within the suite's life."""
    read_all(start + piece * 100_000 + "];}" * start.endswith("x"))
