"""Fortran: program units, names and types."""
