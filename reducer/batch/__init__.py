"""Many failures in one run."""
