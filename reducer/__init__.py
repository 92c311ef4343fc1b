"""What to try next, and what to hand over."""
