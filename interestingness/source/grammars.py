"""The tree-sitter parsers, each loaded when first needed."""

import functools
import importlib

import tree_sitter

from interestingness.core.case import Language

_PACKAGES = {
    Language.C: "tree_sitter_c",
    Language.CXX: "tree_sitter_cpp",
    Language.FORTRAN: "tree_sitter_fortran",
}


def parse_bytes(data: bytes, language: Language) -> tree_sitter.Node:
    """A parser is not safe to share between threads, and is cheap to make."""
    return tree_sitter.Parser(_load(language)).parse(data).root_node


@functools.cache
def _load(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(importlib.import_module(_PACKAGES[language]).language())
