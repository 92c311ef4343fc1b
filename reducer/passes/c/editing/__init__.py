"""From the few nodes that a pass replaces to a whole, valid edit."""
