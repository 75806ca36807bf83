"""Text to term vectors."""
