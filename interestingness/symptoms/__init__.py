"""One file for each kind of failure."""
