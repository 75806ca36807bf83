"""The bike report's experiments."""
