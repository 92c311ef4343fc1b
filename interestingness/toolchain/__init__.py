"""Source to PTX, and to a guarded run on the host."""
