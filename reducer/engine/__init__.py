"""The search: ordering, parallelism, cache and checkpoints."""
