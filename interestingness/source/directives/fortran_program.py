"""The Fortran passes still import these from here."""

from interestingness.source.fortran.usage import (
    DECLARATIONS,
    child_of,
    declared_name,
    header_of,
    parameters_of,
)

__all__ = ["DECLARATIONS", "child_of", "declared_name", "header_of", "parameters_of"]
