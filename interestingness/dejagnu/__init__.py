"""DejaGnu's directives, selectors and logs."""
