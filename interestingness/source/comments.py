"""Comments in C and C++."""

import re

_COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.S)


def strip_comments(source: str) -> str:
    """C or C++ with each comment blanked, so that all else keeps its place."""
    return _COMMENT_OR_STRING.sub(lambda m: m[1] or re.sub(r"[^\n]", " ", m[0]), source)
