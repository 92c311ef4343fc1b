"""Rules that hold for all the source."""

import configparser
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


def test_every_data_file_is_installed():
    """An editable install finds them all, so no other test would notice."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    patterns = setup["options.package_data"]["*"].split(", ")
    tops = ROOT / "interestingness", ROOT / "reducer"
    packages = [path.parent for top in tops for path in top.rglob("__init__.py")]
    installed = {path for package in packages for each in ("*.py", *patterns) for path in package.glob(each)}
    present = {path for top in tops for path in top.rglob("[!.]*[!~]") if path.is_file()}
    assert {path for path in present - installed if path.suffix != ".pyc"} == set()


def test_nothing_needs_a_python_built_against_a_new_c_library():
    """conda's lacks these; `interestingness.linux` has them."""
    assert find(r"\b(?:os|signal)\.(?:memfd_|pidfd_|copy_file_range)", "interestingness", "reducer") == []
