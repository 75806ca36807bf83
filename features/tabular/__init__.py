"""The columns of any table as numbers."""
