"""From a file to a case."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case, Language
from interestingness.core.errors import UserError
from interestingness.inputs.probes import Harness
from interestingness.inputs.reading import Reading, find_named_language, read_test
from interestingness.ptx.launch import LINE, parse_launch, with_launch
from interestingness.ptx.parser import blank_comments
from interestingness.ptx.syntax import join_image, split_image

LARGEST_INPUT = 32 << 20
_NO_HARNESS = Harness()

SUFFIXES = {
    **dict.fromkeys((".c", ".i"), Language.C),
    **dict.fromkeys((".cc", ".cp", ".cxx", ".cpp", ".c++", ".ii"), Language.CXX),
    **dict.fromkeys((".f", ".for", ".ftn", ".fpp", ".f90", ".f95", ".f03", ".f08"), Language.FORTRAN),
    **dict.fromkeys((".ptx", ".s"), Language.PTX),
}
_VERSION = re.compile(r"^[ \t]*\.version[ \t]+\d", re.M)
_DEBUG_RULE = re.compile(r"^---\n", re.M)
"""What `GOMP_DEBUG=1` prints before and after a module.  A paste may begin or end anywhere near."""
_PROSE = re.compile(r"//[^\n\0]*|/\*.*?(?:\*/|\Z)|^[ \t]*\.file\b[^\n\0]*", re.M | re.S)


def find_language(name: str) -> Language | None:
    suffix = Path(name).suffix
    return Language.CXX if suffix == ".C" else SUFFIXES.get(suffix.lower())


def load(path: Path, flags: Sequence[str] = (), launch: str | None = None) -> Case:
    return read(path, flags, launch).case


def read(
    path: Path, flags: Sequence[str] = (), launch: str | None = None, harness: Harness = _NO_HARNESS
) -> Reading:
    """`flags` follow the test's own; `launch` takes the place of its launch line."""
    content = _read_text(path)
    language = harness.language or find_language(path.name) or find_named_language(flags)
    if language is None and _VERSION.search(content):
        language = Language.PTX
    if "\0" in content and not (language is Language.PTX and _VERSION.search(content.partition("\0")[0])):
        raise UserError(f"{path} is a binary file, or text in UTF-16; give source or PTX in UTF-8 or ASCII")
    if language is None:
        raise UserError(f"{path}: cannot tell the language; the known suffixes are {' '.join(SUFFIXES)}")
    folder = path.absolute().parent
    if language is Language.PTX:
        if flags:
            raise UserError(f"{path} is PTX, which takes no compiler flags")
        return Reading(Case(path.name, _clean_ptx(path, content, launch), language, folder=str(folder)))
    if launch is not None:
        raise UserError(f"--launch is for PTX, and {path} is source")
    return read_test(Case(path.name, content, language, tuple(flags), str(folder)), path, harness)


def _read_text(path: Path) -> str:
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder; `reduce-nvptx batch` takes those")
        if path.stat().st_size > LARGEST_INPUT:
            raise UserError(f"{path} is larger than the limit of {LARGEST_INPUT >> 20} MiB")
        if not path.is_file():
            raise UserError(f"{path} is not a plain file")
        content = text.read(path)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if not content.strip():
        raise UserError(f"{path} is empty")
    return content if content.endswith(("\n", "\0")) else content + "\n"


def _clean_ptx(path: Path, content: str, launch: str | None) -> str:
    """Cut the modules out of libgomp's debugging output, and spell out the launch line's files."""
    line = LINE.search(content)
    if cuts := [at for rule in _DEBUG_RULE.finditer(blank_comments(content)) for at in rule.span()]:
        pieces = (content[start:end] for start, end in pairwise([0, *cuts, len(content)]))
        modules = list(filter(_VERSION.search, pieces))
        content = modules[0] if len(modules) == 1 else join_image(modules)
    if not content.isascii():
        # NVIDIA's compiler refuses other characters even in comments and file names.
        content = _PROSE.sub(lambda found: found[0].encode("ascii", "replace").decode(), content)
    if not split_image(content) or not _VERSION.search(content):
        raise UserError(f"{path} is not PTX: it has no .version line")
    if launch is not None:
        return with_launch(content, parse_launch(launch.strip().removeprefix("// launch:"), Path.cwd()))
    return with_launch(content, parse_launch(line[1], path.absolute().parent)) if line else content
