"""Keeps a mutated program from harming the machine, and from seeing the user's secrets."""
