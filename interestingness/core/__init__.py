"""What every layer uses: cases, outcomes, errors, text, and confined processes."""
