"""Rules that hold for all the source."""

import ast
import configparser
import functools
import graphlib
import re
from pathlib import Path

from interestingness.judging.kinds import Kind

ROOT = Path(__file__).parent.parent


def find(pattern, *packages):
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    return [str(path.relative_to(ROOT)) for path in paths if re.search(pattern, path.read_text(), re.M)]


LAYERS = [
    *(f"interestingness.{name}" for name in ("core", "source", "ptx", "dejagnu", "compilers", "device")),
    *(f"interestingness.{name}" for name in ("interpreter", "judging", "inputs")),
    *(f"reducer.{name}" for name in ("options", "result", "client", "engine", "passes", "lifting", "report")),
    *(f"reducer.{name}" for name in ("pipeline", "batch", "cli", "__main__")),
]


@functools.cache
def list_imports():
    """Each of our modules, with those of ours that it imports: inside functions and for typing too."""
    paths = [path for top in ("interestingness", "reducer") for path in (ROOT / top).rglob("*.py")]
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in paths
    }
    imports = {module: set() for module in modules}
    for module, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imports[module] |= {alias.name for alias in node.names} & modules.keys()
            elif isinstance(node, ast.ImportFrom) and node.module in modules:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                imports[module] |= {name if name in modules else node.module for name in names}
    return imports


def test_each_layer_imports_only_those_below_it():
    def rank(module):
        return LAYERS.index(".".join(module.split(".")[:2])) if "." in module else -1

    edges = [(module, other) for module, others in list_imports().items() for other in others]
    assert [(module, other) for module, other in edges if rank(other) > rank(module)] == []


def test_no_modules_import_each_other_in_a_circle():
    imports = list_imports()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) >= len(imports)


def test_only_the_compilers_know_gcc():
    assert find(r"\bcompilers\.gcc\b", "reducer") == []
    assert [
        path for path in find(r"\bcompilers\.gcc\b", "interestingness") if "/compilers/" not in path
    ] == []


def test_only_its_own_file_names_a_kind_of_failure():
    for kind in set(Kind) - {Kind.NONE}:
        own = f"interestingness/judging/symptoms/{kind.name.lower()}.py"
        assert find(rf"\bKind\.{kind.name}\b", "interestingness", "reducer") == [own]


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
    """conda's lacks these; `interestingness.core.linux` has them."""
    assert find(r"\b(?:os|signal)\.(?:memfd_|pidfd_|copy_file_range)", "interestingness", "reducer") == []
