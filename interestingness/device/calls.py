"""Which calls of the CUDA driver the installed programs look up.

libgomp ignores a driver that lacks any call on its list, and each release adds some.  So the stand-in
exports every name that those programs hold, also where we do not answer the call.
"""

import os
import re
import shutil
from functools import cache
from pathlib import Path

from interestingness.core.questions import locate

_PLUGIN = "libgomp-plugin-nvptx.so.1"
_CALL = re.compile(rb"(cu[A-Z]\w{1,40}?)(?:_v2)?\0")


@cache
def list_wanted_calls(library_path: str) -> frozenset[str]:
    """Of `nvptx-none-run`, and of libgomp's plug-in: the system's, and any on this `LD_LIBRARY_PATH`."""
    files = [
        shutil.which("nvptx-none-run"),
        locate(("cc",), f"-print-file-name={_PLUGIN}"),
        *(Path(folder, _PLUGIN) for folder in library_path.split(":") if folder),
    ]
    contents = [Path(file).read_bytes() for file in files if file and os.access(file, os.R_OK)]
    return frozenset(name.decode() for content in contents for name in _CALL.findall(content))
