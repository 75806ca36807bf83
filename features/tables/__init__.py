"""Features from the side tables of a contest. No label is read."""
