"""The host as a witness: its warnings, its sanitizers, and the values that a program computes there."""
