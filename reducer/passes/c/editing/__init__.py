"""Turns the few nodes that a pass replaces into a whole, valid edit of the text."""
