"""What the C and C++ passes know about a text: its tree, names, types and effects."""
