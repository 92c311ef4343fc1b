"""GCC: offloading, stand-alone, or for the host alone."""
