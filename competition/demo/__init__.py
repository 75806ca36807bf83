"""Generated contests, for trying the kit without data."""
