"""Whether a source still leans on files that will not travel with it."""

import os
import re
from dataclasses import replace

from interestingness.core.case import Case, Language

_INCLUDE = re.compile(r"""^[ \t]*\#?[ \t]*include[ \t]*["'<]([^"'>\n]+)""", re.I | re.M)
_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros")


def has_local_includes(case: Case) -> bool:
    """Whether it may include a file that is neither the system's nor among its extra sources."""
    if case.language is Language.PTX:
        return False
    travelling = dict(case.extra_sources)
    included = {name for source in (case.text, *travelling.values()) for name in _INCLUDE.findall(source)}
    included -= travelling.keys()
    return (
        any(flag.startswith(_OPTIONS if included else ("-include", "-imacros")) for flag in case.flags)
        or any(map(os.path.isabs, included))
        or bool(case.folder and any(os.path.exists(os.path.join(case.folder, name)) for name in included))
    )


def without_include_flags(case: Case) -> Case:
    pairs = zip(("", *case.flags), case.flags, strict=False)
    flags = (flag for before, flag in pairs if not flag.startswith(_OPTIONS) and before not in _OPTIONS)
    return replace(case, flags=tuple(flags))
