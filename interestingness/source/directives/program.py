"""The Fortran passes still import these from here."""

from interestingness.source.usage import Effect, Shape

__all__ = ["Effect", "Shape"]
