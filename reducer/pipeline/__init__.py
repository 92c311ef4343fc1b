"""One reduction from start to end, and the folder that it writes."""
