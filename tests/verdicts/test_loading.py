"""Files as people save them give the case of the clean file."""

import pytest

from interestingness.core.case import Language
from interestingness.inputs.loading import load
from interestingness.ptx.launch import find_launch
from interestingness.ptx.syntax import split_image
from tests.commands.running import KERNEL, NEGATION

SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("name", "content"), [("t.c", NEGATION), ("k.ptx", KERNEL)], ids=["c", "ptx"])
def test_the_same_case(folder, save, name, content):
    (folder / name).write_text(content)
    clean = load(folder / name)
    (folder / name).write_bytes(save(content.encode()))
    assert load(folder / name) == clean


@pytest.mark.parametrize(
    ("name", "language"),
    [("T.F90", Language.FORTRAN), ("t.C", Language.CXX), ("t.ii", Language.CXX), ("t.i", Language.C)],
)
def test_suffixes(folder, name, language):
    (folder / name).write_text("\n\nx\n")
    assert load(folder / name).language is language


def test_modules_are_cut_out_of_libgomps_debugging_output(folder):
    module = KERNEL.partition("\n")[2]
    (folder / "log.txt").write_text(f"GOACC_parallel_keyed\nLoading:\n---\n{module}\n---\n" * 2 + "Linking\n")
    assert [each.strip() for each in split_image(load(folder / "log.txt").text)] == [module.strip()] * 2


def test_a_launch_lines_file_is_spelt_out(folder):
    (folder / "in put.bin").write_bytes(b"\1\2\3")
    (folder / "k.ptx").write_text(KERNEL.replace("u32[] = {32768, 5}", "u8[] = @in put.bin"))
    assert find_launch(load(folder / "k.ptx").text).arguments[0].data == b"\1\2\3"


@pytest.mark.parametrize("before", ["", "---\n", "GOMP_NVPTX_JIT: <Not defined>\nLoading:\n---\n"])
@pytest.mark.parametrize("after", ["", "---\n", "---\nLinking\nLink complete: 0.000000ms\n"])
def test_a_paste_may_begin_and_end_anywhere_near_its_module(folder, before, after):
    module = KERNEL.partition("\n")[2] + "/*\n---\n*/\n"
    (folder / "paste.txt").write_text(before + module + after)
    assert load(folder / "paste.txt").text == module


def test_comments_and_file_names_in_ptx_become_ascii(folder):
    (folder / "k.ptx").write_bytes(KERNEL.encode() + b'// Ren\xe9\n.file 1 "\xc3\xa9.cu"\n')
    assert load(folder / "k.ptx").text.endswith('}\n// Ren?\n.file 1 "?.cu"\n')
