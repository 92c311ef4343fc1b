"""Passes that use the values seen in a run on the host."""
