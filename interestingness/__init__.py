"""Is this candidate still the same, valid bug?  Never imports reducer."""
