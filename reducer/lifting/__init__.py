"""Lifting: turning the PTX of a whole program into one kernel that runs without the host or libraries."""

from reducer.lifting.variants import kernels

__all__ = ["kernels"]
