"""Text and time to numbers. Knows no model, file or contest."""
