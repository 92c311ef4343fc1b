"""Which compiler builds a case.  This is the one way in to the compilers' own packages."""

from interestingness.compilers.compiler import Compiler
from interestingness.compilers.gcc import find
from interestingness.core.case import Case


def find_compiler(case: Case, cc: str | None = None) -> Compiler:
    """Raises `UserError`, saying what to install or pass, where nothing can build the case."""
    return find.find_toolchain(case, cc)


def list_compilers(case: Case) -> list[Compiler]:
    """Each different compiler on PATH that can build the case, the default first."""
    return [*find.installed_toolchains(case)]
