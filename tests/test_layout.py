"""Rules that hold for all the source."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def find(pattern, *packages):
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    return [str(path.relative_to(ROOT)) for path in paths if re.search(pattern, path.read_text(), re.M)]


def test_interestingness_never_imports_reducer():
    assert find(r"^\s*(?:from|import) reducer\b", "interestingness") == []


def test_no_pattern_has_a_possessive_group():
    """Debian 12's Python 3.11.2 matches those wrongly.  An atomic group round the repetition is the same."""
    assert find(r"(?<!\\)\)[*+?]\+", "interestingness", "reducer") == []
