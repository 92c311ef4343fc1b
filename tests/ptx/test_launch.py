import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interestingness.core.errors import UserError
from interestingness.ptx import launch as launch_module
from interestingness.ptx.launch import Argument, Launch, check_launch, find_launch, parse_launch, with_launch
from interestingness.ptx.parser import parse
from interestingness.ptx.syntax import TYPE_SIZES

PIECES = "u32 f16 bf16 f64 s8 b128 pred [] [2] [0] = = { } ( ) , , 1 -1 0x1ff 1e99 nan -inf 0f7FC00001 @ \0"
soup = st.lists(st.sampled_from(PIECES.split(" ")), max_size=8).map(" ".join)


@st.composite
def arguments(draw):
    kind = draw(st.sampled_from(sorted(TYPE_SIZES.keys() - {"pred"})))
    size = TYPE_SIZES[kind] * draw(st.integers(1, 3))
    return Argument(kind, draw(st.binary(min_size=size, max_size=size)), draw(st.booleans()))


def test_every_form_of_argument(folder):
    (folder / "in.bin").write_bytes(b"abc")
    launch = parse_launch(
        "k<<<(2, 3), 64, 16>>>(u16[3] = {1, 0x80,}, f32[2] = 1, u8[] = @in.bin, s8 = -1)", folder
    )
    assert (launch.grid, launch.block, launch.shared) == ((2, 3, 1), (64, 1, 1), 16)
    assert [each.data for each in launch.arguments] == [
        b"\1\0\x80\0\0\0",
        b"\0\0\x80\x3f" * 2,
        b"abc",
        b"\xff",
    ]


@settings(max_examples=200)
@given(st.lists(arguments(), max_size=3))
def test_a_launch_reads_back_to_the_same_bits(given_arguments):
    launch = Launch("k", (1, 2, 1), (32, 1, 1), 0, tuple(given_arguments))
    assert find_launch(with_launch("// launch: old\r\n.version 8.0\r\n", launch)) == launch


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k(1)", "must look like"),
        ("k<<<1, 2048>>>()", "at most 1024 threads"),
        ("k<<<0, 1>>>()", "not a whole number"),
        ("k<<<1, 1>>>(u8 = 256)", "does not fit"),
        ("k<<<1, 1>>>(u32[1] = {1, 2})", "is given 2 values"),
        ("k<<<1, 1>>>(u32[999999999] = 0)", "at most 256 MiB"),
        ("k<<<1, 1>>>(u8[] = @missing.bin)", "missing.bin"),
    ],
)
def test_errors_say_what_is_wrong(text, message):
    with pytest.raises(UserError, match=message):
        parse_launch(text)


def test_the_buffers_are_limited_together(monkeypatch):
    monkeypatch.setattr(launch_module, "LARGEST_BUFFER", 8)
    with pytest.raises(UserError, match="together"):
        parse_launch("k<<<1, 1>>>(u64[1] = 0, u64[1] = 0, u64[1] = 0)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("j<<<1, 1>>>()", "no kernel j"),
        ("k<<<1, 1>>>()", "takes 1 arguments"),
        ("k<<<1, 1>>>(u32 = 1)", "8 bytes"),
    ],
)
def test_a_launch_must_fit_its_kernel(text, message):
    with pytest.raises(UserError, match=message):
        check_launch(parse_launch(text), list(parse(".entry k(.param .u64 p) {}").functions))


@settings(max_examples=300)
@given(st.text() | soup.map("k<<<1, 1>>>({})".format) | soup.map("k<<<{}>>>()".format))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(UserError):
        launch = parse_launch(text)
        assert parse_launch(str(launch)) == launch


@pytest.mark.parametrize("piece", [") ", " ", "(", "<<<", "u32 = ", "9"])
def test_long_repeats_end(piece):
    with pytest.raises(UserError):
        find_launch("// launch: k<<<1, 1>>>(u32 = " + piece * 200_000 + ")")
