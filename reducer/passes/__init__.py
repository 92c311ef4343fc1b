"""Passes list edits; they test nothing."""
