"""Expands `include` lines, so that a result stands alone.  This grows the text, so it is no pass."""

import re
from pathlib import Path

from interestingness.core import text
from interestingness.core.case import Case

_INCLUDE = re.compile(r"""^[ \t]*(?:#[ \t]*)?include[ \t]*(['"])(.+?)\1[ \t\r]*(?:!.*)?$""", re.I | re.M)
_DEEPEST = 20


def expand_includes(case: Case) -> str:
    """Files that lie beside the input or in a `-I` folder; the compiler's own, like openacc_lib.h, stay."""
    flags = " ".join(case.flags).replace("-I ", "-I").split() if "-I" in case.flags else case.flags
    folders = [Path(case.folder), *(Path(case.folder, flag[2:]) for flag in flags if flag.startswith("-I"))]

    def expand(source: str, depth: int) -> str:
        def contents(line: re.Match[str]) -> str:
            path = next((folder / line[2] for folder in folders if (folder / line[2]).is_file()), None)
            return expand(text.read(path), depth + 1).rstrip("\n") if path and depth < _DEEPEST else line[0]

        return _INCLUDE.sub(contents, source)

    return expand(case.text, 0)
