"""From a source case to PTX files that stand alone."""

from reducer.lifting.variants import kernels

__all__ = ["kernels"]
